"""The postings of a collection, by term, and the segments of up to 65,536 documents in which they are scored.

A posting is a 16-bit document number, which counts from its segment's start, and a 16-bit code. The code points into
the term's distinct values, so a formula is evaluated once for each value and not for each posting. A term with the
counts 1, 3, 1 in documents 0, 4, 7 has `docs` [0, 4, 7] and, `by_count`, `codes` [0, 1, 0] and `counts` [1, 3].

A run is the postings of one term in one segment. Terms ascend, and so do a term's runs and a run's documents.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.core.runtime import compiled, in_threads
from testbed.data import storage
from testbed.data.arrays import frozen, offsets_of

MOST_DOCUMENTS = 1 << 16
MOST_POSTINGS = 1 << 25
MOST_CODES = 1 << 16
_CODINGS = ("by_count", "by_length")


class Segment(NamedTuple):
    """The documents `start` to `start + size`. All segments but the last have one size."""

    number: int
    start: int
    size: int


class Coding(NamedTuple):
    """Term `t` has the values `offsets[t]:offsets[t + 1]`, each a count and a class.

    The class is nothing `by_count`, the document's length `by_length`, and its shape's number `by_shape`. Posting `p`
    has the value at `offsets[t] + codes[p]`. But where a run could exhaust its term's codes, they start again: from
    posting `restarts[i]`, they count from the value `restart_offsets[i]`. `bases` allows for that.
    """

    codes: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray
    classes: np.ndarray
    restarts: np.ndarray
    restart_offsets: np.ndarray

    def bases(self, terms: np.ndarray, postings: np.ndarray) -> np.ndarray:
        """Return the value from which the code of each term's posting counts."""
        restarted = np.append(0, self.restart_offsets)[np.searchsorted(self.restarts, postings, "right")]
        return np.maximum(self.offsets[terms], restarted)


@dataclass(frozen=True, eq=False)
class Postings:
    """Term `t` has the runs `runs[t]:runs[t + 1]`. Run `r` is in `run_segments[r]`, at `offsets[r]:offsets[r + 1]`."""

    starts: np.ndarray
    """The first document of each segment, and then the number of documents."""
    runs: np.ndarray
    run_segments: np.ndarray
    offsets: np.ndarray
    docs: np.ndarray
    by_count: Coding
    by_length: Coding

    @classmethod
    def of(
        cls, offsets: np.ndarray, docs: np.ndarray, counts: np.ndarray, lengths: np.ndarray, starts: np.ndarray
    ) -> Postings:
        """Code the postings of some terms. Term `t` has the entries `offsets[t]:offsets[t + 1]` of `docs` and `counts`.

        Those are int32, as are `lengths`, which has an entry for each document of the collection.
        """
        runs, run_segments, run_offsets, local = map(frozen, _cut(frozen(offsets), frozen(docs), int(starts[1])))
        codings = [_coding(runs, run_offsets, counts, classes) for classes in (docs[:0], lengths.take(docs))]
        return cls(starts, runs, run_segments, run_offsets, local, *codings)

    @classmethod
    def open(cls, folder: Path) -> Postings:
        arrays = storage.load(folder)
        codings = {name: Coding(*(arrays.pop(f"{name}_{field}") for field in Coding._fields)) for name in _CODINGS}
        return cls(**arrays, **codings)  # type: ignore[arg-type]

    @cached_property
    def segments(self) -> list[Segment]:
        return [Segment(n, start, stop - start) for n, (start, stop) in enumerate(pairwise(self.starts.tolist()))]

    def starts_of(self, terms: np.ndarray) -> np.ndarray:
        """Return a row for each term: where its postings start in each segment, and where the last ones end."""
        return _starts(self.runs, self.run_segments, self.offsets, frozen(terms), len(self.segments))

    def counts(self, terms: np.ndarray, docs: np.ndarray) -> np.ndarray:
        """Return how often each term occurs in the document beside it."""
        arrays = self.runs, self.run_segments, self.offsets, self.docs
        found = _locate(*arrays, frozen(terms.astype(np.int32)), frozen(docs.astype(np.int32)), int(self.starts[1]))
        counts, coding, present = np.zeros(len(found)), self.by_count, np.flatnonzero(found >= 0)
        counts[present] = coding.counts[coding.bases(terms[present], found[present]) + coding.codes[found[present]]]
        return counts

    def coded_by(self, classes: np.ndarray) -> Coding:
        """Return a coding that tells apart the counts and these classes of the documents."""

        def code(terms: slice) -> Coding:
            runs = self.runs[terms.start : terms.stop + 1]
            offsets, coding = self.offsets[runs[0] : runs[-1] + 1], self.by_count
            entries, sizes = slice(offsets[0], offsets[-1]), np.diff(offsets)
            docs = np.repeat(self.starts[self.run_segments[runs[0] : runs[-1]]], sizes) + self.docs[entries]
            bases = coding.bases(np.repeat(np.arange(terms.start, terms.stop), np.diff(runs)), offsets[:-1])
            counts = coding.counts[np.repeat(bases, sizes) + coding.codes[entries]].astype(np.int32)
            return _coding(runs - runs[0], offsets - offsets[0], counts, classes[docs])

        parts = list(in_threads(code, term_ranges(self.offsets[self.runs])))
        codes = [part.codes for part in parts]
        return Coding(frozen(np.concatenate(codes)), **_joined_values(parts, map(len, codes)))


