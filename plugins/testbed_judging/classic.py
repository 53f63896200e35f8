"""The strategies of the literature, which need no model."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from testbed_judging.model import GradeModel
from testbed_judging.strategy import Strategy
from testbed_judging.topics import PooledTopic


class Depth(Strategy):
    """Judge every run's first result, then every run's second, and so on: the usual pool."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        return topic.discounts.max(axis=1)


class _Adaptive(Strategy):
    rel: int | None = Field(
        default=None, ge=1, description="The lowest relevant grade; by default the measure's, or 1."
    )

    def relevant(self, topic: PooledTopic, model: GradeModel) -> np.ndarray:
        return topic.grades >= (self.rel or model.metric.rel or 1)


class _ByRun(_Adaptive):
    """Take the highest open document of the best run."""

    @abstractmethod
    def merits(self, topic: PooledTopic, relevant: np.ndarray) -> np.ndarray:
        """Return a row for each criterion of the runs, the deciding one last."""

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        merits = self.merits(topic, self.relevant(topic, model))
        places = np.lexsort([random.random(merits.shape[1]), *merits]).argsort()
        return np.where(topic.ranks > 0, 1 + places + 1 / (1 + topic.ranks), 0).max(axis=1)


class MoveToFront(_ByRun):
    """Stay with a run until it gives an irrelevant document (Cormack, Palmer and Clarke, SIGIR 1998)."""

    def merits(self, topic: PooledTopic, relevant: np.ndarray) -> np.ndarray:
        """A run's priority is minus its misses since its last hit, in the part from its top that is judged."""
        ranks = topic.ranks.astype(int)
        reached = np.where(topic.open[:, None] & (ranks > 0), ranks, ranks.max() + 1).min(axis=0) - 1
        last_hit = np.where(relevant[:, None] & (ranks <= reached), ranks, 0).max(axis=0)
        is_current = (ranks[topic.judged[-1]] > 0) if topic.judged else np.zeros(len(reached))
        return np.array([is_current, last_hit - reached])


class MaxMean(_ByRun):
    """Follow the run with the highest posterior share of relevant results (Losada, Parapar and Barreiro, SAC 2016)."""

    def merits(self, topic: PooledTopic, relevant: np.ndarray) -> np.ndarray:
        has = topic.ranks > 0
        return np.array([(1 + has[relevant].sum(axis=0)) / (2 + has[~topic.open].sum(axis=0))])


class Hedge(_Adaptive):
    """Let the runs vote, with weights that fall with each mistake (Aslam, Pavlu and Savell, CIKM 2003)."""

    beta: float = Field(default=0.1, gt=0, lt=1, description="What the greatest loss multiplies a run's weight by.")

    def priorities(self, topic: PooledTopic, model: GradeModel, random: np.random.Generator) -> np.ndarray:
        size = len(topic.docs) + 1
        votes = np.where(topic.ranks > 0, np.log(size / topic.ranks.clip(min=1)) / np.log(size), 0)
        losses = np.where(self.relevant(topic, model), -0.5, 0.5) * ~topic.open @ votes
        return votes @ self.beta ** (losses - losses.min())
