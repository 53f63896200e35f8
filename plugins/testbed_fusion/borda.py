"""The Borda count (Aslam and Montague, SIGIR 2001)."""

import numpy as np

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Voting


class Borda(Voting):
    """Of a topic's n pooled documents, a run gives its first n points, its second n − 1, and those it lacks none."""

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return pool.members.sizes[run.rows] + 1.0 - run.ranks