def term_ranges(offsets: np.ndarray) -> list[slice]:
    """Cut terms with these offsets of postings into ranges that are worth a job, and small in memory."""
    step = int(np.clip(offsets[-1] // 64, 1 << 18, 1 << 23))
    cuts = np.unique(np.searchsorted(offsets, np.arange(step, offsets[-1], step))).tolist()
    return [slice(*pair) for pair in pairwise([0, *cuts, len(offsets) - 1])]


def write_postings(folder: Path, parts: Iterable[Postings], total: int) -> None:
    """Join the postings of consecutive ranges of terms, `total` in all. Only what is small stays in memory."""
    rest, nothing = [], np.zeros(0, np.uint16)
    with ExitStack() as stack:
        names = "docs", "by_count_codes", "by_length_codes"
        files = [stack.enter_context(storage.created(folder, name, np.uint16, total)) for name in names]
        for part in parts:
            for file, values in zip(files, (part.docs, part.by_count.codes, part.by_length.codes), strict=True):
                file.write(values.data)
            codings = part.by_count._replace(codes=nothing), part.by_length._replace(codes=nothing)
            rest.append((part.runs, part.run_segments, part.offsets, *codings))
    runs, run_segments, offsets, *by_coding = zip(*rest, strict=True)
    storage.save(folder, starts=part.starts, runs=_chained(runs), offsets=_chained(offsets))
    storage.save(folder, run_segments=np.concatenate(run_segments))
    for name, some in zip(_CODINGS, by_coding, strict=True):
        joined = _joined_values(some, (each[-1] for each in offsets))
        storage.save(folder, **{f"{name}_{field}": array for field, array in joined.items()})


def segment_starts(documents: int, postings: int) -> np.ndarray:
    """Cut the documents into segments. Those of very long documents are smaller, to bound their postings."""
    size = -(-documents // max(-(-documents // MOST_DOCUMENTS), -(-postings // MOST_POSTINGS)))
    return frozen(np.append(np.arange(0, documents, size), documents))


def _chained(offsets: Sequence[np.ndarray]) -> np.ndarray:
    return offsets_of(np.concatenate([np.diff(some) for some in offsets]))


def _joined_values(parts: Sequence[Coding], postings: Iterator[int]) -> dict[str, np.ndarray]:
    """Join all but the codes of the codings of consecutive terms, which have so many postings."""
    firsts, bases = (offsets_of(np.fromiter(sizes, int)) for sizes in (postings, (len(p.counts) for p in parts)))
    arrays = {
        "offsets": _chained([part.offsets for part in parts]),
        "counts": np.concatenate([part.counts for part in parts]),
        "classes": np.concatenate([part.classes for part in parts]),
        "restarts": np.concatenate([part.restarts + at for part, at in zip(parts, firsts, strict=False)]),
        "restart_offsets": np.concatenate([part.restart_offsets + at for part, at in zip(parts, bases, strict=False)]),
    }
    return {name: frozen(values) for name, values in arrays.items()}


def _coding(runs: np.ndarray, offsets: np.ndarray, counts: np.ndarray, classes: np.ndarray) -> Coding:
    """`classes` has an entry for each posting, or none."""
    codes, values, counts, kinds, restarts = _code(*map(frozen, (runs, offsets, counts, classes)), MOST_CODES)
    narrow = [a.astype(np.uint16 if a.max(initial=0) < 1 << 16 else np.int32) for a in (counts, kinds[: len(classes)])]
    return Coding(*map(frozen, (codes, values, *narrow, restarts[:, 0].copy(), restarts[:, 1].copy())))


@compiled
def _cut(offsets: np.ndarray, docs: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Cut each term's postings into runs, for segments of `size` documents."""
    runs, local = np.zeros(len(offsets), np.int64), np.empty(len(docs), np.uint16)
    segments, starts, count = np.empty(len(docs), np.uint16), np.empty(len(docs) + 1, np.int64), 0
    for term in range(len(offsets) - 1):
        first = -size
        for p in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
            if docs[p] >= first + size:
                segments[count], starts[count] = docs[p] // size, p
                first, count = docs[p] // size * size, count + 1
            local[p] = docs[p] - first
        runs[term + 1] = count
    starts[count] = len(docs)
    return runs, segments[:count].copy(), starts[: count + 1].copy(), local


@compiled
def _code(
    runs: np.ndarray, offsets: np.ndarray, counts: np.ndarray, classes: np.ndarray, most_codes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Find each term's distinct (count, class) values, through a table that has a cell for each possible one."""
    first_cell = _first_cells(counts, classes)
    latest, restarts = np.full(first_cell[-1] + 1, -1, np.int32), np.empty((len(offsets), 2), np.int64)
    codes, value_offsets = np.empty(len(counts), np.uint16), np.zeros(len(runs), np.int64)
    value_counts, value_classes = np.empty(len(counts), np.int32), np.empty(len(counts), np.int32)
    values = restarted = 0
    for term in range(len(runs) - 1):
        first = values
        for run in range(runs[term], runs[term + 1]):
            if values > first and values - first + min(offsets[run + 1] - offsets[run], len(latest)) > most_codes:
                first = restarts[restarted, 1] = values
                restarts[restarted, 0] = offsets[run]
                restarted += 1
            for p in range(np.uint64(offsets[run]), np.uint64(offsets[run + 1])):
                kind = np.uint32(classes[p] if len(classes) else 0)
                cell = np.uint64(first_cell[kind] + counts[p])
                new = latest[cell] < first
                latest[cell] = value = values if new else latest[cell]
                value_counts[np.uint64(values)], value_classes[np.uint64(values)] = counts[p], kind  # kept if new
                values += new
                codes[p] = value - first
        value_offsets[term + 1] = values
    return codes, value_offsets, value_counts[:values], value_classes[:values], restarts[:restarted]


@compiled
def _first_cells(counts: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Give each class as many cells as its highest count."""
    if not len(classes):
        return np.array([0, counts.max() if len(counts) else 0], np.int64)
    cells = np.zeros(classes.max() + 2, np.int64)
    for p in range(len(counts)):
        if counts[p] > cells[np.uint64(classes[p] + 1)]:
            cells[classes[p] + 1] = counts[p]
    for kind in range(1, len(cells)):
        cells[kind] += cells[kind - 1]
    return cells


@compiled
def _first_at_least(values: np.ndarray, start: int, end: int, wanted: int) -> int:
    """Bisect ascending values, with no branch to mispredict."""
    size = end - start
    while size > 1:
        start += int(size // 2 & (np.int64(values[np.uint64(start + size // 2 - 1)]) - wanted) >> 63)
        size -= size // 2
    return start + (size == 1 and values[np.uint64(start)] < wanted)


@compiled
def _starts(
    runs: np.ndarray, run_segments: np.ndarray, offsets: np.ndarray, terms: np.ndarray, segments: int
) -> np.ndarray:
    starts = np.empty((len(terms), segments + 1), np.int64)
    for i in range(len(terms)):
        run, last = runs[terms[i]], runs[terms[i] + 1]
        for segment in range(segments + 1):
            starts[i, segment] = offsets[run]
            run += run < last and run_segments[run] == segment
    return starts


@compiled
def _locate(
    runs: np.ndarray,
    run_segments: np.ndarray,
    offsets: np.ndarray,
    postings: np.ndarray,
    terms: np.ndarray,
    docs: np.ndarray,
    size: int,
) -> np.ndarray:
    """Return the posting of each term in the document beside it, or -1."""
    found = np.full(len(terms), -1)
    for i in range(len(terms)):
        (segment, doc), last = divmod(docs[i], size), runs[terms[i] + 1]
        run = _first_at_least(run_segments, runs[terms[i]], last, segment)
        if run < last and run_segments[run] == segment:
            p = _first_at_least(postings, offsets[run], offsets[run + 1], doc)
            found[i] = p if p < offsets[run + 1] and postings[p] == doc else -1
    return found
