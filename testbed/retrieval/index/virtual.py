"""Virtual terms: postings that are worked out for some queries, and the index as which the engine sees them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from testbed.core.runtime import compiled
from testbed.core.watch import Memo
from testbed.data.arrays import frozen, offsets_of, ranges
from testbed.data.queries import Queries
from testbed.retrieval.corpus import Corpus
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.postings import Coding, Postings, _coding, _cut, segment_starts


@dataclass(frozen=True, eq=False)
class VirtualTerms:
    """Terms that are made for some queries. Term `t` has the entries `offsets[t]:offsets[t + 1]` of `docs`, which
    ascend, and of `counts`, which a formula sees as `tf` and which need not be whole.

    `queries` weights these terms, by their numbers here. `name(t)` is what `explain` calls one.
    """

    offsets: np.ndarray
    docs: np.ndarray
    counts: np.ndarray
    queries: Queries
    name: Callable[[int], str] = str

    def weighted(self, factor: float) -> VirtualTerms:
        """Return the same terms, with the queries' weights multiplied."""
        return replace(self, queries=self.queries.reweighted(factor * self.queries.weights))

    def is_sound(self, documents: int) -> bool:
        """Say whether the arrays are as the class says. Compiled code relies on that, and checks nothing."""
        offsets, docs = self.offsets, self.docs
        return bool(
            offsets.dtype.kind == docs.dtype.kind == "i"
            and offsets.ndim == 1
            and offsets[0] == 0
            and docs.shape == self.counts.shape == (offsets[-1],)
            and (np.diff(offsets) >= 0).all()
            and self.queries.is_sound(len(offsets) - 1)
            and np.isfinite(self.queries.weights).all()
            and _ascend(frozen(offsets), frozen(docs), documents)
        )


class Lists(NamedTuple):
    """Where some terms' postings lie, for compiled code. The `i`th has the runs `offsets[i]:offsets[i + 1]`.

    Run `r` has the postings `starts[r]:ends[r]`. Posting `p` counts `counts[bases[r] + codes[p]]` in the document
    `firsts[r] + docs[p]`.
    """

    offsets: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    firsts: np.ndarray
    bases: np.ndarray
    docs: np.ndarray
    codes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, index: Index, terms: np.ndarray) -> Lists:
        """A term of -1 has no postings."""
        postings, coding, known = index._postings, index._postings.by_count, np.maximum(terms, 0)
        sizes = np.where(terms >= 0, postings.runs[terms + 1] - postings.runs[known], 0)
        runs = ranges(postings.runs[known], sizes)
        starts, firsts = postings.offsets[runs], postings.starts[postings.run_segments[runs]]
        spans = starts, postings.offsets[runs + 1], firsts, coding.bases(np.repeat(terms, sizes), starts)
        return cls(offsets_of(sizes), *spans, postings.docs, coding.codes, coding.counts)


def plain_terms(index: Index, queries: Queries) -> VirtualTerms:
    """Return the queries' own terms, to be scored beside virtual ones."""
    terms, asked = renumbered(queries)
    offsets = offsets_of(index.df[terms].astype(np.int64))
    docs, counts = _unpacked(Lists.of(index, terms), offsets[-1])
    return VirtualTerms(offsets, docs, counts, asked, lambda term: index._name_of(int(terms[term])))


def renumbered(queries: Queries) -> tuple[np.ndarray, Queries]:
    """Return the distinct terms of some queries, and the queries with their positions among those."""
    terms, numbers = np.unique(queries.terms, return_inverse=True)
    return terms, replace(queries, terms=numbers.astype(np.int32))


