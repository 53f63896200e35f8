"""A prior for the posting probability, as weights on a grid, learned by smoothed EM (Silverman et al., JRSS B 1990)."""

from __future__ import annotations

import math

import numpy as np

_SMOOTHING = np.array([0.1, 0.8, 0.1])
_FINEST_SLOTS = 40_000  # keeps the grid under 450 points


def grid_for(slots: int) -> np.ndarray:
    """Return probabilities that are logarithmic near 0, and above that as close as so many slots can tell apart."""
    fine = np.geomspace(0.02 / slots, 1 - 0.2 / slots, 20_000)
    steps = 2 * np.log(fine) + 1.2 * math.sqrt(min(slots, _FINEST_SLOTS)) * np.arcsin(np.sqrt(fine))
    return np.interp(np.linspace(steps[0], steps[-1], int(steps[-1] - steps[0]) + 2), steps, fine)


def likelihoods(grid: np.ndarray, pulls: np.ndarray, posts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row of likelihoods, scaled to peak at 1, for each distinct pair of counts, and each user's row."""
    quarters = np.rint(4 * pulls).astype(np.int64) << 32 | np.rint(4 * posts).astype(np.int64)
    pairs, rows = np.unique(quarters, return_inverse=True)
    counts = np.stack([pairs >> 32, pairs & 0xFFFFFFFF], axis=1) / 4
    logs = counts @ np.stack([np.log1p(-grid), np.log(grid / (1 - grid))])
    logs -= logs.max(axis=1, keepdims=True)
    return np.exp(np.maximum(logs, -300, out=logs), out=logs), rows  # the floor avoids slow subnormal numbers


def refit(weights: np.ndarray, likelihood: np.ndarray, users: np.ndarray, steps: int) -> np.ndarray:
    """Return the weights after some steps of EM, where `users` counts those who have each row of `likelihood`."""
    shares = users / users.sum()
    for _ in range(steps):
        weights = weights * (shares / (likelihood @ weights) @ likelihood)
        weights = np.convolve(np.concatenate([weights[:1], weights, weights[-1:]]), _SMOOTHING, "valid") + 1e-15
    return weights


def expected(values: np.ndarray, weights: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """Return, for each row of `likelihood`, the posterior mean of values on the grid: one set, or a row of sets."""
    return (values * weights) @ likelihood.T / (likelihood @ weights)
