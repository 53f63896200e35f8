"""Decide which posts are copies of each article, from the passages that they share. The score is ours."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

import testbed
from testbed.formats import to_bytes
from testbed_reuse.alignment import REPRINT, Aligner, Passages, Seeds
from testbed_reuse.quotations import CLOSED, quoted
from testbed_reuse.words import Words

_EVEN_AT = 50  # shared words that score one half: about two sentences
_BYTES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Passage:
    """One shared passage, as each text has it."""

    article: str
    post: str


@dataclass(frozen=True)
class Copy:
    """A post that has `words` of an article's words in shared passages, which is `share` of them. Some are `quoted`."""

    score: float
    words: int
    quoted: int
    share: float
    passages: list[Passage]


def find_copies(
    articles: pa.Array, posts: pa.Array, selves: np.ndarray, tokenizer: testbed.Tokenizer, threshold: float
) -> list[dict[int, Copy]]:
    """Return for each article the posts that reach `threshold`, by row. `selves` has the post that it is, or -1.

    The score is n / (n + 50) for the n words that count, with half the article's length in place of 50 if that is less.
    """
    originals = Words.of(articles, tokenizer)
    aligner, lengths = Aligner(originals, selves >= 0), np.diff(originals.offsets)
    quotations = quoted(originals.words, originals.offsets)

    def search(span: tuple[int, int]) -> list[tuple[int, int, Copy]]:
        some = Words.of(posts[span[0] : span[1]], tokenizer)
        passages = aligner.align(some, selves - span[0])
        sources, copiers, words, of_seeds = passages.pairs()
        overlap = words / np.minimum(lengths[sources], np.diff(some.offsets)[copiers])
        in_post = quoted(some.words, some.offsets)
        own = passages.words(of_seeds, ~_quoted_seeds(passages, quotations, in_post, overlap[of_seeds] >= REPRINT))
        counted = np.where((2 * own >= words) | (overlap >= 1 / 2), own, 0)  # else they only join up the quotations
        scores = counted / (counted + np.minimum(_EVEN_AT, lengths[sources] / 2))
        figures = scores, words, words - own, words / lengths[sources]
        copies = {
            pair: Copy(*(values[pair].item() for values in figures), passages=[])  # type: ignore[misc]
            for pair in np.flatnonzero(scores >= threshold).tolist()
        }
        firsts = passages.offsets[:-1]
        ours, theirs, pairs = _spans(passages.in_articles, firsts), _spans(passages.in_posts, firsts), of_seeds[firsts]
        shown = np.flatnonzero(scores[pairs] >= threshold)
        for at in shown[np.lexsort((ours[shown, 0], theirs[shown, 0]))]:
            copies[pairs[at]].passages.append(Passage(originals.text(*ours[at]), some.text(*theirs[at])))
        return [(int(sources[pair]), span[0] + int(copiers[pair]), copy) for pair, copy in copies.items()]

    found: list[dict[int, Copy]] = [{} for _ in range(len(articles))]
    spans = list(_blocks(posts))
    for block in testbed.progress(testbed.in_threads(search, spans), "Comparing", len(spans)):
        for article, post, copy in block:
            found[article][post] = copy
    return found


def _quoted_seeds(
    passages: Passages, in_article: np.ndarray, in_post: np.ndarray, is_reprint: np.ndarray
) -> np.ndarray:
    """Say of each seed whether it is someone else's words: either text quotes it or, in a reprint, both do.

    A post that was pieced together has stray marks, so its word alone counts only where the quotation is closed.
    """
    ours, theirs = (
        np.maximum(marks[seeds.starts], marks[seeds.ends - 1])
        for marks, seeds in ((in_article, passages.in_articles), (in_post, passages.in_posts))
    )
    return np.where(is_reprint, (ours > 0) & (theirs > 0), (ours > 0) | (theirs == CLOSED))


def _spans(seeds: Seeds, firsts: np.ndarray) -> np.ndarray:
    """Return the first word of each passage, and the one after its last."""
    return np.column_stack([np.minimum.reduceat(seeds.starts, firsts), np.maximum.reduceat(seeds.ends, firsts)])


def _blocks(texts: pa.Array) -> Iterator[tuple[int, int]]:
    starts = to_bytes(texts)[1][:-1] // _BYTES_AT_ONCE
    return pairwise([*np.flatnonzero(np.diff(starts, prepend=-1)).tolist(), len(texts)])
