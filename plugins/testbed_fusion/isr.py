"""Inverse square rank fusion (Mourão, Martins and Magalhães, 2014)."""

import numpy as np

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Voting


class ISR(Voting):
    """The sum of 1 / rank², times the number of runs that have the document."""

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return run.ranks**-2.0

    def multiplier(self, pool: Pool) -> np.ndarray:
        return pool.voters
