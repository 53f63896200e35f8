"""ProbFuse (Lillis, Toolan, Collier and Dunnion, SIGIR 2006)."""

import numpy as np
from pydantic import Field

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.trained import Trained


class ProbFuse(Trained):
    """The sum of each run's chance of relevance in that segment of its ranking, over the segment's number."""

    segments: int = Field(default=25, ge=1, le=10_000, description="How many equal parts each ranking is cut into.")

    def estimate(self, run: testbed.Run, relevant: np.ndarray) -> np.ndarray:
        places, full = self._places(run), self._sizes(run)
        shares = relevant / np.minimum(full, run.sizes[run.rows] - places * full)  # the last segment may be short
        return np.bincount(places, shares, self.segments) / max(int(np.count_nonzero(run.sizes)), 1)

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        places = self._places(run)
        return self.chances_at(name, places) / (places + 1)

    def _sizes(self, run: testbed.Run) -> np.ndarray:
        return -(-run.sizes // self.segments)[run.rows]

    def _places(self, run: testbed.Run) -> np.ndarray:
        return (run.ranks - 1) // self._sizes(run)
