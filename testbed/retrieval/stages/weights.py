"""Learn the weights of a linear combination of scores from judgments."""

import numpy as np

from testbed.core.runtime import in_threads
from testbed.data.arrays import offsets_of
from testbed.data.run import Run

_VALUES_IN_A_JOB = 1 << 23


def learn_weights(
    run: Run,
    features: np.ndarray,
    grades: np.ndarray,
    positive: np.ndarray | bool = False,
    ridge: float = 0.05,
    counts: np.ndarray | None = None,
) -> np.ndarray:
    """Return a weight for each feature, so that `weights @ features` ranks the entries with high `grades` first.

    It minimises a listwise softmax loss (after Cao and others, ICML 2007), each topic counting alike. Relevant entries
    do not compete with each other: each stands alone against its share of the topic's other entries, and counts by its
    grade.

    `features` has a row for each feature and a column for each entry of `run`. The weights of those marked `positive`
    stay above 0. `ridge` penalises the weights of the standardised features. If `run` is a sample, `counts` says how
    many entries each one stands for.
    """
    from scipy.optimize import minimize
    from scipy.special import expit
    from threadpoolctl import threadpool_limits

    if features.shape[1:] != run.docs.shape:
        raise ValueError(f"features needs a column for each of {len(run.docs)} entries, not the shape {features.shape}")
    found = np.bincount(run.rows[grades > 0], minlength=len(run))
    instructive = (found > 0) & (found < run.sizes)
    keep, sizes, found = instructive[run.rows], run.sizes[instructive], found[instructive]
    positive = np.broadcast_to(positive, len(features))
    if not len(sizes):
        return positive.astype(np.float64)
    starts, relevant = offsets_of(sizes)[:-1], np.flatnonzero(grades[keep] > 0)
    rows, gains = np.repeat(np.arange(len(sizes)), found), grades[keep][relevant]
    shares = gains / np.bincount(rows, gains)[rows] / len(sizes)
    values, spread = _standardised(features.compress(keep, axis=1), starts, sizes)
    as_rival = np.zeros(values.shape[1]) if counts is None else np.log(counts[keep])
    as_rival[relevant] = -np.inf
    step = values.shape[1] // (1 << (values.size // _VALUES_IN_A_JOB).bit_length()) + 1
    parts = [slice(at, at + step) for at in range(0, values.shape[1], step)]  # BLAS's last bits vary with the machine

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.concatenate(list(in_threads(lambda some: np.einsum("f,fe->e", weights, values[:, some]), parts)))
        rivals = scores + as_rival
        highest = np.maximum.reduceat(rivals, starts)
        rivals = np.exp(rivals - np.repeat(highest, sizes))
        sums = np.add.reduceat(rivals, starts)
        deficits = (highest + np.log(sums / found))[rows] - scores[relevant]
        pulls = shares * expit(deficits)
        slopes = rivals * np.repeat(np.bincount(rows, pulls) / sums, sizes)
        slopes[relevant] = -pulls
        value = np.sum(shares * np.logaddexp(0, deficits)) + ridge / 2 * np.sum(weights**2)
        gradients = in_threads(lambda some: np.einsum("fe,e->f", values[:, some], slopes[some]), parts)
        return value, np.sum(list(gradients), axis=0) + ridge * weights

    bounds = [(1e-4 if bounded else None, None) for bounded in positive]
    with threadpool_limits(1, "blas"):  # whose idle threads would spin on the cores that the loss needs
        options = {"ftol": 1e-12, "maxcor": 30}
        fit = minimize(loss, positive * 0.5, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    weights = np.where(np.isinf(spread), positive * 1e-4, fit.x / spread)
    return np.array([float(f"{weight:.6g}") for weight in weights])


def _standardised(features: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre each feature within each topic, and divide it by its spread, which is returned too."""
    values = features - np.repeat(np.add.reduceat(features, starts, axis=1) / sizes, sizes, axis=1)
    spread = np.sqrt(np.mean(values**2, axis=1))
    spread[spread <= 1e-12 * np.abs(features).max(axis=1)] = np.inf  # constant within every topic: no evidence
    return values / spread[:, None], spread
