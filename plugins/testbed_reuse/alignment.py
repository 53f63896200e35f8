"""Find the passages that posts share with articles: seeds of three terms, clustered by their gaps in both texts.

The clustering is that of Sanchez-Perez, Sidorov and Gelbukh (PAN at CLEF 2014), on seeds instead of sentences.
"""

from typing import NamedTuple

import numpy as np

from testbed.formats import positions, ranges
from testbed_reuse.words import Words

SEED = 3
"""The terms in a row that two texts must share."""
_GAP = 25  # the most words from one seed of a passage to the next: about a sentence
_FEWEST_SEEDS = 6  # of a passage: eight words in a row, or more with changes
_MOST_ARTICLES = 32  # a seed in more is a stock phrase
_MOST_REPEATS = 8  # of one seed in one article, so that a repetitive text cannot match in every possible way
_SAME_STORY = 2 / 3  # two articles that share this much of the shorter are versions of one story
REPRINT = 1 / 3
"""A text that shares this much of the shorter with another has taken it over, whatever else the two quote."""
_ARTICLES_AT_ONCE = 512


class Seeds(NamedTuple):
    """Runs of `SEED` terms: each one's text, and its words, counted through all the texts."""

    texts: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def take(self, which: np.ndarray | slice) -> "Seeds":
        return Seeds(*(values[which] for values in self))

    def words(self) -> np.ndarray:
        """Return each word of each seed, with the seed's text in the upper 32 bits."""
        return ranges(self.texts << 32 | self.starts, self.ends - self.starts)


