"""From fits to a map with uncertainty bands."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from testbed_sensing.intensity.bins import Bins, Map
from testbed_sensing.intensity.fit import Fit

_LOG_RANGE = 30.0


def as_map(bins: Bins, fits: Sequence[Fit], chances: np.ndarray, level: float, weight: float = 1.0) -> Map:
    """Return the mean of the fits' maps, with the central band that holds `level` of their mixed posterior."""
    deviations = [np.sqrt(fit.variance(weight)) for fit in fits]

    def below(rates: np.ndarray) -> np.ndarray:
        each = [ndtr((fit.likelihood.theta(rates) - fit.theta) / sd) for fit, sd in zip(fits, deviations, strict=True)]
        return np.average(each, axis=0, weights=chances)

    def quantile(share: float) -> np.ndarray:
        logs = np.zeros(fits[0].theta.shape)
        for halving in range(1, 24):
            logs += np.where(below(np.exp(logs)) < share, 1, -1) * _LOG_RANGE / 2**halving
        return np.exp(logs)

    rates = np.average([fit.likelihood.rates(fit.theta)[0] for fit in fits], axis=0, weights=chances)
    low, high = np.minimum(quantile((1 - level) / 2), rates), np.maximum(quantile((1 + level) / 2), rates)
    return Map(*(bins.intensity(fits[0].likelihood.level * each) for each in (rates, low, high)))
