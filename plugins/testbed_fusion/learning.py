"""Learn a weight for each run: a softmax fit, then coordinate ascent on the measure (Metzler and Croft, 2007)."""

from collections.abc import Callable

import numpy as np

import testbed
from testbed_fusion.pool import Pool

_STEPS = (0.5, 0.25)


def softmax_weights(pool: Pool, votes: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """Return weights above 0 whose mean is 1."""
    weights = testbed.learn_weights(pool.members, votes, grades, positive=True)
    return weights / weights.mean()


def ascend(weights: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Move one weight at a time, for as long as that raises the mean of the topics' scores."""
    best = score(weights).mean()
    for step in _STEPS:
        for run in np.argsort(-weights, kind="stable"):
            for direction in (step, -step):
                start = best
                for _ in range(4):
                    tried = weights.copy()
                    tried[run] = max(weights[run] + direction, 0)
                    if tried[run] == weights[run] or not tried.any() or (value := score(tried).mean()) <= best:
                        break
                    weights, best = tried, value
                if best > start:
                    break
    return np.round(weights / weights.mean(), 4)
