"""Round-robin fusion (Voorhees, Gupta and Johnson-Laird, TREC-3, 1995)."""

import numpy as np

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Comparing


class RoundRobin(Comparing):
    """The first of each run in turn, then the second, without repeats. Twice the weight gives twice the turns."""

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return 1 / run.ranks

    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        order = 1 - 1e-9 * np.arange(len(votes))[:, None]  # within a round, the runs go as they were named
        return np.fmax.reduce(votes * weights * order)
