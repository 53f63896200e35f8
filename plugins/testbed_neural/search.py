"""Exact search among vectors. Document `d` has the rows `offsets[d]:offsets[d + 1]`, and scores by the best of them.

BLAS finds the few documents that can be at the top. Its last bits depend on a row's place in a block, so those few are
scored again in a fixed order.
"""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import testbed

_QUERIES_AT_ONCE, _DOCS_AT_ONCE, _PAIRS_AT_ONCE = 512, 2048, 1 << 14


def nearest(
    queries: np.ndarray, vectors: np.ndarray, offsets: np.ndarray, limits: Any, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, documents and scores of at least the top `depth` within `limits`. A zero query finds nothing."""
    asked, found = np.flatnonzero(queries.any(axis=1)), [np.zeros((2, 0), np.int64)]
    with threadpool_limits(1, "blas"):  # each of our threads has documents of its own
        for start in range(0, len(asked), _QUERIES_AT_ONCE):
            found.append(_survivors(queries, asked[start : start + _QUERIES_AT_ONCE], vectors, offsets, limits, depth))
    rows, docs = np.concatenate(found, axis=1)
    pieces = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(rows) or 1, _PAIRS_AT_ONCE))
    scores = testbed.in_threads(lambda piece: products(queries, rows[piece], vectors, offsets, docs[piece]), pieces)
    return rows, docs, np.concatenate(list(scores))


def _survivors(
    queries: np.ndarray, rows: np.ndarray, vectors: np.ndarray, offsets: np.ndarray, limits: Any, depth: int
) -> np.ndarray:
    """Return the rows and the documents that may be at the top. A thread takes any heaps that are free."""
    queries, count, depth = queries[rows], len(offsets) - 1, min(depth, len(offsets) - 1)
    # Twice the most that rounding can move a product with a vector of length 1.
    error = np.linalg.norm(queries, axis=1) * queries.shape[1] * np.finfo(np.float32).eps
    free = list[_Best]()

    def scan(first: int) -> tuple[np.ndarray, np.ndarray]:
        try:
            best = free.pop()
        except IndexError:
            best = _Best(len(rows), depth)
        bounds = offsets[first : first + _DOCS_AT_ONCE + 1]
        block = vectors[bounds[0] : bounds[-1]]
        best.longest = max(best.longest, _longest(block))
        rough, docs = queries @ block.T, first + np.flatnonzero(np.diff(bounds))
        if len(docs) < len(block):
            rough = np.maximum.reduceat(rough, offsets[docs] - bounds[0], axis=1)
        size = _collect(rough, docs, rows, best.heaps, error * best.longest, *limits, best.places, best.scores)
        found = best.places[:, :size].copy(), best.scores[:size].copy()
        free.append(best)
        return found

    found = zip(*testbed.in_threads(scan, range(0, count, _DOCS_AT_ONCE)), strict=True)
    places, scores = (np.concatenate(parts, axis=-1) for parts in found)
    floors = np.partition(np.hstack([best.heaps for best in free]), -depth)[:, -depth]
    at, docs = places[:, scores >= (floors - error * max(best.longest for best in free))[places[0]]]
    return np.array([rows[at], docs])


class _Best:
    """Each query's heap of the best scores in some blocks, their longest vector, and room for one block's entries."""

    def __init__(self, queries: int, depth: int) -> None:
        self.heaps, self.longest = np.full((queries, depth), -np.inf, np.float32), 0.0
        self.places = np.empty((2, queries * _DOCS_AT_ONCE), np.int64)
        self.scores = np.empty(queries * _DOCS_AT_ONCE, np.float32)


@testbed.compiled(fastmath=True)
def _longest(block: np.ndarray) -> float:
    most = np.float32(0)
    for row in range(len(block)):
        total = np.float32(0)
        for at in range(block.shape[1]):
            total += block[row, at] * block[row, at]
        most = max(most, total)
    return float(most) ** 0.5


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