class VirtualIndex(Index):
    """The documents of an index with other terms, as far as the engine reads it. With no index, each has length 1.

    Term 0 has no postings: the engine splits scores with no match by that term's statistics, and so their last bits
    would otherwise depend on the batch. Lengths are coded only `by_length`.
    """

    def __init__(self, corpus: Corpus, index: Index | None, parts: Sequence[VirtualTerms], by_length: bool) -> None:
        if index is None:
            self.lengths = self.distinct = frozen(np.ones(len(corpus)))
            self._arrays, self._remembered = {"length_classes": frozen(np.zeros(len(corpus), np.int32))}, Memo()
            self.ids, self.mean_length = corpus.ids, 1.0
            self.documents = self.tokens = self.vocabulary = len(corpus)
        else:
            vars(self).update({name: value for name, value in vars(index).items() if name != "background"})
        self._parts, self._firsts = parts, 1 + offsets_of(np.array([len(part.offsets) - 1 for part in parts]))
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        self._offsets, self._docs = frozen(offsets_of(sizes)), _joined([part.docs for part in parts], np.int32)
        counts = [part.counts for part in parts]
        self._counts = _joined(counts, np.uint16 if all(map(_are_small_counts, counts)) else np.float64)
        totals, self._highest = _totals(self._offsets, self._counts)
        self.df, self.cf = np.maximum(sizes, 1.0), np.where(sizes > 0, totals, 1)
        starts = index._postings.starts if index else segment_starts(self.documents, 0)
        runs, segments, offsets, docs = map(frozen, _cut(self._offsets, self._docs, int(starts[1])))
        self._runs = runs, offsets
        by_count = self._coded(None)
        coded = self._coded(self.lengths) if by_length else by_count
        self._postings = Postings(starts, runs, segments, offsets, docs, by_count, coded)
        entries = [(part.queries.rows, part.queries.terms, part.queries.weights) for part in parts]
        rows, terms, weights = map(np.concatenate, zip(*entries, strict=True))
        terms = terms + np.repeat(self._firsts[:-1], [len(part.queries.terms) for part in parts])
        self.queries = Queries.of(parts[0].queries.topics, rows, np.where(sizes[terms] > 0, terms, -1), weights)

    def counts(self, docs: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return super().counts(docs, np.atleast_2d(terms))

    def _name_of(self, term: int) -> str:
        part = int(np.searchsorted(self._firsts, term, "right")) - 1
        return self._parts[part].name(term - int(self._firsts[part]))

    def _by_shape(self) -> Coding:
        return self._shapes

    @cached_property
    def _shapes(self) -> Coding:
        return self._coded(self.classes(by_shape=True).of_docs)

    def _coded(self, of_docs: np.ndarray | None) -> Coding:
        """A small count less 1 is its own code, or with classes is coded as in an index. Else each posting has one."""
        runs, offsets = self._runs
        classes = self._docs[:0] if of_docs is None else frozen(of_docs.astype(np.int32).take(self._docs))
        if self._counts.dtype == np.float64:
            return Coding(frozen(_places_in_runs(offsets)), self._offsets, self._counts, classes, offsets, offsets)
        if of_docs is not None:
            return _coding(runs, offsets, self._counts.astype(np.int32), classes)
        counts = ranges(np.ones(len(self._highest), np.int64), self._highest).astype(np.uint16)
        return Coding(*map(frozen, (self._counts - 1, offsets_of(self._highest), counts, classes, runs[:0], runs[:0])))


def _are_small_counts(counts: np.ndarray) -> bool:
    return counts.dtype.kind == "i" and counts.min(initial=1) > 0 and counts.max(initial=1) < 1 << 16


def _joined(arrays: Sequence[np.ndarray], kind: type) -> np.ndarray:
    joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, dtype=kind, casting="unsafe")
    return frozen(np.ascontiguousarray(joined, kind))


@compiled
def _totals(offsets: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of each term's counts, and the highest, as a whole number."""
    totals, highest = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1, np.int64)
    for term in range(len(totals)):
        some = counts[offsets[term] : offsets[term + 1]]
        if len(some):
            totals[term], highest[term] = some.sum(), some.max()
    return totals, highest


@compiled
def _places_in_runs(offsets: np.ndarray) -> np.ndarray:
    places = np.empty(offsets[-1], np.uint16)
    for run in range(len(offsets) - 1):
        some = places[offsets[run] : offsets[run + 1]]
        for place in range(len(some)):
            some[place] = place
    return places


@compiled
def _ascend(offsets: np.ndarray, docs: np.ndarray, documents: int) -> bool:
    faults = 0
    for term in range(len(offsets) - 1):
        some = docs[offsets[term] : offsets[term + 1]]
        if len(some):
            faults += some[0] < 0 or some[-1] >= documents
        for p in range(len(some) - 1):
            faults += some[p] >= some[p + 1]
    return faults == 0


@compiled
def _unpacked(lists: Lists, total: int) -> tuple[np.ndarray, np.ndarray]:
    docs, counts, at = np.empty(total, np.int32), np.empty(total, np.int32), np.uint64(0)
    for run in range(len(lists.starts)):
        first, values = lists.firsts[run], lists.counts[lists.bases[run] :]
        for p in range(np.uint64(lists.starts[run]), np.uint64(lists.ends[run])):
            docs[at], counts[at] = first + lists.docs[p], values[lists.codes[p]]
            at += np.uint64(1)
    return docs, counts
