"""The vector space model (Salton and Buckley, 1988)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np

import testbed


def _idf(stats: testbed.Stats) -> np.ndarray:
    return np.log((stats.documents + 1) / (stats.df + 1)) + 1


def _in_document(stats: testbed.Stats) -> np.ndarray:
    return (1 + np.log(stats.tf)) * _idf(stats)


def _in_query(stats: testbed.Stats) -> np.ndarray:
    return stats.query_weight * _idf(stats)


def _damped(queries: testbed.Queries) -> np.ndarray:
    """Return 1 + ln weight, or the weight itself where it is under 1."""
    return np.minimum(queries.weights, 1) + np.log(np.maximum(queries.weights, 1))


class Cosine(testbed.SumRanker):
    """The cosine of query and document, with (1 + ln count)·idf for each term; idf = ln((D+1)/(df+1)) + 1."""

    _doc_norms: np.ndarray
    _query_norms: np.ndarray

    def prepare(self, index: testbed.Index, queries: testbed.Queries) -> Self:
        prepared = self.model_copy()
        squares = index.remember(Cosine, lambda: index.per_document(lambda stats: _in_document(stats) ** 2))
        prepared._doc_norms = np.where(squares > 0, np.sqrt(squares), 1)
        squares = queries.totals(_in_query(index.stats(queries.terms, query_weight=_damped(queries))) ** 2)
        prepared._query_norms = np.where(squares > 0, np.sqrt(squares), 1)
        return prepared

    def sums(self) -> Sequence[testbed.Sum]:
        return [testbed.Sum(lambda stats: _in_query(stats) * _in_document(stats), True, "zero", True, _damped)]

    def finish(self, sums: Sequence[np.ndarray], block: testbed.Block) -> np.ndarray:
        return sums[0] / (self._doc_norms[block.docs] * self._query_norms[block.queries])
