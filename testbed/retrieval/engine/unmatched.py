"""What a document scores for a query if it has none of its terms. That depends on the document's class alone.

A class is a length or, if the formula reads `distinct`, both. What a sum declares decides the table's shape:
`zero` needs none, `split` with `linear` needs (1, classes), and all else (queries, classes). For Dirichlet smoothing,
log(mu * background / (length + mu)) splits: each query's constant is its score in the longest document, its scale is
its total weight, and the one row is log((longest + mu) / (length + mu)). All values are finite.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed.core.runtime import compiled, in_threads
from testbed.data.arrays import frozen, offsets_of
from testbed.data.queries import Queries
from testbed.retrieval.engine.contract import Summed
from testbed.retrieval.engine.formulas import call, finite
from testbed.retrieval.engine.gains import VALUES_AT_ONCE, Slots, distinct_rows
from testbed.retrieval.index.index import Index


@dataclass(frozen=True)
class Unmatched:
    """For query `q` and a document of class `c`: `constants[q] + scales[q] * table[rows[q], c]`."""

    constants: np.ndarray
    scales: np.ndarray
    rows: np.ndarray
    table: np.ndarray

    @classmethod
    def zero(cls, queries: int) -> Unmatched:
        return cls(np.zeros(queries), np.zeros(queries), np.zeros(queries, np.int64), np.zeros((1, 1)))

    def __add__(self, other: Unmatched) -> Unmatched:
        constants = self.constants + other.constants
        if not self.scales.any():
            return Unmatched(constants, other.scales, other.rows, other.table)
        table = self.scales[:, None] * self.table[self.rows] + other.scales[:, None] * other.table[other.rows]
        return Unmatched(constants, np.ones(len(table)), np.arange(len(table)), table)


def class_examples(index: Index, by_shape: bool) -> np.ndarray:
    """Return a document for each class. Empty documents never match, so the longest stands in for them."""
    examples = index.classes(by_shape).examples
    return np.where(index.lengths[examples] > 0, examples, examples[-1])


def of_sum(slots: Slots, docs: np.ndarray) -> Unmatched:
    """Sum the formula at tf = 0 over each query's terms, for the class of each of `docs`."""
    formula, queries, count = slots.formula, slots.queries, len(slots.queries)
    if formula.sum.no_match == "zero":
        return Unmatched.zero(count)

    def value(some: Any, docs: np.ndarray, terms: np.ndarray | None = None) -> np.ndarray:
        shape = np.broadcast_shapes(slots.terms[some].shape, docs.shape)
        return finite(formula(slots.stats(some, docs, np.zeros((1,) * len(shape)), terms), shape))

    asked = [slots.weights, *[slots.query_lengths] * formula.reads_query_length]
    if formula.sum.no_match == "any":
        first, keys = distinct_rows([formula.index.cf[slots.terms], formula.index.df[slots.terms], *asked])
        table = _sum_rows(slots, keys, len(docs), lambda some, part: value(first[some, None], docs[None, part]))
        return Unmatched(np.zeros(count), np.ones(count), np.arange(count), table)

    longest, any_term = docs[-1:], np.zeros((1, 1), np.int64)
    constants = queries.totals(slots.factors * value(slice(None), longest)[slots.of_entries])
    first, keys = distinct_rows(asked)

    def document_part(some: slice, part: slice) -> np.ndarray:
        return value(first[some, None], docs[None, part], any_term) - value(first[some, None], longest[None], any_term)

    if formula.sum.linear:
        table = document_part(slice(None), slice(None))
        return Unmatched(constants, queries.totals(slots.factors), np.zeros(count, np.int64), table)
    return Unmatched(constants, np.ones(count), np.arange(count), _sum_rows(slots, keys, len(docs), document_part))


def of_offset(ranker: Summed, index: Index, queries: Queries, docs: np.ndarray) -> Unmatched:
    """Evaluate the ranker's offset for each distinct query length and each class."""
    stand_in = queries.lengths[queries.rows[0]]  # for empty queries, which match nothing
    lengths, rows = np.unique(np.where(queries.sizes > 0, queries.lengths, stand_in), return_inverse=True)
    table, step = np.empty((len(lengths), len(docs))), max(VALUES_AT_ONCE // len(docs), 1)

    def fill(start: int) -> None:
        some = slice(start, start + step)
        stats = index.stats(docs=docs[None], query_length=lengths[some, None])
        table[some] = finite(call(ranker, ranker.offset, table[some].shape, stats))

    list(in_threads(fill, range(0, len(lengths), step)))
    return Unmatched(np.zeros(len(queries)), np.ones(len(queries)), rows, table)


def _sum_rows(slots: Slots, keys: np.ndarray, classes: int, grid: Callable[[slice, slice], np.ndarray]) -> np.ndarray:
    """Add up, for each query, the rows of a grid of keys by classes that its entries point to, a tile at a time."""
    of_entries = keys[slots.of_entries]
    order = np.argsort(of_entries, kind="stable")
    offsets, rows, factors = offsets_of(np.bincount(of_entries)), slots.queries.rows[order], slots.factors[order]
    table, width = np.zeros((len(slots.queries), classes)), 256

    def fill(start: int) -> None:
        part, step = slice(start, start + width), VALUES_AT_ONCE // width
        sums = np.zeros(table[:, part].shape)
        for first in range(0, len(offsets) - 1, step):
            tile = frozen(np.ascontiguousarray(grid(slice(first, first + step), part)))
            if tile.any():
                _add_rows(sums, tile, offsets[first:], rows, factors)
        table[:, part] = sums

    list(in_threads(fill, range(0, classes, width)))
    return table


@compiled
def _add_rows(sums: np.ndarray, tile: np.ndarray, offsets: np.ndarray, rows: np.ndarray, factors: np.ndarray) -> None:
    for key in range(len(tile)):
        for entry in range(offsets[key], offsets[key + 1]):
            source, target, factor = tile[key], sums[rows[entry]], factors[entry]
            for column in range(len(source)):
                target[column] += factor * source[column]
