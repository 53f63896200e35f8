"""What each posting adds to a sum, over what the document would score without the term.

A score is `unmatched`'s part plus a gain, formula(tf) - formula(0), for each matching term. A gain depends only on the
slot and on the posting's value (see `postings`), so NumPy computes it once for each such pair, not for each posting.

Values lie in a table (rows, width), each row of one slot. At width 4, slots of 5 and 2 values take the rows
`a0 a1 a2 a3`, `a4 a4 a4 a4` and `b0 b1 b1 b1`, and their `bases` are 0 and 8. Padding repeats a real value, so a
formula sees nothing impossible. Every gain is finite, and none is -0.0.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed.core.runtime import compiled, in_threads
from testbed.data.arrays import frozen, offsets_of
from testbed.data.queries import Queries
from testbed.retrieval.engine.contract import Stats
from testbed.retrieval.engine.formulas import Formula, NotFinite
from testbed.retrieval.index.postings import Coding

VALUES_AT_ONCE = 1 << 17  # fewer would make threads queue for the interpreter; more would leave the cache


def distinct_rows(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return one position of each distinct row, in the rows' sorted order, and each row's number among those."""
    order = np.lexsort(columns[::-1]) if len(columns) > 1 else np.argsort(columns[0])
    new = np.zeros(len(order), bool)
    new[:1] = True
    for column in columns:
        new[1:] |= np.diff(column[order]) != 0
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(new) - 1
    return order[new], numbers


@dataclass(frozen=True)
class Slots:
    """The distinct questions that some queries put to a formula.

    A slot is a term, with a weight unless the formula is linear, and with a query length if it reads that. Each entry
    of the queries is a slot times a factor. Slots go from frequent terms to rare ones, and so do each query's entries
    here, which fixes the order in which a score is added up.
    """

    formula: Formula
    queries: Queries
    terms: np.ndarray
    weights: np.ndarray
    query_lengths: np.ndarray
    of_entries: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, formula: Formula, queries: Queries, weights: np.ndarray) -> Slots:
        ones, lengths = np.ones(len(weights)), queries.lengths[queries.rows]
        factors, weights = (np.array(weights), ones) if formula.sum.linear else (ones, weights)
        df = formula.index.df[queries.terms]
        if not formula.sum.linear:  # a weight that is an unlikely count of its term is shared by few queries
            once = df / formula.index.cf[queries.terms]
            df = df * np.sqrt(once * (1 - once) ** np.maximum(weights - 1, 0))
        by_frequency = queries.terms - (df.astype(np.int64) << 32)
        columns = [by_frequency, *[weights] * (not formula.sum.linear), *[lengths] * formula.reads_query_length]
        first, of_entries = distinct_rows(columns)
        order = np.argsort((queries.rows << 32) | of_entries)
        slots = queries.terms[first], weights[first], lengths[first]
        return cls(formula, queries, *slots, of_entries[order], factors[order])

    def stats(self, slots: Any, docs: np.ndarray, tf: Any, terms: np.ndarray | None = None) -> Stats:
        """Return the statistics of some slots and documents. Those that the formula was not seen to read are absent."""
        formula = self.formula
        more: dict[str, Any] = {"tf": tf, "query_weight": np.ones(()) if formula.sum.linear else self.weights[slots]}
        if formula.reads_query_length:
            more["query_length"] = lambda: self.query_lengths[slots]
        if formula.reads_distinct:
            more["distinct"] = lambda: formula.index.distinct[docs]
        more["length"] = lambda: formula.index.lengths[docs]
        return formula.index.stats(self.terms[slots] if terms is None else terms, **more)


def coding_for(formula: Formula) -> Coding:
    """Return the coarsest coding that tells apart all that the gain depends on."""
    if formula.sum.ignores_length:
        return formula.index._postings.by_count
    return formula.index._by_shape() if formula.reads_distinct else formula.index._postings.by_length