class Passages(NamedTuple):
    """Equal seeds in articles and posts. Passage `i` has the entries `offsets[i]:offsets[i + 1]` of both."""

    offsets: np.ndarray
    in_articles: Seeds
    in_posts: Seeds

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the articles and posts that share passages, how many words of the article, and each seed's pair."""
        keys, which = np.unique(self.in_articles.texts << 32 | self.in_posts.texts, return_inverse=True)
        return keys >> 32, keys & 0xFFFFFFFF, self.words(which), which

    def words(self, pairs: np.ndarray, seeds: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Count, for each pair, the article's words that lie in these seeds. `pairs` has the pair of every seed."""
        words = _distinct(self.in_articles._replace(texts=pairs).take(seeds).words())
        return np.bincount(words >> 32, minlength=pairs.max(initial=-1) + 1)


class Aligner:
    """The articles' seeds, sorted for looking up, without those of boilerplate."""

    def __init__(self, articles: Words, also_posts: np.ndarray) -> None:
        self._terms, self._also_posts = articles.tokens.terms, also_posts
        keys, seeds = self._seeds(articles, np.arange(len(self._terms)))
        order = np.argsort(keys, kind="stable")
        keys, seeds = keys[order], seeds.take(order)
        telling = _telling(keys, seeds.texts)
        keys, seeds = keys[telling], seeds.take(telling)
        self._hold(keys, seeds)
        boilerplate = self._boilerplate(articles, keys, seeds)
        own = ~(boilerplate[seeds.starts] & boilerplate[seeds.ends - 1])
        self._hold(keys[own], seeds.take(own))

    def align(self, posts: Words, selves: np.ndarray) -> Passages:
        """Return the passages that these posts share with the articles. `selves` has the post that each article is."""
        ours, theirs = self._matches(*self._seeds(posts, positions(posts.tokens.terms, self._terms)))
        apart = selves[ours.texts] != theirs.texts
        return _clustered(ours.take(apart), theirs.take(apart))

    def _hold(self, keys: np.ndarray, seeds: Seeds) -> None:
        firsts = np.flatnonzero(_changes(keys))
        self._keys, self._offsets, self._in_articles = keys[firsts], np.append(firsts, len(keys)), seeds

    def _boilerplate(self, articles: Words, keys: np.ndarray, seeds: Seeds) -> np.ndarray:
        """Mark the words of passages that are also in another article, unless that is a version of the same story.

        An article that is among the posts as well may be the very copy that is sought. So it takes two of those, and
        neither may be a reprint.
        """
        votes, lengths = np.zeros(articles.offsets[-1], np.int32), np.diff(articles.offsets)
        repeated = np.repeat(np.diff(self._offsets) > 1, np.diff(self._offsets))
        keys, seeds = keys[repeated], seeds.take(repeated)
        for first in range(0, len(lengths), _ARTICLES_AT_ONCE):
            some = (seeds.texts >= first) & (seeds.texts < first + _ARTICLES_AT_ONCE)
            ours, theirs = self._matches(keys[some], seeds.take(some))
            apart = ours.texts != theirs.texts
            passages = _clustered(ours.take(apart), theirs.take(apart))
            one, other, shared, which = passages.pairs()
            unrelated = shared < np.where(self._also_posts[other], REPRINT, _SAME_STORY) * np.minimum(
                lengths[one], lengths[other]
            )
            words = _distinct(passages.in_articles._replace(texts=which).take(unrelated[which]).words())
            np.add.at(votes, words & 0xFFFFFFFF, 2 - self._also_posts[other[words >> 32]])
        return votes >= 2

    def _matches(self, keys: np.ndarray, seeds: Seeds) -> tuple[Seeds, Seeds]:
        """Pair each of these seeds with each equal one of the articles."""
        order = np.argsort(keys)  # sorted keys are found several times faster
        firsts, lasts = (self._offsets[np.searchsorted(self._keys, keys[order], side)] for side in ("left", "right"))
        return self._in_articles.take(ranges(firsts, lasts - firsts)), seeds.take(np.repeat(order, lasts - firsts))

    def _seeds(self, words: Words, numbers: np.ndarray) -> tuple[np.ndarray, Seeds]:
        """Return a key for each run of known terms, and where it is. Keys are exact up to 2.6 million terms."""
        tokens, count = words.tokens, max(len(words.tokens.codes) - SEED + 1, 0)
        of_tokens = np.repeat(np.arange(len(tokens.offsets) - 1), np.diff(tokens.offsets))
        texts = np.repeat(np.arange(len(words.offsets) - 1), np.diff(tokens.offsets[words.offsets]))
        codes, keys, whole = numbers[tokens.codes], np.zeros(count, np.int64), texts[:count] == texts[SEED - 1 :]
        for place in range(SEED):
            keys = keys * (len(self._terms) | 1) + codes[place : place + count]
            whole &= codes[place : place + count] >= 0
        firsts = np.flatnonzero(whole)
        return keys[firsts], Seeds(texts[firsts], of_tokens[firsts], of_tokens[firsts + SEED - 1] + 1)


def _telling(keys: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """Of seeds in order of key and text, choose those that are no stock phrase, and no late repeat in their text."""
    new_keys = _changes(keys)
    new_pairs, numbers = new_keys | _changes(texts), np.cumsum(new_keys) - 1
    repeats = np.arange(len(keys)) - np.flatnonzero(new_pairs)[np.cumsum(new_pairs) - 1]
    return (np.bincount(numbers, new_pairs)[numbers] <= _MOST_ARTICLES) & (repeats < _MOST_REPEATS)


def _clustered(in_articles: Seeds, in_posts: Seeds) -> Passages:
    """Start with a cluster for each pair of texts, and cut at the gaps in either text in turn until none is left."""
    clusters = np.unique(in_articles.texts << 32 | in_posts.texts, return_inverse=True)[1]
    entries = np.flatnonzero(np.bincount(clusters)[clusters] >= _FEWEST_SEEDS)
    clusters, settled = clusters[entries], [(entries[:0], np.zeros(0, bool))]
    while len(entries):
        before = clusters
        for side in in_articles, in_posts:
            order = np.argsort(clusters << 32 | side.starts[entries])
            entries, clusters, before = entries[order], clusters[order], before[order]
            new = _changes(clusters)
            new[1:] |= np.diff(side.starts[entries]) > _GAP
            clusters = np.cumsum(new) - 1
        sizes = np.bincount(clusters)[clusters]
        large, uncut = sizes >= _FEWEST_SEEDS, sizes == np.bincount(before)[before]
        settled.append((entries[large & uncut], _changes(clusters[large & uncut])))
        entries, clusters = entries[large & ~uncut], clusters[large & ~uncut]
    entries, firsts = map(np.concatenate, zip(*settled, strict=True))
    return Passages(np.append(np.flatnonzero(firsts), len(entries)), in_articles.take(entries), in_posts.take(entries))


def _distinct(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[_changes(values)]


def _changes(values: np.ndarray) -> np.ndarray:
    """Say for each value whether it differs from the one before."""
    return np.diff(values, prepend=values[:1] - 1) != 0
