"""Back-off to a uniform model. The form is ours."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class Backoff(testbed.Smoother):
    """Give the seen terms 1 − `alpha` by their counts, and share `alpha` equally among the unseen ones."""

    no_match: ClassVar[testbed.NoMatch] = "split"

    alpha: float = Field(default=0.8, gt=0, lt=1, description="The probability of all the unseen terms together.")

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        unseen = stats.vocabulary - stats.distinct
        seen_share = np.where(unseen > 0, 1 - self.alpha, 1)
        unseen_share = np.where(stats.length > 0, self.alpha, 1)
        seen = seen_share * stats.tf / np.maximum(stats.length, 1)
        return np.where(stats.tf > 0, seen, unseen_share / np.maximum(unseen, 1))
