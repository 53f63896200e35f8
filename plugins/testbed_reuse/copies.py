"""Decide which posts are copies of each article, from the passages that they share. The score is ours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

import testbed
from testbed.formats import to_bytes
from testbed_reuse.alignment import Aligner, Seeds, Words

_EVEN_AT = 50  # shared words that score one half: more than most quotations that two stories have in common
_BYTES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Passage:
    """One shared passage, as each text has it."""

    article: str
    post: str


@dataclass(frozen=True)
class Copy:
    """A post that has `words` of an article's words in shared passages, which is `share` of them."""

    id: str
    score: float
    words: int
    share: float
    passages: list[Passage]


def find_copies(
    articles: pa.Array, posts: pa.Array, ids: Sequence[str], tokenizer: testbed.Tokenizer, threshold: float
) -> list[list[Copy]]:
    """Return for each article the posts that score `threshold` or more, best first. `ids` are the posts'.

    The score is words / (words + 50), with half the article's length in place of 50 where that is less.
    """
    originals = Words.of(articles, tokenizer)
    aligner, lengths = Aligner(originals), np.diff(originals.offsets)

    def search(span: tuple[int, int]) -> list[tuple[int, Copy]]:
        some = Words.of(posts[span[0] : span[1]], tokenizer)
        passages = aligner.align(some)
        sources, copiers, words, of_seeds = passages.pairs()
        scores, shares = words / (words + np.minimum(_EVEN_AT, lengths[sources] / 2)), words / lengths[sources]
        copies = {
            pair: Copy(ids[span[0] + copiers[pair]], float(scores[pair]), int(words[pair]), float(shares[pair]), [])
            for pair in np.flatnonzero(scores >= threshold).tolist()
        }
        firsts = passages.offsets[:-1]
        ours, theirs, pairs = _spans(passages.in_articles, firsts), _spans(passages.in_posts, firsts), of_seeds[firsts]
        shown = np.flatnonzero(scores[pairs] >= threshold)
        for at in shown[np.lexsort((ours[shown, 0], theirs[shown, 0]))]:
            copies[pairs[at]].passages.append(Passage(originals.text(*ours[at]), some.text(*theirs[at])))
        return [(int(sources[pair]), copy) for pair, copy in copies.items()]

    found: list[list[Copy]] = [[] for _ in range(len(articles))]
    spans = list(_blocks(posts))
    for block in testbed.progress(testbed.in_threads(search, spans), "Comparing", len(spans)):
        for article, copy in block:
            found[article].append(copy)
    return [sorted(copies, key=lambda copy: (copy.score, copy.id), reverse=True) for copies in found]


def _spans(seeds: Seeds, firsts: np.ndarray) -> np.ndarray:
    """Return the first word of each passage, and the one after its last."""
    return np.column_stack([np.minimum.reduceat(seeds.starts, firsts), np.maximum.reduceat(seeds.ends, firsts)])


def _blocks(texts: pa.Array) -> Iterator[tuple[int, int]]:
    starts = to_bytes(texts)[1][:-1] // _BYTES_AT_ONCE
    return pairwise([*np.flatnonzero(np.diff(starts, prepend=-1)).tolist(), len(texts)])
