"""PL2, a model of divergence from randomness (Amati and van Rijsbergen, TOIS 2002), as Terrier has it."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed


class PL2(testbed.TermRanker):
    """The surprise, in bits, of a length-normalised frequency under a Poisson model, with Laplace's after-effect."""

    linear: ClassVar[bool] = True
    no_match: ClassVar[testbed.NoMatch] = "zero"

    c: float = Field(default=1.0, gt=0, description="Larger values let a document's length count less against it.")

    def weight(self, stats: testbed.Stats) -> np.ndarray:
        tf, mean = stats.tf * np.log2(1 + self.c * stats.mean_length / stats.length), stats.cf / stats.documents
        surprise = tf * np.log2(tf / mean) + (mean - tf) / np.log(2) + 0.5 * np.log2(2 * np.pi * tf)
        return stats.query_weight * surprise / (tf + 1)
