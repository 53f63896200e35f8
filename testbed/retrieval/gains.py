"""What each posting adds to a sum, over what the document would score without the term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from testbed.formats.arrays import offsets_of
from testbed.index import Queries
from testbed.index.segments import Coding, Segment
from testbed.methods import Stats
from testbed.retrieval.formulas import Formula, finite
from testbed.runtime import in_threads

VALUES_AT_ONCE = 1 << 15  # a formula's temporary arrays then stay in the processor's cache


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
    of the queries is a slot times a factor.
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
        columns = [queries.terms, *[weights] * (not formula.sum.linear), *[lengths] * formula.reads_query_length]
        first, of_entries = distinct_rows(columns)
        return cls(formula, queries, queries.terms[first], weights[first], lengths[first], of_entries, factors)

    def stats(self, slots: Any, docs: np.ndarray, tf: Any, terms: np.ndarray | None = None) -> Stats:
        """Return the statistics of some slots and documents. Those that the formula was not seen to read are absent."""
        formula = self.formula
        more: dict[str, Any] = {"tf": tf, "query_weight": lambda: self.weights[slots]}
        if formula.reads_query_length:
            more["query_length"] = lambda: self.query_lengths[slots]
        if formula.reads_distinct:
            more["distinct"] = lambda: formula.index.distinct[docs]
        more["length"] = lambda: formula.index.lengths[docs]
        return formula.index.stats(self.terms[slots] if terms is None else terms, **more)


def coding_for(formula: Formula, segment: Segment) -> tuple[Coding, np.ndarray]:
    """Return the coarsest coding that tells apart all that the gain depends on, and a document for each class."""
    examples = formula.index.classes(formula.reads_distinct).examples
    if formula.sum.ignores_length:
        return segment.by_count, examples[-1:]
    return segment.by_shape if formula.reads_distinct else segment.by_length, examples


def gain_count(slots: Slots, segment: Segment) -> int:
    """Return the number of values that `gains` would compute."""
    return int(_spans(coding_for(slots.formula, segment)[0].offsets, segment.find(slots.terms))[1].sum())


def gains(slots: Slots, segment: Segment) -> dict[str, np.ndarray]:
    """Evaluate the formula on each slot's distinct values in a segment. Return the postings' part of `kernel.Work`."""
    formula, index, found = slots.formula, slots.formula.index, segment.find(slots.terms)
    coding, examples = coding_for(formula, segment)
    first_values, sizes = _spans(coding.offsets, found)
    bases, of_slots = offsets_of(sizes), slots.stats(slice(None), examples, None)
    values = np.empty(bases[-1])
    per_slot = ["df", "cf", "background", "query_weight", *["query_length"] * formula.reads_query_length]
    per_class = ["length", *["distinct"] * formula.reads_distinct]

    def evaluate(span: tuple[int, int]) -> None:
        some = slice(*span)
        tf, classes = _values_of(first_values[some], sizes[some], coding.counts, coding.classes)
        columns = {name: lambda n=name: _repeat(getattr(of_slots, n)[some].copy(), sizes[some]) for name in per_slot}
        columns |= {name: lambda n=name: getattr(of_slots, n).take(classes) for name in per_class}
        stats = index.stats(tf=tf, **columns)
        gain = formula(stats, tf.shape)
        if formula.sum.no_match != "zero":
            gain = gain - formula(stats.replace(tf=np.zeros(len(tf))), tf.shape)
        np.add(finite(gain), 0.0, out=values[bases[span[0]] : bases[span[1]]])  # never -0.0

    cuts = np.unique(np.searchsorted(bases, np.append(np.arange(0, bases[-1], VALUES_AT_ONCE), bases[-1]))).tolist()
    list(in_threads(evaluate, list(zip(cuts, cuts[1:], strict=False))))
    starts, postings = _spans(segment.offsets, found)
    return {
        "starts": starts,
        "ends": starts + postings,
        "bases": bases,
        "docs": segment.docs,
        "codes": coding.codes,
        "gains": values,
    }


def _spans(offsets: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = offsets[found].astype(np.int64)
    return starts, np.where(found >= 0, offsets[found + 1] - starts, 0)


@njit(nogil=True, cache=True)
def _values_of(
    starts: np.ndarray, sizes: np.ndarray, counts: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    tf, chosen, at = np.empty(sizes.sum()), np.empty(sizes.sum(), np.int64), 0
    for slot in range(len(starts)):
        for i in range(sizes[slot]):
            source, target = np.uint64(starts[slot] + i), np.uint64(at + i)
            tf[target], chosen[target] = counts[source], classes[source]
        at += sizes[slot]
    return tf, chosen


@njit(nogil=True, cache=True)
def _repeat(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`np.repeat`, which would hold the interpreter's lock."""
    repeated, at = np.empty(sizes.sum()), 0
    for slot in range(len(values)):
        repeated[at : at + sizes[slot]] = values[slot]
        at += sizes[slot]
    return repeated
