"""Uniform sampling, the baseline."""

import math

from testbed_sensing.top_m.sensors.rounds import Elimination, Round


class Uniform(Elimination):
    """Watch everybody equally often, and take the m highest means."""

    def schedule(self, users: int, m: int, epsilon: float) -> list[Round]:
        # By Hoeffding's bound, nobody then seems ε/2 better than they are, and none of the top m seems ε/2 worse.
        return [Round(users, math.ceil(2 / epsilon**2 * math.log((users + m) / self.delta)), m)]
