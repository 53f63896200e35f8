"""Search a whole index with a ranker that is a sum over terms: formulas in NumPy, postings in the kernel."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from testbed.core.errors import PluginError
from testbed.core.runtime import progress
from testbed.data.arrays import offsets_of
from testbed.data.queries import Queries
from testbed.data.run import Run
from testbed.retrieval.engine import formulas, gains, kernel, paths, reference, unmatched
from testbed.retrieval.engine.contract import NO_BOOSTS, Best, Blend, Block, Boosts, Limits, Summed
from testbed.retrieval.engine.formulas import Formula, NotFinite
from testbed.retrieval.engine.paths import Tables
from testbed.retrieval.index.index import Index
from testbed.retrieval.index.postings import Segment

_MOST_VALUES = 1 << 23  # in any one table of a batch of queries: gains, scores with no match, or results
_LINEAR_ROOM = 4  # times that for a linear formula's gains, of which half the queries need nearly as many


def search(
    index: Index, ranker: Summed, queries: Queries, depth: int, limits: Limits, boosts: Boosts = NO_BOOSTS
) -> Run:
    """Return the best `depth` documents of each query, among those that share a term with it and are within limits."""
    depth, parts = min(depth, index.documents), []
    if len(queries.terms):
        search = _Search(index, reference.prepared(ranker, index, queries), queries, depth, limits)
        parts = [search.batch(first, sums, boosts) for first, sums in progress(search.batches(), "Searching")]
    nothing = np.zeros(0, np.int32), np.zeros(0), np.zeros(len(queries), np.int64)
    docs, scores, counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts or [nothing], strict=True))
    return Run(queries.topics, offsets_of(counts), docs, scores, index.ids)


class _Search:
    def __init__(self, index: Index, ranker: Summed, queries: Queries, depth: int, limits: Limits) -> None:
        self.index, self.ranker, self.queries, self.depth, self.limits = index, ranker, queries, depth, limits
        self.formulas: list[Formula] = [
            formulas.inspect(ranker, part, index, queries) for part in reference.sums_of(ranker)
        ]
        self.has_finish = type(ranker).finish is not Summed.finish
        self.has_offset = type(ranker).offset is not Summed.offset
        self.offset_reads_distinct = self.has_offset and self._offset_reads_distinct()

    def batches(self, first: int = 0, last: int | None = None) -> Iterator[tuple[int, list[gains.Slots]]]:
        """Halve the queries until each batch's tables fit in memory."""
        last = len(self.queries) if last is None else last
        classes = max(len(self.index.classes(self._by_shape(formula)).examples) for formula in self.formulas)
        if last - first == 1 or (last - first) * max(self.depth, classes) <= _MOST_VALUES:
            queries, entries = self.queries.part(first, last), slice(*self.queries.offsets[[first, last]])
            slots = [gains.Slots.of(formula, queries, formula.weights[entries]) for formula in self.formulas]
            values = sum(gains.gain_count(some) / (_LINEAR_ROOM if some.formula.sum.linear else 1) for some in slots)
            runs = len(slots[0].terms) * len(self.index._postings.segments)
            if last - first == 1 or max(values, runs) <= _MOST_VALUES:
                yield first, slots
                return
        yield from self.batches(first, (first + last) // 2)
        yield from self.batches((first + last) // 2, last)

    def batch(self, first: int, slots: list[gains.Slots], boosts: Boosts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the documents and scores of a batch of queries, and how many each query has."""
        count = len(slots[0].queries)
        shape = count, self.depth
        best = Best(np.empty(shape, np.int32), np.empty(shape), np.zeros(count, np.int64))
        try:
            if len(slots[0].terms):
                self._rank([self._sum(some) for some in slots], first, boosts, best)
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

    def _sum(self, slots: gains.Slots) -> Tables:
        by_shape = self._by_shape(slots.formula)
        docs = unmatched.class_examples(self.index, by_shape)
        base = unmatched.of_sum(slots, docs)
        if self.has_offset and slots.formula is self.formulas[0]:
            base += unmatched.of_offset(self.ranker, self.index, slots.queries, docs)
        return Tables(self.index._postings, gains.gains(slots), base, self.index.classes(by_shape).of_docs)

    def _rank(self, sums: Sequence[Tables], first: int, boosts: Boosts, best: Best) -> None:
        skip, clock, latest, ticks = self.limits
        limits, ranges = Limits(skip[first:], clock[first:], latest[first:], ticks), np.zeros((len(best.counts), 2))
        ranges[:] = (np.inf, -np.inf) if boosts.scaled else (0, 1)
        if boosts.scaled:
            self._scan(sums, first, kernel.range_queries, kernel.widen_ranges, limits, ranges)
        lows, highs = np.where(ranges[:, 0] <= ranges[:, 1], ranges.T, 0)
        blend = Blend(lows.copy(), formulas.finite(highs - lows), boosts.rows, boosts.rows.max(axis=1))
        if not self.has_finish and (lists := paths.for_sieve(sums[0], blend, self.depth)):
            paths.sift(lists, limits, blend, best)
        else:
            self._scan(sums, first, kernel.rank_queries, kernel.keep_queries, limits, blend, best)

    def _scan(
        self, sums: Sequence[Tables], first: int, of_work: Callable[..., None], of_scores: Callable[..., None], *to: Any
    ) -> None:
        """Put every segment through a kernel function that adds up its own scores or, after a `finish`, takes them."""

        def job(segment: Segment, works: list[kernel.Work], at: int, room: np.ndarray) -> None:
            if not self.has_finish:
                of_work(works[0], *to, segment.start, at, room[0])
                return
            for number, work in enumerate(works):
                kernel.sum_queries(work, at, room[number], number == 0)
            self._finish(room, segment, first + at)
            of_scores(room[0], *to, segment.start, at)

        paths.scan(sums, job)

    def _finish(self, sums: np.ndarray, segment: Segment, first: int) -> None:
        """Take the sums of the queries from `first` through the ranker's `finish`, a few queries at a time."""
        docs, step = segment.start + np.arange(segment.size)[None], max(gains.VALUES_AT_ONCE // 2 // segment.size, 1)
        of_docs = self.index.stats(docs=docs, length=self.index.lengths[docs])
        for start in range(0, sums.shape[1], step):
            some = sums[:, start : start + step]
            queries = first + start + np.arange(some.shape[1])[:, None]
            self._finish_block(some, Block(queries, docs, of_docs.replace(query_length=self.queries.lengths[queries])))

    def _finish_block(self, sums: np.ndarray, block: Block) -> None:
        """Put the scores of the matches in place of the first sum."""
        scores, matched, finish = sums[0], sums[0] > -np.inf, self.ranker.finish
        if 2 * np.count_nonzero(matched) > matched.size:  # picking out the matches would cost more than it saves
            finished = formulas.call(self.ranker, finish, scores.shape, list(sums), block)
            scores[:] = np.where(matched, finished, -np.inf)
            if np.count_nonzero(np.isfinite(scores)) != np.count_nonzero(matched):
                raise NotFinite
        elif len(places := np.flatnonzero(matched)):
            rows, docs = np.divmod(places, scores.shape[1])
            block = reference.block_of(self.index, self.queries, block.queries[rows, 0], block.docs[0, docs])
            values = [one.take(places) for one in sums]
            scores.put(places, formulas.finite(formulas.call(self.ranker, finish, places.shape, values, block)))

    def _name_non_finite(self, first: int, last: int) -> None:
        """Score plainly until the topic and the document turn up."""
        docs, scorer = np.flatnonzero(self.index.lengths > 0), reference.Scorer(self.index, self.ranker, self.queries)
        for row in range(first, last):
            scorer.scores(row, docs)
        raise PluginError(f"{formulas.culprit(self.ranker)} gave NaN or infinity. It must be finite also at tf = 0.")
