"""The back-off KL divergence of two bags of terms (Bigi, ECIR 2003)."""

import math
from collections.abc import Mapping

import testbed

BACKOFF = 0.001
"""An unseen term's probability, over the smallest of any seen term in either text."""

Bag = Mapping[str, float]


def divergence(first: Bag, second: Bag, *, one_sided: bool = False) -> float:
    """Return Σ (P − Q)·log(P/Q) over the terms of both bags or, `one_sided`, of the first, which is then unsmoothed."""
    if not first or not second:
        raise testbed.Error("an empty text has no divergence")
    terms = first.keys() if one_sided else first.keys() | second.keys()
    unseen = BACKOFF * min(min(bag.values()) / sum(bag.values()) for bag in (first, second))

    def model(bag: Bag) -> list[float]:
        scale = (1 - unseen * len(terms - bag.keys())) / sum(bag.values())
        return [scale * bag[term] if term in bag else unseen for term in terms]

    return math.fsum((p - q) * math.log(p / q) for p, q in zip(model(first), model(second), strict=True))
