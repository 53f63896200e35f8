"""Two-stage smoothing (Zhai and Lafferty, SIGIR 2002)."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_lm.dirichlet import Dirichlet


class TwoStage(Dirichlet):
    """Smooth as `dirichlet` does, then mix with the collection's model, which explains the query's common words."""

    ignores_length: ClassVar[bool] = False

    weight: float = Field(default=0.5, ge=0, le=1, description="The collection's share of the mixture, often called λ.")

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        return (1 - self.weight) * super().probability(stats) + self.weight * stats.background
