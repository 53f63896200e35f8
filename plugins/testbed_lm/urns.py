"""What the urn models share."""

import numpy as np
from scipy.special import gammaln

import testbed

_LARGE = 1000.0


def log_rising(start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return lnΓ(start + steps) − lnΓ(start): for whole steps, the log of start·(start + 1)···(start + steps − 1).

    From a large start that difference would lose its digits, so there it comes from Stirling's series.
    """
    large = np.greater_equal(start, _LARGE)
    if large.all():
        return _stirling(start, steps)
    values = gammaln(start + steps) - gammaln(start)
    if large.any():
        start, steps, large = np.broadcast_arrays(start, steps, large)
        values[large] = _stirling(start[large], steps[large])
    return values


def _stirling(start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    end = start + steps
    return (end - 0.5) * np.log1p(steps / start) + steps * (np.log(start) - 1) + (_tail(end) - _tail(start))


def _tail(x: np.ndarray) -> np.ndarray:
    return (1 / 12 - 1 / 360 / (x * x)) / x


def require_counts(ranker: testbed.Ranker, queries: testbed.Queries) -> None:
    """Refuse negative query weights, which stand for no number of draws."""
    if len(negative := np.flatnonzero(queries.weights < 0)):
        topic = queries.topics[queries.rows[negative[0]]]
        raise testbed.Error(f"the {ranker} takes query weights as counts, but topic {topic!r} has a negative one")
