"""PosFuse (Lillis, Zhang, Toolan, Collier, Leonard and Dunnion, SIGIR 2010)."""

import numpy as np

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.trained import Trained


class PosFuse(Trained):
    """The sum of each run's chance of a relevant document at that rank."""

    def estimate(self, run: testbed.Run, relevant: np.ndarray) -> np.ndarray:
        return np.bincount(run.ranks - 1, relevant) / np.bincount(run.ranks - 1)

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return self.chances_at(name, run.ranks - 1)
