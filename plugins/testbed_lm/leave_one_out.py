"""Dirichlet smoothing with an estimated prior (Zhai and Lafferty, SIGIR 2002)."""

from __future__ import annotations

import numpy as np

import testbed
from testbed_lm.dirichlet import Dirichlet

_SMALLEST, _LARGEST = 1e-2, 1e6  # the likelihood can rise for ever, as when no document repeats a term
_DOCUMENTS_AT_ONCE = 2048


class LeaveOneOut(testbed.Smoother):
    """`dirichlet` with the μ at which each token is best predicted by the rest of its document."""

    def prepare(self, index: testbed.Index) -> Dirichlet:
        return Dirichlet(mu=index.remember(LeaveOneOut, lambda: best_mu(index)))

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        raise testbed.Error("leave-one-out has no μ until it has seen a collection: use what prepare(index) returns")


def best_mu(index: testbed.Index) -> float:
    """Maximise Σ tf·log((tf − 1 + μ·background) / (length − 1 + μ)), by bisecting its slope."""
    tf, background, times = _repeats(index)
    singles = index.tokens - tf @ times
    lengths, documents = np.unique(index.lengths[index.lengths > 0], return_counts=True)
    low, high = _SMALLEST, _LARGEST
    while high > low * (1 + 1e-12):
        mu = (low * high) ** 0.5
        rise = singles / mu + np.sum(times * tf * background / (tf - 1 + mu * background))
        low, high = (mu, high) if rise > np.sum(documents * lengths / (lengths - 1 + mu)) else (low, mu)
    return high


def _repeats(index: testbed.Index) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each distinct pair of a tf above 1 and its term's background, and how many postings have the pair."""
    frequencies, of_terms = np.unique(index.cf, return_inverse=True)

    def count(first: int) -> tuple[np.ndarray, np.ndarray]:
        _, terms, tf = index.vectors(np.arange(first, min(first + _DOCUMENTS_AT_ONCE, index.documents)))
        return np.unique((of_terms[terms[tf > 1]] << 32) | tf[tf > 1], return_counts=True)

    parts = testbed.in_threads(count, range(0, index.documents, _DOCUMENTS_AT_ONCE))
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    keys, which = np.unique(keys, return_inverse=True)
    return keys & 0xFFFFFFFF, frequencies[keys >> 32] / index.tokens, np.bincount(which, counts)
