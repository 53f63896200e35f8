"""Newer posts first (Li and Croft, CIKM 2003; Massoudi, Tsagkias, de Rijke and Weerkamp, ECIR 2011)."""

from typing import Literal

import numpy as np
from pydantic import Field

import testbed
from testbed_microblog.posts import ages


class Recency(testbed.Prior):
    """The log of a value that is 1 at the topic's time, and ½ for a post that is `half_life` hours older."""

    half_life: float = Field(default=72.0, gt=0, description="The age in hours at which the value is ½.")
    decay: Literal["exponential", "power"] = Field(
        default="exponential", description="2^(−age / half_life), or the slower 1 / (1 + age / half_life)."
    )

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        halvings = ages(candidates.request, candidates.run) / self.half_life
        return -np.log(2) * halvings if self.decay == "exponential" else -np.log1p(halvings)
