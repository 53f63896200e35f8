"""What a test can show besides a difference: equivalence, and the least difference that it finds.

Both follow from a difference's standard error and degrees of freedom. With 49 of those and one test, a true
difference of 2.86 standard errors is found four times in five.
"""

from collections.abc import Sequence

from scipy.special import nctdtrinc, stdtr, stdtrit

from testbed.analysis.inference import holm
from testbed.analysis.result import Contrast
from testbed.analysis.sizes import POWER, unbiased

LEVEL = 0.05


def corrected(family: list[Contrast], margin: float | None = None) -> list[Contrast]:
    """Complete the contrasts of one measure, each with its `p_raw`, `standard_error` and `freedom`, as one family."""
    tested = {at: contrast.p_raw for at, contrast in enumerate(family) if contrast.p_raw is not None}
    for at, p in zip(tested, holm(list(tested.values())), strict=True):
        family[at].p = p
    order = sorted(tested, key=tested.__getitem__)
    for at, level in zip(order, _levels([tested[at] for at in order]), strict=True):
        contrast = family[at]
        if contrast.standard_error and contrast.freedom:
            contrast.level = level
            contrast.detectable = unbiased(contrast.standard_error, contrast.freedom) * _errors_needed(
                contrast.freedom, contrast.level
            )
    raw = {at: own for at in tested if margin and (own := _equivalence(family[at], margin)) is not None}
    for at, p in zip(raw, holm(list(raw.values())), strict=True):
        family[at].p_equivalent_raw, family[at].p_equivalent = raw[at], p
    return family


def _levels(rising: Sequence[float]) -> list[float]:
    """Return the level that each raw p must reach under Holm's correction, with the others as they are."""
    count = len(rising)
    failing = next((rank for rank, p in enumerate(rising) if p * (count - rank) >= LEVEL), count)
    levels, passed = [], count - 1
    for rank in reversed(range(count)):  # Without this test, each later one moves up a rank.
        if rank + 1 < count and rising[rank + 1] * (count - rank) >= LEVEL:
            passed = rank
        levels.append(LEVEL / (count - (failing if failing < rank else passed)))
    return levels[::-1]


def _errors_needed(freedom: float, level: float) -> float:
    """Return the true difference, in standard errors, that a two-sided t-test finds with `POWER`."""
    freedom = min(freedom, 1e5)  # SciPy's search fails far beyond, where t is normal anyway
    return float(nctdtrinc(freedom, 1 - POWER, stdtrit(freedom, 1 - level / 2)))


def _equivalence(contrast: Contrast, margin: float) -> float | None:
    """Return the larger p of two one-sided tests (Schuirmann, 1987). With no spread, it is that of the signs.

    Tuning skews the error, and its factor holds only for both tails together. One tail may then have all of the 5%, so
    p is multiplied by the factor too, up to twice.
    """
    if contrast.difference is None or contrast.standard_error is None or contrast.freedom is None:
        return None
    room = margin - abs(contrast.difference)
    if not contrast.standard_error:
        return 0.5 ** (contrast.freedom + 1) if room > 0 else 1.0
    p = float(stdtr(contrast.freedom, -room / contrast.standard_error))
    return min(1.0, p * min(2.0, contrast.tuning_factor or 1))
