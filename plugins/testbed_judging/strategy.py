"""The base class of pooling strategies."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

import testbed
from testbed_judging.model import GradeModel
from testbed_judging.topics import PooledTopic


class Strategy(testbed.Method):
    """Chooses among the open documents of one topic. The pool takes the topics in turn."""

    kind: ClassVar[str] = "pooling"

    @abstractmethod
    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        """Return a number for each of the topic's documents. The highest is judged first."""

    def choose(
        self, topic: PooledTopic, model: GradeModel, rows: np.ndarray, count: int, random: np.random.Generator
    ) -> list[int]:
        """Return `count` of `rows`, best first. `rows` come in random order, which breaks ties."""
        return rows[np.argsort(-self.priorities(topic, model, random)[rows], kind="stable")[:count]].tolist()
