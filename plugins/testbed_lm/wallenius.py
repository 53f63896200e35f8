"""The non-central model of Tsagkias, de Rijke and Weerkamp (SIGIR 2011), on Wallenius' distribution (1963).

The weights are ours.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from pydantic import Field

import testbed
from testbed_lm.hypergeometric import Urns
from testbed_lm.urns import log_rising, require_counts

_NEGLIGIBLE = 40.0  # nats below the integrand's peak
_VALUES_AT_ONCE = 1 << 18


class Wallenius(Urns):
    """`hypergeometric`, with balls of rare terms that are more likely to be drawn. It reranks."""

    bias: float = Field(
        default=1.0,
        ge=0,
        le=4,
        description="A term's weight is its idf, over the mean of the query's terms, to this power. 0 is central.",
    )
    first_stage: testbed.Ranker = testbed.named("multinomial", "Finds the candidates, unless the system has `rerank`.")
    pool: int = Field(default=1000, ge=1, description="How many candidates it finds, or `depth` if that is more.")

    def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
        require_counts(self, queries)
        run = request.candidates
        if run is None:
            run = request.search(queries, max(depth, self.pool), self.first_stage)

        def score(row: int) -> np.ndarray:
            query, entries = queries.part(row, row + 1), slice(*run.offsets[row : row + 2])
            if not len(query.terms) or not len(run.docs[entries]):
                return run.scores[entries]
            return self._log_odds(request.index, query, run.docs[entries])

        scores = testbed.progress(testbed.in_threads(score, range(len(queries))), "Reranking", len(queries))
        return run.rescored(np.concatenate([np.zeros(0), *scores]))

    def _log_odds(self, index: testbed.Index, query: testbed.Queries, docs: np.ndarray) -> np.ndarray:
        idf = np.log((index.documents + 1) / (index.df[query.terms] + 0.5))
        weights, draws = (idf / idf.mean()) ** self.bias, query.weights
        ways, extra = _in_pieces(docs, len(draws), lambda some: self._of_documents(index, query, weights, some))
        left = self.all_balls(index.stats(docs=docs)) + extra

        pooled = self.scale * index.cf[query.terms]
        pooled_left = self.scale * index.tokens + np.sum((weights - 1) * pooled, keepdims=True)
        pooled_log = log_rising(pooled + 1, draws).sum() + log_integral(weights, draws, pooled_left)
        return ways + log_integral(weights, draws, left) - pooled_log

    def _of_documents(
        self, index: testbed.Index, query: testbed.Queries, weights: np.ndarray, docs: np.ndarray
    ) -> np.ndarray:
        """Return each document's log count of ordered draws, and what the weights add to the balls that are left."""
        tf = index.counts(docs, query.terms)
        rows, entries = np.nonzero(tf)
        absent = self.balls(index.stats(query.terms, tf=0))
        present = self.balls(index.stats(query.terms[entries], tf=tf[rows, entries]))
        ways = log_rising(absent + 1, query.weights)
        gains = log_rising(present + 1, query.weights[entries]) - ways[entries]
        heavier = (weights[entries] - 1) * (present - absent[entries])
        return np.array([
            ways.sum() + np.bincount(rows, gains, len(docs)),
            np.sum((weights - 1) * absent) + np.bincount(rows, heavier, len(docs)),
        ])  # fmt: skip


def log_integral(weights: np.ndarray, draws: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Return log ∫₀¹ ∏(1 − x^(weight/D))^draws dx for each D in `left`, the weight that stays in an urn.

    With x = exp(−D·t) this is D·∫ exp(−D·t)·∏(1 − exp(−weight·t))^draws dt, whose product all the urns share. Over
    log t the integrand is one smooth peak, on which the trapezoid rule reaches full precision in a few dozen steps.
    """
    weights, which = np.unique(weights, return_inverse=True)
    draws = np.bincount(which, draws)
    log_t, step = _nodes(draws.sum() + 1, left.min(), left.max() + np.sum(weights * draws) / 2)

    def log_product(t: np.ndarray) -> np.ndarray:
        return np.sum(draws * np.log(-np.expm1(-t[:, None] * weights)), axis=1)

    t = np.exp(log_t)
    shared = log_t + _in_pieces(t, len(weights), log_product)

    def log_sum(some: np.ndarray) -> np.ndarray:
        logs = shared - some[:, None] * t
        peaks = logs.max(axis=1)
        return peaks + np.log(np.exp(np.maximum(logs - peaks[:, None], -2 * _NEGLIGIBLE)).sum(axis=1))

    return np.log(left * step) + _in_pieces(left, len(t), log_sum)


def _nodes(shape: float, slowest: float, fastest: float) -> tuple[np.ndarray, float]:
    """Return values of log t, and their step. Each side of a peak falls at least as a gamma density of that rate."""
    step, reach = 0.5 / np.sqrt(shape + 4), np.sqrt(2 * _NEGLIGIBLE / shape)
    low, high = np.log(shape / fastest) - reach - _NEGLIGIBLE / shape, np.log(shape / slowest) + reach
    return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1), step


def _in_pieces(items: np.ndarray, width: int, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply a function that makes `width` values of each item on its way, to a few items at a time."""
    step = max(_VALUES_AT_ONCE // width, 1)
    return np.hstack([function(items[start : start + step]) for start in range(0, len(items), step)])
