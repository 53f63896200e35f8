"""Enhanced Halving (Zhu, NLP&CC 2013)."""

import math

from testbed_sensing.top_m.sensors.rounds import Elimination, Round, half, shrinking, tightening


class EnhancedHalving(Elimination):
    """Keep the better half of each round, and just m once 5m or fewer are left."""

    def schedule(self, users: int, m: int, epsilon: float) -> list[Round]:
        sizes = shrinking(users, m, lambda size: half(size) if size > 5 * m else m)
        steps = zip(sizes, tightening(epsilon, self.delta), strict=False)
        return [Round(size, math.ceil((2 / e) ** 2 * math.log(5 * m / d)), keep) for (size, keep), (e, d) in steps]
