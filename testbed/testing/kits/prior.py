"""A prior."""

import numpy as np

import testbed


class Example(testbed.Prior):
    """Prefers documents that seldom repeat a word. The field `weight` comes from the base class."""

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, docs = candidates.index, candidates.run.docs
        return np.log((index.distinct[docs] + 1) / (index.lengths[docs] + 1))
