"""Quantiling, after Zhu (NLP&CC 2013). Its schedule is *ours*.

A round that keeps k of n users loses more than ε at some rank only if one of the top m seems ε/2 worse than they are,
or more than k - m users seem ε/2 better. After t pulls each, Hoeffding's and Markov's bounds put that chance at
(m + n / (k - m + 1)) · exp(-tε²/2) or less. The rounds share δ equally, and ε in proportion to the cube root of their
size, which takes the fewest pulls.
"""

import math

from pydantic import Field

from testbed_sensing.top_m.sensors.rounds import Elimination, Round, shrinking


class Quantiling(Elimination):
    """Keep a fixed fraction of each round until m users are left."""

    keep: float | None = Field(
        default=None, gt=0, le=0.9, description="The fraction kept. Without it, √(m / users), which takes two rounds."
    )

    def schedule(self, users: int, m: int, epsilon: float) -> list[Round]:
        fraction = self.keep or math.sqrt(m / users)
        sizes = list(shrinking(users, m, lambda size: math.floor(size * fraction)))
        roots = sum(math.cbrt(size) for size, _ in sizes)
        rounds = []
        for size, keep in sizes:
            e, d = epsilon * math.cbrt(size) / roots, self.delta / len(sizes)
            rounds.append(Round(size, math.ceil(2 / e**2 * math.log((m + size / (keep - m + 1)) / d)), keep))
        return rounds
