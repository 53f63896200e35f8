"""Intervals and p-values from an estimate, its variance and its degrees of freedom, which `sample` provides.

An interval always holds its estimate. Holm's correction multiplies the smallest of n p-values by n, the next by n - 1
and so on, and keeps their order: 0.01, 0.04, 0.03 become 0.03, 0.06, 0.06.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from testbed.analysis.sample import Sample
from testbed.core.errors import Error


def t_interval(value: float, variance: float, freedom: float, level: float = 0.95) -> tuple[float, float] | None:
    """Return Student's interval, or None if the value or its variance is unknown."""
    half = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    return (value - half, value + half) if math.isfinite(value + half) else None


def t_test(value: float, variance: float, freedom: float) -> float:
    """Return the two-sided p-value of a value against zero."""
    return float(2 * stdtr(freedom, -abs(value) / math.sqrt(variance)))


def wilson_interval(share: float, variance: float, sample: Sample, level: float = 0.95) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent units as would give this variance (Korn and Graubard, 1998)."""
    z = float(ndtri((1 + level) / 2))
    size: float = sample.size
    if 0 < share < 1:
        size /= max(1, variance * (sample.size - 1) / (share * (1 - share)))
        size *= (stdtrit(sample.size - 1, (1 + level) / 2) / stdtrit(sample.freedom, (1 + level) / 2)) ** 2
    else:  # Nothing shows how alike the units of a group are, so take them to be copies.
        size = sample.size**2 / float(sample.sizes @ sample.sizes)
    middle = (share + z * z / (2 * size)) / (1 + z * z / size)
    half = z * math.sqrt(share * (1 - share) / size + (z / (2 * size)) ** 2) / (1 + z * z / size)
    return max(0.0, min(share, float(middle - half))), min(1.0, max(share, float(middle + half)))


def mean_interval(values: Any, groups: Any = None, level: float = 0.95) -> tuple[float, float] | None:
    """Return the t interval of a mean, by group if each value has a label. One value or one group gives None."""
    numbers, sample = _labelled(values, groups)
    if sample.count < 2:
        return None
    return t_interval(float(numbers.mean()), sample.mean_variance(numbers), sample.freedom, level)


def share_interval(flags: Any, groups: Any = None, level: float = 0.95) -> tuple[float, float] | None:
    """Return Wilson's interval of the share of true flags, by group. One flag or one group gives None."""
    numbers, sample = _labelled(np.asarray(flags, bool), groups)
    if sample.count < 2:
        return None
    return wilson_interval(float(numbers.mean()), sample.mean_variance(numbers), sample, level)


def _labelled(values: Any, groups: Any) -> tuple[np.ndarray, Sample]:
    numbers = np.asarray(values, float)
    codes = np.arange(len(numbers)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    if len(codes) != len(numbers):
        raise Error(f"there are {len(numbers)} values but {len(codes)} group labels")
    return numbers, Sample(codes)


def holm(p_values: Sequence[float]) -> list[float]:
    """Return p-values corrected for their number by Holm's step-down method (1979), in the order given."""
    corrected, floor = [0.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = floor = max(floor, min(1.0, p_values[at] * (len(p_values) - rank)))
    return corrected