def gain_count(slots: Slots) -> int:
    """Return the number of values that `gains` would compute."""
    offsets = coding_for(slots.formula).offsets
    return int((offsets[slots.terms + 1] - offsets[slots.terms]).sum())


@dataclass(frozen=True)
class Gains:
    """The gains of slot `s` are `values[offsets[s] : offsets[s + 1]]`, in the order of its term's values.

    Its postings in segment `n` are `starts[s, n]:starts[s, n + 1]`, and `p` gains `values[bases[s, n] + codes[p]]`.
    """

    slots: Slots
    codes: np.ndarray
    starts: np.ndarray
    bases: np.ndarray
    offsets: np.ndarray
    values: np.ndarray


def gains(slots: Slots) -> Gains:
    """Evaluate the formula on each slot's distinct values.

    The values lie in rows of one slot each, so what depends on the term alone is computed once for a row.
    """
    formula, coding = slots.formula, coding_for(slots.formula)
    examples, first_values = formula.index.classes(formula.reads_distinct).examples, coding.offsets[slots.terms]
    sizes = coding.offsets[slots.terms + 1] - first_values
    width = int(np.clip(1 << (int(sizes.mean()) // 2).bit_length() >> 1, 1, 128))
    row_counts = -(-sizes // width)
    first_rows, of_rows = offsets_of(row_counts), np.repeat(np.arange(len(sizes)), row_counts)
    firsts = first_values[of_rows] + (np.arange(len(of_rows)) - first_rows[of_rows]) * width
    lasts, values = (first_values + sizes - 1)[of_rows], np.empty((len(of_rows), width))
    step = VALUES_AT_ONCE // width

    def evaluate(start: int) -> None:
        rows = slice(start, start + step)
        column = functools.partial(_rows_of, firsts[rows], lasts[rows], width)
        stats, shape = slots.stats(of_rows[rows, None], examples[None, -1:], column(coding.counts)), values[rows].shape
        if not formula.sum.ignores_length and not formula.reads_distinct:
            stats = stats.replace(length=column(coding.classes))
        elif not formula.sum.ignores_length:
            stats = slots.stats(of_rows[rows, None], examples[column(coding.classes).astype(np.int64)], stats.tf)
        sides = [stats] if formula.sum.no_match == "zero" else [stats, stats.replace(tf=np.zeros((1, 1)))]
        matched, *unmatched = (frozen(formula(side, shape).ravel()) for side in sides)
        if not _difference(matched, unmatched[0] if unmatched else matched[:0], values[rows].ravel()):
            raise NotFinite

    list(in_threads(evaluate, range(0, len(of_rows), step)))
    starts, offsets = formula.index._postings.starts_of(slots.terms), first_rows * width
    bases = coding.bases(slots.terms[:, None], starts[:, :-1]) + (offsets[:-1] - first_values)[:, None]
    return Gains(slots, coding.codes, starts, bases, offsets, values.ravel())


@compiled
def _rows_of(firsts: np.ndarray, lasts: np.ndarray, width: int, column: np.ndarray) -> np.ndarray:
    """Return rows of a coding's column, as floats. A slot's last value pads its last row."""
    rows = np.empty((len(firsts), width))
    for row in range(len(firsts)):
        first, size = np.uint64(firsts[row]), min(width, lasts[row] - firsts[row] + 1)
        for i in range(size):
            rows[row, i] = column[first + np.uint64(i)]
        for i in range(size, width):
            rows[row, np.uint64(i)] = column[lasts[row]]
    return rows


@compiled
def _difference(matched: np.ndarray, unmatched: np.ndarray, gains: np.ndarray) -> bool:
    """Fill in the gains, with no -0.0, which the kernel takes for no match. Say whether all are finite."""
    bad = 0
    for i in range(len(gains)):
        gain = matched[i] - unmatched[i] if len(unmatched) else matched[i]
        gains[i] = gain + 0.0
        bad += not np.abs(gain) < np.inf
    return bad == 0
