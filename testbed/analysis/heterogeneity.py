"""The random-effects summary: what a difference would be on collections like these, and how far they disagree.

The variance among the collections' true differences is DerSimonian and Laird's (1986). The interval is Hartung and
Knapp's (2001), which holds for few collections, and is never let be narrower than the plain one.
"""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc

from testbed.analysis.inference import t_interval, t_test
from testbed.analysis.result import RandomEffects


def random_effects(
    system: str, baseline: str, measure: str, gaps: Mapping[str, tuple[float, float, float]], factor: float = 1.0
) -> RandomEffects | None:
    """Summarise each collection's difference, variance and degrees of freedom. `factor` allows for shared tuning."""
    values, variances, _ = np.array(list(gaps.values()), float).T
    if len(values) < 2 or not np.isfinite(values + variances).all() or variances.max() < 1e-24:
        return None
    # A collection on which the systems never differ would otherwise take all the weight.
    variances = np.maximum(variances, variances[variances >= 1e-24].min())
    freedom, precision = len(values) - 1, 1 / variances
    q = float(precision @ (values - np.average(values, weights=precision)) ** 2)
    between = max(0.0, (q - freedom) / float(precision.sum() - precision @ precision / precision.sum()))
    weights = 1 / (variances + between)
    mean = float(np.average(values, weights=weights))
    spread = max(factor, float(weights @ (values - mean) ** 2) / freedom) / float(weights.sum())
    return RandomEffects(
        system=system,
        baseline=baseline,
        measure=measure,
        difference=mean,
        interval=t_interval(mean, spread, freedom),
        p=t_test(mean, spread, freedom),
        prediction=t_interval(mean, spread + between, freedom - 1) if freedom > 1 else None,
        tau=math.sqrt(between),
        i_squared=max(0.0, 1 - freedom / q) if q else 0.0,
        p_disagreement=float(chdtrc(freedom, q)),
        differences={name: gap[0] for name, gap in gaps.items()},
        intervals={name: t_interval(*gap) for name, gap in gaps.items()},
    )
