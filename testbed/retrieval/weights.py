"""Learn the weights of a linear combination of scores from judgments."""

from __future__ import annotations

import numpy as np

from testbed.formats import Run, offsets_of


def learn_weights(
    run: Run, features: np.ndarray, grades: np.ndarray, positive: np.ndarray | bool = False, ridge: float = 0.01
) -> np.ndarray:
    """Minimise the listwise softmax loss (after Cao and others, ICML 2007), each topic counting alike.

    `features` has a row for each feature and a column for each entry of `run`. The weights of those marked `positive`
    stay above 0. `ridge` penalises the weights of the standardised features.
    """
    from scipy.optimize import minimize

    gains = np.maximum(grades, 0)
    totals = np.bincount(run.rows, gains, len(run))
    keep, sizes = totals[run.rows] > 0, run.sizes[totals > 0]
    positive = np.broadcast_to(positive, len(features))
    if not len(sizes):
        return positive.astype(np.float64)
    starts, target = offsets_of(sizes)[:-1], gains[keep] / totals[run.rows[keep]]
    values = features[:, keep]
    values = values - np.repeat(np.add.reduceat(values, starts, axis=1) / sizes, sizes, axis=1)
    spread = np.sqrt(np.mean(values**2, axis=1))
    spread[spread <= 1e-12 * np.abs(features).max(axis=1)] = np.inf  # constant within every topic: no evidence
    values /= spread[:, None]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.einsum("f,fe->e", weights, values)  # not BLAS, whose last bits vary with its threads
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        shares = np.exp(scores)
        sums = np.add.reduceat(shares, starts)
        value = (np.log(sums).sum() - np.sum(target * scores)) / len(sizes) + ridge / 2 * np.sum(weights**2)
        return value, np.einsum("fe,e->f", values, shares / np.repeat(sums, sizes) - target) / len(
            sizes
        ) + ridge * weights

    bounds = [(1e-4 if bounded else None, None) for bounded in positive]
    fit = minimize(loss, positive * 0.5, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12})
    weights = np.where(np.isinf(spread), positive * 1e-4, fit.x / spread)
    return np.array([float(f"{weight:.6g}") for weight in weights])
