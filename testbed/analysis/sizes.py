"""How many units a difference needs. A report asks this of a stored result, so it loads no SciPy."""

import math
from statistics import NormalDist

from testbed.analysis.result import Contrast

POWER = 0.8


def units_needed(contrast: Contrast, units: int, difference: float) -> int | None:
    """Return how many units, like the `units` that a contrast has, would find a true difference four times in five."""
    error, freedom, level = contrast.standard_error, contrast.freedom, contrast.level
    if not (error and freedom and level and abs(difference) > 1e-9 * error):
        return None
    critical, per_group = NormalDist().inv_cdf(1 - level / 2), units / (freedom + 1)
    normal = units * ((critical + NormalDist().inv_cdf(POWER)) * unbiased(error, freedom) / difference) ** 2
    return math.ceil(normal + per_group * critical**2 / 2)  # Guenther's term (1981) makes up for t being wider


def unbiased(error: float, freedom: float) -> float:
    """Return a standard error that is right on average. An estimate falls short, by 8% at 3 degrees of freedom."""
    return error * math.sqrt(freedom / 2) * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
