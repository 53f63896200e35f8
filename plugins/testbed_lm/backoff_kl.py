"""Ranking by back-off KL divergence (Bigi, ECIR 2003; Barrón-Cedeño, Rosso and Benedí, CICLing 2009).

`divergence` states it plainly. Here it is rearranged, so that all that depends on both texts is a few sums over the
terms that they share.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

import testbed
from testbed_lm.divergence import BACKOFF
from testbed_lm.urns import require_counts

_LAST = -10_000.0  # for an empty candidate: no divergence of floats exceeds 1,500
_MOST_LOG_Q, _MOST_LOG_TF = 710, 22  # of any float, and of any 32-bit count


class _Texts(NamedTuple):
    """What is known of each document, or of each query, on its own. `n` is a term's count there."""

    length: np.ndarray
    distinct: np.ndarray
    weighted_logs: np.ndarray
    """Σ n·log n."""
    logs: np.ndarray
    """Σ log n."""
    unseen: np.ndarray
    """The probability of an unseen term, unless the other text makes it smaller."""

    def take(self, positions: np.ndarray) -> _Texts:
        return _Texts(*(values[positions] for values in self))


class BackoffKL(testbed.SumRanker):
    """Minus the symmetric divergence of query and document, in which a text's unseen terms get a tiny probability."""

    _docs: _Texts
    _queries: _Texts
    _room: float

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        require_counts(self, queries)
        prepared = self.model_copy()
        prepared._docs = index.remember(BackoffKL, lambda: _of_documents(index))
        prepared._queries = _of_queries(queries)
        prepared._room = 4 * max(index.distinct.max(), 1)  # keeps the fractions of `sums` under a quarter
        return prepared

    def sums(self) -> Sequence[testbed.Sum]:
        """Seven totals over the shared terms, where q is the query's count, in five passes over the postings.

        Σ 1 and Σ tf are whole numbers, so their fractions can carry Σ log q and Σ log tf. Those lose some digits on the
        way, but are then multiplied by the tiny probability of an unseen term.
        """
        one, same, log, room = np.ones_like, np.asarray, np.log, self._room
        return [
            _total("Shared", lambda q: 1 + log(q) / (_MOST_LOG_Q * room), one),
            _total("tf if shared", one, lambda tf: tf + log(tf) / (_MOST_LOG_TF * room)),
            _total("q if shared", same, one),
            _total("q·ln tf", same, log),
            _total("tf·ln q", log, same),
        ]

    def finish(self, sums: Sequence[np.ndarray], block: testbed.Block) -> np.ndarray:
        shared, in_doc, (in_query, query_by_doc, doc_by_query) = np.rint(sums[0]), np.rint(sums[1]), sums[2:]
        shared_logs = (sums[0] - shared) * (_MOST_LOG_Q * self._room) + (sums[1] - in_doc) * (_MOST_LOG_TF * self._room)
        query, doc = self._queries.take(block.queries), self._docs.take(block.docs)
        unseen = np.minimum(query.unseen, doc.unseen)
        query_only, doc_only = query.distinct - shared, doc.distinct - shared
        # A seen term has the probability unit·n, and log(unit·n / unseen) = lift + log n.
        query_unit, doc_unit = (1 - unseen * doc_only) / query.length, (1 - unseen * query_only) / doc.length
        query_lift, doc_lift = np.log(query_unit / unseen), np.log(doc_unit / unseen)
        score = query_lift * (doc_unit * in_doc + unseen * query_only - query_unit * query.length)
        score += doc_lift * (query_unit * in_query + unseen * doc_only - doc_unit * doc.length)
        score += query_unit * (query_by_doc - query.weighted_logs) + doc_unit * (doc_by_query - doc.weighted_logs)
        score += unseen * (query.logs + doc.logs - shared_logs)
        return score if doc.distinct.all() else np.where(doc.distinct > 0, score, _LAST)


def _total(
    label: str, of_query: Callable[[np.ndarray], np.ndarray], of_tf: Callable[[np.ndarray], np.ndarray]
) -> testbed.Sum:
    def formula(stats: testbed.Stats) -> np.ndarray:
        return np.where(stats.tf > 0, stats.query_weight * of_tf(stats.tf), 0)

    return testbed.Sum(formula, True, "zero", True, weights=lambda queries: of_query(_counts(queries)), label=label)


def _counts(queries: testbed.Queries) -> np.ndarray:
    """Scale each query so that its smallest weight is 2. That changes no probability, and keeps the logs positive."""
    smallest = np.full(len(queries), np.inf)
    np.minimum.at(smallest, queries.rows, queries.weights)
    return 2 * queries.weights / smallest[queries.rows]


def _of_queries(queries: testbed.Queries) -> _Texts:
    counts = _counts(queries)
    length, logs = np.maximum(queries.totals(counts), 1), np.log(counts)
    sizes = queries.sizes.astype(np.float64)
    return _Texts(length, sizes, queries.totals(counts * logs), queries.totals(logs), BACKOFF * 2 / length)


def _of_documents(index: testbed.Index) -> _Texts:
    length, smallest = np.maximum(index.lengths, 1), index.per_document(lambda stats: stats.tf, np.minimum)
    weighted_logs = index.per_document(lambda stats: stats.tf * np.log(stats.tf))
    logs = index.per_document(lambda stats: np.log(stats.tf))
    return _Texts(length, index.distinct, weighted_logs, logs, BACKOFF * smallest / length)
