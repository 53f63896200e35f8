"""Let the posts correct the clusters: each post picks a cluster by naive Bayes, and each tag follows its posts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

import testbed
from testbed_hashtags.matrices import best_columns, members, renumbered, rows_of, strongest, with_values

_CLUSTERS_OF_A_FEATURE = (4, 24)
_GAINS_IN_A_ROUND = 20_000_000
_SETTLED = 0.01
"""Voting ends when fewer than this share of the posts move."""
_POSTS_AT_ONCE = 20_000
_MOST_SMOOTHING = 0.25


@dataclass(frozen=True)
class Evidence:
    """One kind of feature of the posts."""

    features: csr_array
    """Posts by features."""
    weight: float
    smoothing: float
    """The Dirichlet prior of a cluster's features, in occurrences. More lets larger clusters absorb small ones."""


def vote(tagged: csr_array, clusters: np.ndarray, evidence: Sequence[Evidence], rounds: int) -> np.ndarray:
    """Return each tag's new cluster. `tagged` marks the posts of each tag, and every post has a tag."""
    evidence = [kind for kind in evidence if kind.weight and kind.features.nnz]
    if not evidence or not rounds:
        return clusters
    chosen = best_columns((members(clusters) @ tagged).T.tocsr())[0]
    for _ in range(rounds):
        current = renumbered(chosen)
        chosen = _choose(current, evidence)
        if np.mean(chosen != current) < _SETTLED:
            break
    return renumbered(best_columns((tagged @ members(chosen).T).tocsr())[0])


def _choose(current: np.ndarray, evidence: Sequence[Evidence]) -> np.ndarray:
    """Move each post to its likeliest cluster. Its own is judged without it, so that one of few posts can dissolve."""
    offered = np.clip(_GAINS_IN_A_ROUND // sum(kind.features.nnz for kind in evidence), *_CLUSTERS_OF_A_FEATURE)
    models = [_Model(kind, current, offered) for kind in evidence]
    sizes = np.bincount(current)
    staying = np.log(np.maximum(sizes[current] - 1, 0.5)) + sum(model.own_scores(current) for model in models)

    def choose(start: int) -> np.ndarray:
        part = slice(start, start + _POSTS_AT_ONCE)
        scores = models[0].features[part] @ models[0].gains
        for model in models[1:]:
            scores += model.features[part] @ model.gains
        posts, clusters = rows_of(scores) + start, scores.indices
        scores.data += np.log(sizes)[clusters] - sum(model.lengths[posts] * model.costs[clusters] for model in models)
        scores.data[clusters == current[posts]] = -np.inf
        rivals, values = best_columns(scores)
        return np.where(values > staying[part], rivals, current[part])

    return np.concatenate(list(testbed.in_threads(choose, range(0, len(current), _POSTS_AT_ONCE))))


class _Model:
    """Log odds of a post under a cluster against the whole stream: a gain for each match, less a cost for its length.

    A feature offers gains only for the `offered` clusters that have it most, which bounds the work for a post.
    """

    def __init__(self, evidence: Evidence, current: np.ndarray, offered: int) -> None:
        self.features, self.weight = evidence.features, evidence.weight
        self.smoothing = min(evidence.smoothing, _MOST_SMOOTHING * self.features.nnz)
        self.lengths = np.diff(self.features.indptr).astype(np.float32)
        self.counts = (members(current) @ self.features).T.tocsr()
        self.prior = self.smoothing * self.counts.sum(axis=1) / self.features.nnz
        self.totals = self.counts.sum(axis=0)
        self.costs = self.weight * np.log1p(self.totals / self.smoothing)
        kept = strongest(self.counts, offered)
        self.gains = with_values(kept, self.weight * np.log1p(kept.data / self.prior[rows_of(kept)]))

    def own_scores(self, current: np.ndarray) -> np.ndarray:
        posts, features = rows_of(self.features), self.features.indices
        others = self.counts[features, current[posts]] - 1
        gains = np.bincount(posts, np.log1p(others / self.prior[features]), len(current))
        return self.weight * (gains - self.lengths * np.log1p((self.totals[current] - self.lengths) / self.smoothing))
