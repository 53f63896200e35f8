"""A segment: the postings of up to 65,536 consecutive documents, by term and by document.

A posting is a 16-bit document number and a 16-bit code. The code points into the term's distinct values, so a formula
is evaluated once for each value and not for each posting. A term with the counts 1, 3, 1 in documents 0, 4, 7 has
`docs` [0, 4, 7] and, `by_count`, `codes` [0, 1, 0] and `counts` [1, 3].

`docs` and `codes` have an entry for each posting, and `offsets` one more than `terms`. Terms ascend, and so do a term's
documents, which count from `start`. A term has no more values than postings, so a code always fits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.core.runtime import compiled, in_threads
from testbed.data import storage
from testbed.data.arrays import frozen

MOST_DOCUMENTS = 1 << 16
MOST_POSTINGS = 1 << 23


class Coding(NamedTuple):
    """Posting `p` of the segment's term `t` has the value at `offsets[t] + codes[p]`: a count and a class.

    The class is nothing `by_count`, the document's length `by_length`, and its shape's number `by_shape`.
    """

    codes: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True, eq=False)
class Segment:
    """Documents `start` to `start + size`. The term `terms[t]` has the postings `offsets[t]:offsets[t + 1]`."""

    start: int
    terms: np.ndarray
    offsets: np.ndarray
    docs: np.ndarray
    by_count: Coding
    by_length: Coding
    shape_classes: np.ndarray
    doc_offsets: np.ndarray
    doc_terms: np.ndarray
    doc_counts: np.ndarray

    @classmethod
    def open(cls, folder: Path, start: int) -> Segment:
        arrays = storage.load(folder)
        codings = {
            name: Coding(*(arrays.pop(f"{name}_{field}") for field in Coding._fields))
            for name in ("by_count", "by_length")
        }
        return cls(start, **arrays, **codings)  # type: ignore[arg-type]

    @property
    def size(self) -> int:
        return len(self.doc_offsets) - 1

    @cached_property
    def by_shape(self) -> Coding:
        """The coding whose classes tell apart both length and number of distinct terms. Few formulas need it."""
        first_values = np.repeat(self.by_count.offsets[:-1], np.diff(self.offsets))
        counts = self.by_count.counts[first_values + self.by_count.codes]
        return _coding(self.offsets, self.docs, counts, self.shape_classes)

    def find(self, terms: np.ndarray) -> np.ndarray:
        """Return the position of each term in `self.terms`, or -1."""
        if not len(self.terms):
            return np.full(len(terms), -1)
        at = np.searchsorted(self.terms, terms).clip(max=len(self.terms) - 1)
        return np.where(self.terms[at] == terms, at, -1)


def write_segment(
    folder: Path,
    doc_offsets: np.ndarray,
    doc_terms: np.ndarray,
    doc_counts: np.ndarray,
    lengths: np.ndarray,
    shape_classes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Invert documents and write them. Return the segment's terms, with their document and token counts."""
    df, cf = _frequencies(doc_terms, doc_counts, int(doc_terms.max(initial=-1)) + 1)
    terms, ends = np.flatnonzero(df).astype(np.int32), np.cumsum(df, dtype=np.int32)
    offsets = np.append(np.int32(0), ends[terms])
    docs, counts = np.empty(len(doc_terms), np.uint16), np.empty(len(doc_terms), np.int32)

    def save_coding(name: str, classes: np.ndarray) -> None:
        coding = _coding(offsets, docs, counts, classes)
        storage.save(folder, **{f"{name}_{field}": values for field, values in coding._asdict().items()})

    _side_by_side(
        lambda: _invert(doc_offsets, doc_terms, doc_counts, ends - df, docs, counts),
        lambda: storage.save(folder, doc_offsets=doc_offsets, doc_terms=doc_terms, doc_counts=doc_counts),
    )
    _side_by_side(
        lambda: save_coding("by_length", lengths),
        lambda: save_coding("by_count", np.zeros_like(lengths)),
        lambda: storage.save(folder, terms=terms, offsets=offsets, docs=docs, shape_classes=shape_classes),
    )
    return terms, df[terms], cf[terms]


def _side_by_side(*steps: Callable[[], None]) -> None:
    list(in_threads(lambda step: step(), steps))


def _coding(offsets: np.ndarray, docs: np.ndarray, counts: np.ndarray, classes: np.ndarray) -> Coding:
    arrays = _code(frozen(offsets), frozen(docs), counts, frozen(classes), int(classes.max()) + 1)
    return Coding(*map(frozen, arrays))


@compiled
def _frequencies(terms: np.ndarray, counts: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    df, cf = np.zeros(vocabulary, np.int32), np.zeros(vocabulary, np.int64)
    for i in range(len(terms)):
        df[terms[i]] += 1
        cf[terms[i]] += counts[i]
    return df, cf


@compiled
def _invert(
    doc_offsets: np.ndarray,
    doc_terms: np.ndarray,
    doc_counts: np.ndarray,
    next_free: np.ndarray,
    docs: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A counting sort by term. `next_free` starts as the position of each term's first posting."""
    for doc in range(len(doc_offsets) - 1):
        for i in range(doc_offsets[doc], doc_offsets[doc + 1]):
            at = next_free[doc_terms[i]]
            next_free[doc_terms[i]] = at + 1
            docs[at], counts[at] = doc, doc_counts[i]


@compiled
def _code(
    offsets: np.ndarray, docs: np.ndarray, counts: np.ndarray, classes: np.ndarray, class_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Find each term's distinct (count, class) values, through a table that has a cell for each possible one."""
    first_cell = np.zeros(class_count + 1, np.int64)
    for p in range(len(docs)):
        first_cell[classes[docs[p]] + 1] = max(first_cell[classes[docs[p]] + 1], counts[p])
    for c in range(class_count):
        first_cell[c + 1] += first_cell[c]
    latest = np.full(first_cell[-1] + 1, -1, np.int32)
    codes, value_offsets = np.empty(len(docs), np.uint16), np.zeros(len(offsets), np.int32)
    value_counts, value_classes = np.empty(len(docs), np.int32), np.empty(len(docs), np.int32)
    values = 0
    for term in range(len(offsets) - 1):
        first = values
        for p in range(offsets[term], offsets[term + 1]):
            cell = first_cell[classes[docs[p]]] + counts[p]
            new = latest[cell] < first
            latest[cell] = values if new else latest[cell]
            value_counts[values], value_classes[values] = counts[p], classes[docs[p]]  # overwritten unless new
            values += new
            codes[p] = latest[cell] - first
        value_offsets[term + 1] = values
    return codes, value_offsets, value_counts[:values], value_classes[:values]
