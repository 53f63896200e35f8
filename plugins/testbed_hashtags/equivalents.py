"""Which tags are one tag: its spellings and its translations. Tags that are only about one topic are not."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from scipy.sparse import csr_array

from testbed_hashtags.chance import Resemblance
from testbed_hashtags.episodes import recurring_words
from testbed_hashtags.graph import symmetric
from testbed_hashtags.matrices import products
from testbed_hashtags.stream import Stream
from testbed_hashtags.variants import COGNATE, PLURAL, SAME, SLIP, distinct_words, variants
from testbed_hashtags.words import cut_tags

_RECURRING, _SOLE_NAMES = 0.6, 0.5
_WORST_RANK = {SAME: 0.5, PLURAL: 0.4, COGNATE: 0.25, SLIP: 0.25, _RECURRING: 0.25, _SOLE_NAMES: 0.25}
"""The less that spelling says for a pair, the higher its posts must rank, on average, by their likeness."""
_LONG_TAG, _SAME_TIME = 8, 0.5
"""Long tags are seldom alike by accident, so it is enough that they are used at the same time."""
_SOLE_USES, _SOLE_RATIO, _SOLE_TOGETHER, _SOLE_LINKS = 10, 3, 0.2, 0.3
_LARGEST_GROUP = 12


def equivalents(
    stream: Stream, topics: np.ndarray, resemblance: Resemblance, links: csr_array, times: csr_array
) -> csr_array:
    """Return tags by tags: a score for each two that are one tag. Every tag of a group translates every other.

    `links` and `times` are the profiles of the tags.
    """
    tags, languages, cut = stream.tags, stream.languages.tolist(), cut_tags(stream.texts)
    offered = {
        **dict.fromkeys(_sole_names(stream, topics, links), _SOLE_NAMES),
        **dict.fromkeys(recurring_words(stream), _RECURRING),
        **variants(tags, languages),
    }
    (first, second), kinds = _ends(offered), np.array(list(offered.values()))
    ranks = np.fmin(resemblance.of_pairs(first, second).mean, resemblance.of_pairs(second, first).mean)
    long = np.array([len(tag) for tag in tags]) >= _LONG_TAG
    simultaneous = products(times, first, second) >= _SAME_TIME * bool(times.nnz)
    # Ranks are NaN where the stream has no other posts to compare with.
    by_spelling = (kinds >= COGNATE) & (np.isnan(ranks) | long[first] & long[second] & simultaneous)
    whole = np.array([2 * cut[tag] for tag in tags]) <= stream.uses
    kept = (by_spelling | (ranks <= [_WORST_RANK[kind] for kind in offered.values()])) & whole[first] & whole[second]

    def clash(tag: int, other: int) -> bool:
        return distinct_words(tags[tag], tags[other], languages[tag], languages[other])

    scores = _closed(dict(itertools.compress(offered.items(), kept)), clash)
    first, second = _ends(scores)
    return symmetric(first, second, np.array(list(scores.values())), len(tags))


def _ends(pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    return np.array(list(pairs), int).reshape(-1, 2).T


def _sole_names(stream: Stream, topics: np.ndarray, links: csr_array) -> list[tuple[int, int]]:
    """Return the pairs in a topic that has just one tag in each language, if they share links and seldom a post."""
    tags_of: dict[int, list[int]] = {}
    for tag, topic in enumerate(topics.tolist()):
        tags_of.setdefault(topic, []).append(tag)
    sole = (tags for tags in tags_of.values() if 1 < len(tags) == len(set(stream.languages[tags]) - {""}))
    pairs = [pair for tags in sole for pair in itertools.combinations(tags, 2)]
    first, second = _ends(pairs)
    fewer, more = np.sort([stream.uses[first], stream.uses[second]], axis=0)
    keep = (fewer >= _SOLE_USES) & (fewer * _SOLE_RATIO >= more) & (products(links, first, second) >= _SOLE_LINKS)
    return list(itertools.compress(pairs, keep & (products(stream.tagged, first, second) <= _SOLE_TOGETHER * fewer)))


def _closed(pairs: Mapping[tuple[int, int], float], clash: Callable[[int, int], bool]) -> dict[tuple[int, int], float]:
    """Join groups along the surest pairs first. Two tags score as the weakest pair that was needed to join them.

    Like spelling may not join two groups that hold different words of one language.
    """
    groups: dict[int, list[int]] = {}
    scores = {}
    for (first, second), kind in sorted(pairs.items(), key=lambda entry: (-entry[1], entry[0])):
        one, other = groups.setdefault(first, [first]), groups.setdefault(second, [second])
        if one is other or len(one) + len(other) > _LARGEST_GROUP:
            continue
        across = [(tag, partner) for tag in one for partner in other]
        if kind in (COGNATE, SLIP) and any(clash(*pair) for pair in across):
            continue
        scores.update(dict.fromkeys(across, kind))
        one += other
        groups.update(dict.fromkeys(other, one))
    return scores
