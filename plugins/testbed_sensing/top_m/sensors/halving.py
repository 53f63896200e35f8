"""Halving (Kalyanakrishnan and Stone, ICML 2010)."""

import math

from testbed_sensing.top_m.sensors.rounds import Elimination, Round, half, shrinking, tightening


class Halving(Elimination):
    """Keep the better half of each round until m users are left."""

    def schedule(self, users: int, m: int, epsilon: float) -> list[Round]:
        steps = zip(shrinking(users, m, half), tightening(epsilon, self.delta), strict=False)
        return [Round(size, math.ceil(2 / e**2 * math.log(3 * m / d)), keep) for (size, keep), (e, d) in steps]
