"""A strategy that chooses what to judge."""

import numpy as np

from testbed_judging.model import GradeModel
from testbed_judging.strategy import Strategy
from testbed_judging.topics import PooledTopic


class Example(Strategy):
    """Judge the document on whose rank the runs disagree most."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        return topic.discounts.std(axis=1)
