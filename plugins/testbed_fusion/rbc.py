"""Rank-biased centroids (Bailey, Moffat, Scholer and Thomas, SIGIR 2017)."""

import numpy as np
from pydantic import Field

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Voting


class RBC(Voting):
    """The sum of (1 − φ)·φ^(rank − 1): the attention that a reader who goes on with chance φ gives to each rank."""

    phi: float = Field(default=0.95, gt=0, lt=1, description="The chance of reading on to the next rank.")

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return (1 - self.phi) * self.phi ** (run.ranks - 1.0)
