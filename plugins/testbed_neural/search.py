"""Exact search among vectors. Document `d` has the rows `offsets[d]:offsets[d + 1]`, and scores by the best of them.

BLAS finds the few documents that can be at the top. Its last bits depend on a row's place in a block, so those few are
scored again in a fixed order.
"""

from typing import Any

import numpy as np

import testbed

_QUERIES_AT_ONCE, _DOCS_AT_ONCE = 512, 2048


def nearest(
    queries: np.ndarray, vectors: np.ndarray, offsets: np.ndarray, limits: Any, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, documents and scores of at least the top `depth` within `limits`. A zero query finds nothing."""
    asked, found = np.flatnonzero(queries.any(axis=1)), [np.zeros((2, 0), np.int64)]
    for start in range(0, len(asked), _QUERIES_AT_ONCE):
        found.append(_survivors(queries, asked[start : start + _QUERIES_AT_ONCE], vectors, offsets, limits, depth))
    rows, docs = np.concatenate(found, axis=1)
    return rows, docs, products(queries, rows, vectors, offsets, docs)


def _survivors(
    queries: np.ndarray, rows: np.ndarray, vectors: np.ndarray, offsets: np.ndarray, limits: Any, depth: int
) -> np.ndarray:
    queries, count = queries[rows], len(offsets) - 1
    # Twice the most that rounding can move a product with a vector of length 1.
    error = np.linalg.norm(queries, axis=1) * queries.shape[1] * np.finfo(np.float32).eps
    heaps, longest = np.full((len(rows), min(depth, count)), -np.inf, np.float32), 0.0
    places, scores = np.empty((2, len(rows) * _DOCS_AT_ONCE), np.int64), np.empty(len(rows) * _DOCS_AT_ONCE, np.float32)
    found = []
    for first in range(0, count, _DOCS_AT_ONCE):
        bounds = offsets[first : first + _DOCS_AT_ONCE + 1]
        block = vectors[bounds[0] : bounds[-1]]
        longest = max(longest, float(np.einsum("pw,pw->p", block, block).max(initial=0)) ** 0.5)
        rough, docs = queries @ block.T, first + np.flatnonzero(np.diff(bounds))
        if len(docs) < len(block):
            rough = np.maximum.reduceat(rough, offsets[docs] - bounds[0], axis=1)
        size = _collect(rough, docs, rows, heaps, error * longest, *limits, places, scores)
        found.append((places[:, :size].copy(), scores[:size].copy()))
    places, scores = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
    at, docs = places[:, scores >= (heaps[:, 0] - error * longest)[places[0]]]
    return np.array([rows[at], docs])


@testbed.compiled
def _collect(
    rough: np.ndarray,
    docs: np.ndarray,
    rows: np.ndarray,
    heaps: np.ndarray,
    slack: np.ndarray,
    skip: np.ndarray,
    clock: np.ndarray,
    latest: np.ndarray,
    ticks: np.ndarray,
    places: np.ndarray,
    scores: np.ndarray,
) -> int:
    """List the allowed entries that come within `slack` of a query's heap of its best scores, and update the heap."""
    size = 0
    for at, row in enumerate(rows):
        heap, own = heaps[at], rough[at]
        floor = heap[0] - slack[at]
        for column in range(len(own)):
            if own[column] < floor:
                continue
            score, doc = own[column], docs[column]
            if doc == skip[row] or (clock[row] >= 0 and ticks[clock[row], doc] > latest[row]):
                continue
            places[0, size], places[1, size], scores[size] = at, doc, score
            size += 1
            if score > heap[0]:
                _replace_lowest(heap, score)
                floor = heap[0] - slack[at]
    return size


@testbed.compiled
def _replace_lowest(heap: np.ndarray, score: float) -> None:
    parent, child = 0, 1
    while child < len(heap):
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[parent], parent, child = heap[child], child, 2 * child + 1
    heap[parent] = score


@testbed.compiled
def products(
    queries: np.ndarray, rows: np.ndarray, vectors: np.ndarray, offsets: np.ndarray, docs: np.ndarray
) -> np.ndarray:
    """Return the score of each pair of a row and a document, added up in order; minus infinity for an empty one."""
    scores = np.full(len(rows), -np.inf)
    for entry in range(len(rows)):
        query = queries[rows[entry]]
        for passage in range(offsets[docs[entry]], offsets[docs[entry] + 1]):
            total, vector = 0.0, vectors[passage]
            for at in range(len(query)):
                total += np.float64(query[at]) * vector[at]
            scores[entry] = max(scores[entry], total)
    return scores
