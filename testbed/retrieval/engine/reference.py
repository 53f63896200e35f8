"""Score given documents term by term, with no shortcut: for reranking and explaining."""

from collections.abc import Sequence

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.core.runtime import in_threads
from testbed.data.queries import Queries
from testbed.data.run import Run
from testbed.retrieval.engine.contract import Block, Sum, Summed
from testbed.retrieval.engine.formulas import call, culprit, inspect, weights_seen
from testbed.retrieval.index.index import MOST_TERMS_LOOKED_UP, Index

_VALUES_AT_ONCE, _ENTRIES_AT_ONCE = 1 << 17, 1 << 13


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
    """Score every candidate, matching or not. Under an empty query, the candidates keep their scores.

    Short queries with the same number of terms are scored together, and each long one alone.
    """
    scorer = Scorer(index, prepared(ranker, index, queries), queries)
    for part, _ in scorer.sums if len(queries.terms) else ():
        inspect(scorer.ranker, part, index, queries)

    scores, sizes = candidates.scores.copy(), queries.sizes[candidates.rows]

    def fill(entries: np.ndarray) -> None:
        rows = candidates.rows[entries]
        scores[entries] = scorer.scores(int(rows[0]) if rows[0] == rows[-1] else rows, candidates.docs[entries])

    groups = np.where(sizes <= MOST_TERMS_LOOKED_UP, sizes, MOST_TERMS_LOOKED_UP + 1 + candidates.rows)
    order = np.flatnonzero(sizes)[np.argsort(groups[sizes > 0], kind="stable")]
    cuts = np.flatnonzero((np.diff(groups[order]) > 0) | (np.arange(1, len(order)) % _ENTRIES_AT_ONCE == 0)) + 1
    list(in_threads(fill, np.split(order, cuts) if len(order) else []))
    return candidates.rescored(scores)


class Scorer:
    """A prepared ranker with its queries. `row` is one query, or one for each document, all with as many terms."""

    def __init__(self, index: Index, ranker: Summed, queries: Queries) -> None:
        self.index, self.ranker, self.queries = index, ranker, queries
        self.sums = [(part, weights_seen(ranker, part, queries)) for part in sums_of(ranker)]

    def scores(self, row: int | np.ndarray, docs: np.ndarray) -> np.ndarray:
        size, rows = self._entries(row).shape[1], np.broadcast_to(row, docs.shape)
        read = size + int(self.index.mean_length) * (size > MOST_TERMS_LOOKED_UP)
        result, step = np.zeros(len(docs)), max(_VALUES_AT_ONCE // (read + 1), 1)
        for start in range(0, len(docs) if size else 0, step):
            part = slice(start, start + step)
            some, asked = docs[part], rows[part] if np.ndim(row) else row
            sums = [np.ascontiguousarray(values).sum(axis=1) for values in self.term_values(asked, some)[1]]
            sums[0] += self.offsets(asked, some)
            block = block_of(self.index, self.queries, rows[part], some)
            result[part] = call(self.ranker, self.ranker.finish, some.shape, sums, block)
        if not np.isfinite(result).all():
            bad = int(np.argmin(np.isfinite(result)))
            place = f"topic {self.queries.topics[rows[bad]]!r}, document {self.index.ids[int(docs[bad])].as_py()!r}"
            raise PluginError(f"{culprit(self.ranker)} gave {place} the score {result[bad]}; scores must be finite")
        return result

    def offsets(self, row: int | np.ndarray, docs: np.ndarray) -> np.ndarray:
        stats = self.index.stats(docs=docs, query_length=self.queries.lengths[np.ravel(row)])
        return call(self.ranker, self.ranker.offset, docs.shape, stats)

    def term_values(self, row: int | np.ndarray, docs: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the counts of the query's terms in the documents, and each sum's value for each count."""
        entries, lengths = self._entries(row), self.queries.lengths[np.ravel(row), None]
        terms = self.queries.terms[entries]
        tf = self.index.counts(docs, terms if np.ndim(row) else terms[0])
        stats = self.index.stats(terms, docs[:, None], tf=tf, query_length=lengths)
        values = []
        for part, weights in self.sums:
            value = call(self.ranker, part.formula, tf.shape, stats.replace(query_weight=weights[entries]))
            values.append(np.where(tf > 0, value, 0.0) if part.no_match == "zero" else value)
        return tf, values

    def _entries(self, row: int | np.ndarray) -> np.ndarray:
        rows, offsets = np.ravel(row), self.queries.offsets
        return offsets[rows, None] + np.arange(offsets[rows[0] + 1] - offsets[rows[0]])
