"""Search a whole index with a ranker that is a sum over terms: formulas in NumPy, postings in the kernel."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from testbed.errors import PluginError
from testbed.formats import Run
from testbed.formats.arrays import offsets_of
from testbed.index import Index, Queries
from testbed.index.segments import Segment
from testbed.methods import Block, SumRanker
from testbed.retrieval import formulas, gains, kernel, plain, unmatched
from testbed.retrieval.formulas import Formula, NotFinite
from testbed.runtime import in_threads, progress, thread_count

_MOST_VALUES = 1 << 23  # in any one table of a batch of queries: gains, scores with no match, or results
_POSTINGS_IN_A_JOB = 1 << 22


@dataclass(frozen=True)
class _Sum:
    """One sum for one batch of queries: all of `kernel.Work` that is the same in every segment."""

    slots: gains.Slots
    unmatched: unmatched.Unmatched
    classes: np.ndarray

    def work(self, segment: Segment) -> kernel.Work:
        slots, classes = self.slots, self.classes[segment.start : segment.start + segment.size]
        entries = slots.queries.offsets, slots.of_entries, slots.factors
        return kernel.Work(*entries, **gains.gains(slots, segment), **vars(self.unmatched), classes=classes)


def search(index: Index, ranker: SumRanker, queries: Queries, depth: int, limits: kernel.Limits) -> Run:
    """Return the best `depth` documents of each query, among those that share a term with it and are within limits."""
    depth, parts = min(depth, index.documents), []
    if len(queries.terms):
        search = _Search(index, plain.prepared(ranker, index, queries), queries, depth, limits)
        parts = [search.batch(first, sums) for first, sums in progress(search.batches(), "Searching")]
    nothing = np.zeros(0, np.int32), np.zeros(0), np.zeros(len(queries), np.int64)
    docs, scores, counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts or [nothing], strict=True))
    return Run(queries.topics, offsets_of(counts), docs, scores, index.ids)


class _Search:
    def __init__(self, index: Index, ranker: SumRanker, queries: Queries, depth: int, limits: kernel.Limits) -> None:
        self.index, self.ranker, self.queries, self.depth, self.limits = index, ranker, queries, depth, limits
        self.formulas: list[Formula] = [
            formulas.inspect(ranker, part, index, queries) for part in plain.sums_of(ranker)
        ]
        self.has_offset = type(ranker).offset is not SumRanker.offset
        self.offset_reads_distinct = self.has_offset and self._offset_reads_distinct()

    def batches(self, first: int = 0, last: int | None = None) -> Iterator[tuple[int, list[gains.Slots]]]:
        """Halve the queries until each batch's tables fit in memory."""
        last = len(self.queries) if last is None else last
        classes = max(len(self.index.classes(self._by_shape(formula)).examples) for formula in self.formulas)
        if last - first == 1 or (last - first) * max(self.depth, classes) <= _MOST_VALUES:
            queries, entries = self.queries.part(first, last), slice(*self.queries.offsets[[first, last]])
            slots = [gains.Slots.of(formula, queries, formula.weights[entries]) for formula in self.formulas]
            values = sum(
                gains.gain_count(some, self.index.segments[0]) for some in slots if not some.formula.sum.linear
            )
            if last - first == 1 or values <= _MOST_VALUES:
                yield first, slots
                return
        yield from self.batches(first, (first + last) // 2)
        yield from self.batches((first + last) // 2, last)

    def batch(self, first: int, slots: list[gains.Slots]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the documents and scores of a batch of queries, and how many each query has."""
        count = len(slots[0].queries)
        shape = count, self.depth
        best = kernel.Best(np.empty(shape, np.int32), np.empty(shape), np.zeros(count, np.int64))
        try:
            if len(slots[0].terms):
                sums = [self._sum(some) for some in slots]
                for segment in self.index.segments:
                    self._scan(segment, sums, first, best)
            formulas.finite(best.scores[best.counts > 0, 0])
        except NotFinite:
            self._name_non_finite(first, first + count)
        if best.counts.min() == self.depth:
            return best.docs.ravel(), best.scores.ravel(), best.counts
        filled = np.arange(self.depth) < best.counts[:, None]
        return best.docs[filled], best.scores[filled], best.counts

    def _by_shape(self, formula: Formula) -> bool:
        return formula.reads_distinct or (formula is self.formulas[0] and self.offset_reads_distinct)

    def _offset_reads_distinct(self) -> bool:
        read, longest = [], self.index.classes(by_shape=False).examples[-1:]

        def distinct() -> np.ndarray:
            read.append(True)
            return self.index.distinct[longest]

        stats = self.index.stats(docs=longest, distinct=distinct, query_length=self.queries.lengths.max(keepdims=True))
        formulas.call(self.ranker, self.ranker.offset, (1,), stats)
        return bool(read)

    def _sum(self, slots: gains.Slots) -> _Sum:
        by_shape = self._by_shape(slots.formula)
        docs = unmatched.class_examples(self.index, by_shape)
        base = unmatched.of_sum(slots, docs)
        if self.has_offset and slots.formula is self.formulas[0]:
            base += unmatched.of_offset(self.ranker, self.index, slots.queries, docs)
        return _Sum(slots, base, self.index.classes(by_shape).of_docs)

    def _scan(self, segment: Segment, sums: Sequence[_Sum], first: int, best: kernel.Best) -> None:
        works, count = [one.work(segment) for one in sums], len(best.counts)
        skip, clock, latest, ticks = self.limits
        limits = kernel.Limits(skip[first:], clock[first:], latest[first:], ticks)
        cost = int((works[0].ends - works[0].starts)[works[0].slots].sum()) + 2 * count * segment.size
        jobs = min(count, max(cost // _POSTINGS_IN_A_JOB, thread_count() if cost > 1 << 18 else 1))
        cuts = np.linspace(0, count, jobs + 1).astype(int).tolist()
        if type(self.ranker).finish is SumRanker.finish:
            job = functools.partial(kernel.rank_queries, works[0], limits, best, segment.start)
        else:
            job = functools.partial(self._finish, works, limits, best, segment, first)
        list(in_threads(lambda span: job(*span), list(zip(cuts, cuts[1:], strict=False))))

    def _finish(
        self,
        works: Sequence[kernel.Work],
        limits: kernel.Limits,
        best: kernel.Best,
        segment: Segment,
        batch: int,
        first: int,
        last: int,
    ) -> None:
        """Take the sums of a few queries at a time through the ranker's `finish`."""
        step, all_docs = max(gains.VALUES_AT_ONCE // segment.size, 1), segment.start + np.arange(segment.size)
        space, of_all = np.empty((len(works), step, segment.size)), self.index.stats(docs=all_docs[None])
        for start in range(first, last, step):
            sums = space[:, : min(step, last - start)]
            for number, work in enumerate(works):
                kernel.sum_queries(work, start, sums[number], number == 0)
            scores, matched = sums[0], sums[0] > -np.inf
            if 2 * np.count_nonzero(matched) > matched.size:  # picking out the matches would cost more than it saves
                queries = batch + start + np.arange(len(scores))[:, None]
                block = Block(queries, all_docs[None], of_all.replace(query_length=self.queries.lengths[queries]))
                finished = formulas.call(self.ranker, self.ranker.finish, scores.shape, list(sums), block)
                formulas.finite(np.sum(finished, where=matched))
                np.copyto(scores, finished, where=matched)
            elif len(places := np.flatnonzero(matched)):
                rows, docs = np.divmod(places, segment.size)
                block = plain.block_of(self.index, self.queries, batch + start + rows, segment.start + docs)
                values = [one.take(places) for one in sums]
                scores.put(
                    places, formulas.finite(formulas.call(self.ranker, self.ranker.finish, rows.shape, values, block))
                )
            kernel.keep_queries(scores, limits, best, segment.start, start)

    def _name_non_finite(self, first: int, last: int) -> None:
        """Score plainly until the topic and the document turn up."""
        docs, scorer = np.flatnonzero(self.index.lengths > 0), plain.Scorer(self.index, self.ranker, self.queries)
        for row in range(first, last):
            scorer.scores(row, docs)
        raise PluginError(f"{formulas.culprit(self.ranker)} gave NaN or infinity. It must be finite also at tf = 0.")
