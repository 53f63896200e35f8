"""Median Elimination (Even-Dar, Mannor and Mansour, JMLR 2006)."""

import math

from testbed_sensing.top_m.sensors.rounds import Elimination, Round, half, shrinking, tightening


class MedianElimination(Elimination):
    """Drop the users below each round's median. The original finds one user; for m, each gets δ/m."""

    def schedule(self, users: int, m: int, epsilon: float) -> list[Round]:
        steps = zip(shrinking(users, m, half), tightening(epsilon, self.delta / m), strict=False)
        return [Round(size, math.ceil((2 / e) ** 2 * math.log(3 / d)), keep) for (size, keep), (e, d) in steps]
