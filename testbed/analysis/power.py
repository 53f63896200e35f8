"""What a test can show besides a difference: equivalence, the least difference that it finds, and the units it needs.

All three follow from a difference's standard error and degrees of freedom. With 49 of those and one test, a true
difference of 2.86 standard errors is found four times in five.
"""

import bisect
import math
from collections.abc import Sequence

from scipy.special import nctdtrinc, poch, stdtr, stdtrit

from testbed.analysis.inference import holm
from testbed.analysis.result import Contrast

LEVEL, POWER, MOST_UNITS = 0.05, 0.8, 10**9


def corrected(family: list[Contrast], margin: float | None = None) -> list[Contrast]:
    """Complete the contrasts of one measure, each with its `p_raw`, `standard_error` and `freedom`, as one family."""
    tested = {at: contrast.p_raw for at, contrast in enumerate(family) if contrast.p_raw is not None}
    for at, p in zip(tested, holm(list(tested.values())), strict=True):
        family[at].p = p
    order = sorted(tested, key=tested.__getitem__)
    for at in tested:
        contrast = family[at]
        if contrast.standard_error and contrast.freedom:
            contrast.level = _level([tested[other] for other in order if other != at])
            contrast.detectable = _unbiased(contrast.standard_error, contrast.freedom) * _errors_needed(
                contrast.freedom, contrast.level
            )
    raw = {at: own for at in tested if margin and (own := _equivalence(family[at], margin)) is not None}
    for at, p in zip(raw, holm(list(raw.values())), strict=True):
        family[at].p_equivalent_raw, family[at].p_equivalent = raw[at], p
    return family


def units_needed(contrast: Contrast, units: int, difference: float) -> int | None:
    """Return how many units, like the `units` that a contrast has, would find a true difference four times in five."""
    error, freedom, level = contrast.standard_error, contrast.freedom, contrast.level
    if not (error and freedom and level and difference):
        return None

    def enough(size: int) -> bool:
        then = (freedom + 1) * size / units - 1
        return then >= 1 and _unbiased(error, freedom) * math.sqrt(units / size) * _errors_needed(then, level) <= abs(
            difference
        )

    size = bisect.bisect_left(range(MOST_UNITS), True, key=enough)
    return size if size < MOST_UNITS else None


def _level(others: Sequence[float]) -> float:
    """Return the level that a raw p must reach under Holm's correction, given the other tests' in rising order."""
    count = len(others) + 1
    passed = next((rank for rank, p in enumerate(others) if p * (count - rank) >= LEVEL), len(others))
    return LEVEL / (count - passed)


def _unbiased(error: float, freedom: float) -> float:
    """Return a standard error that is right on average. An estimate falls short, by 8% at 3 degrees of freedom."""
    return error * math.sqrt(freedom / 2) / float(poch(freedom / 2, 0.5))


def _errors_needed(freedom: float, level: float) -> float:
    """Return the true difference, in standard errors, that a two-sided t-test finds with `POWER`."""
    freedom = min(freedom, 1e5)  # SciPy's search fails far beyond, where t is normal anyway
    return float(nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - level / 2)))


def _equivalence(contrast: Contrast, margin: float) -> float | None:
    """Return the larger p of two one-sided tests (Schuirmann, 1987). With no spread, it is that of the signs."""
    if contrast.difference is None or contrast.standard_error is None or contrast.freedom is None:
        return None
    room = margin - abs(contrast.difference)
    if not contrast.standard_error:
        return 0.5 ** (contrast.freedom + 1) if room > 0 else 1.0
    return float(stdtr(contrast.freedom, -room / contrast.standard_error))
