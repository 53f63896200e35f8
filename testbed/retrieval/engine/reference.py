"""Score given documents term by term, with no shortcut: for reranking and explaining."""

from collections.abc import Sequence

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.core.runtime import in_threads
from testbed.data.queries import Queries
from testbed.data.run import Run
from testbed.retrieval.engine.contract import Block, Sum, Summed
from testbed.retrieval.engine.formulas import call, culprit, inspect, weights_seen
from testbed.retrieval.index.index import Index

_VALUES_AT_ONCE = 1 << 17


def prepared(ranker: Summed, index: Index, queries: Queries) -> Summed:
    with blame(culprit(ranker)):
        return ranker.prepare(index, queries)


def sums_of(ranker: Summed) -> Sequence[Sum]:
    with blame(culprit(ranker)):
        sums = list(ranker.sums())
    if not sums or (len(sums) > 1 and type(ranker).finish is Summed.finish):
        raise PluginError(f"{culprit(ranker)} must have one sum, or several and a finish()")
    return sums


def block_of(index: Index, queries: Queries, rows: np.ndarray, docs: np.ndarray) -> Block:
    return Block(rows, docs, index.stats(docs=docs, query_length=lambda: queries.lengths[rows]))


def rescore(index: Index, ranker: Summed, queries: Queries, candidates: Run) -> Run:
    """Score every candidate, matching or not. Under an empty query, the candidates keep their scores."""
    scorer = Scorer(index, prepared(ranker, index, queries), queries)
    for part, _ in scorer.sums if len(queries.terms) else ():
        inspect(scorer.ranker, part, index, queries)

    def one(row: int) -> np.ndarray:
        entries = slice(candidates.offsets[row], candidates.offsets[row + 1])
        empty = queries.offsets[row] == queries.offsets[row + 1]
        return candidates.scores[entries] if empty else scorer.scores(row, candidates.docs[entries])

    return candidates.rescored(np.concatenate([np.zeros(0), *in_threads(one, range(len(queries)))]))


class Scorer:
    """A prepared ranker with its queries."""

    def __init__(self, index: Index, ranker: Summed, queries: Queries) -> None:
        self.index, self.ranker, self.queries = index, ranker, queries
        self.sums = [(part, weights_seen(ranker, part, queries)) for part in sums_of(ranker)]

    def scores(self, row: int, docs: np.ndarray) -> np.ndarray:
        size = int(self.queries.offsets[row + 1] - self.queries.offsets[row])
        result, step = np.zeros(len(docs)), max(_VALUES_AT_ONCE // (size + int(self.index.mean_length) + 1), 1)
        for start in range(0, len(docs) if size else 0, step):
            some = docs[start : start + step]
            sums = [np.ascontiguousarray(values).sum(axis=1) for values in self.term_values(row, some)[1]]
            sums[0] += self.offsets(row, some)
            block = block_of(self.index, self.queries, np.full(len(some), row), some)
            result[start : start + step] = call(self.ranker, self.ranker.finish, some.shape, sums, block)
        if not np.isfinite(result).all():
            bad = int(np.argmin(np.isfinite(result)))
            place = f"topic {self.queries.topics[row]!r}, document {self.index.ids[int(docs[bad])].as_py()!r}"
            raise PluginError(f"{culprit(self.ranker)} gave {place} the score {result[bad]}; scores must be finite")
        return result

    def offsets(self, row: int, docs: np.ndarray) -> np.ndarray:
        stats = self.index.stats(docs=docs, query_length=self.queries.lengths[row : row + 1])
        return call(self.ranker, self.ranker.offset, docs.shape, stats)

    def term_values(self, row: int, docs: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the counts of the query's terms in the documents, and each sum's value for each count."""
        entries = slice(self.queries.offsets[row], self.queries.offsets[row + 1])
        terms = self.queries.terms[entries]
        tf = self.index.counts(docs, terms)
        stats = self.index.stats(terms[None], docs[:, None], tf=tf, query_length=self.queries.lengths[[[row]]])
        values = []
        for part, weights in self.sums:
            value = call(self.ranker, part.formula, tf.shape, stats.replace(query_weight=weights[None, entries]))
            values.append(np.where(tf > 0, value, 0.0) if part.no_match == "zero" else value)
        return tf, values
