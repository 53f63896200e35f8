"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, SIGIR 2009)."""

import numpy as np
from pydantic import Field

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Voting


class RRF(Voting):
    """The sum of 1 / (k + rank), with ranks from 1."""

    k: float = Field(default=60.0, ge=0, description="Larger values make the top ranks count for less.")

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return 1 / (self.k + run.ranks)
