"""The top posts that feedback learns from. Copies of one post would outvote the rest, so only the first counts."""

from __future__ import annotations

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

import testbed
from testbed import formats
from testbed_microblog.posts import topics_of

SEARCHED_PER_LEADER = 5
_SHARED_BY_COPIES = 0.6  # of the words that either has


def words_of(index: testbed.Index, docs: np.ndarray) -> sparse.csr_array:
    """Return a row for each document, with a 1 for each of its terms that is no mention, hashtag, link or emoticon."""
    is_word = index.remember(
        words_of, lambda: formats.to_numpy(pc.match_substring_regex(index.terms, r"^[\pL\pN][^/]*$"))
    )
    vectors = index.vectors(docs)
    kept = is_word[vectors.terms]
    offsets = formats.offsets_of(kept)[vectors.offsets]
    return sparse.csr_array((np.ones(offsets[-1]), vectors.terms[kept], offsets), (len(docs), index.vocabulary))


def leaders(index: testbed.Index, run: testbed.Run, count: int) -> np.ndarray:
    """Say for each entry whether it is among its topic's first `count` that are no near copy of a higher one."""
    top = run.cut(count * SEARCHED_PER_LEADER)
    words, chosen = words_of(index, top.docs), np.zeros(len(run.docs), bool)
    for start, entries in zip(run.offsets, topics_of(top), strict=False):
        own = compact(words[entries])
        shared = (own @ own.T).toarray()
        either = shared.diagonal()[:, None] + shared.diagonal() - shared
        copies = np.tril(shared >= _SHARED_BY_COPIES * np.maximum(either, 1), -1).any(axis=1)
        chosen[start + np.flatnonzero(~copies)[:count]] = True
    return chosen


def compact(rows: sparse.csr_array) -> sparse.csr_array:
    """Drop the empty columns, so that a product costs nothing for the rest of the vocabulary."""
    used, columns = np.unique(rows.indices, return_inverse=True)
    return sparse.csr_array((rows.data, columns, rows.indptr), (rows.shape[0], len(used)))


def trust(count: int) -> np.ndarray:
    """Return the weights of the first `count` leaders, which fall with their rank and sum to 1."""
    weights = 1 / (10.0 + np.arange(count))
    return weights / weights.sum()
