"""Measures of novelty and diversity, as TREC's ndeval defines them.

A ranking is seen as a table of which hit covers which subtopic. Subtopics with no relevant document are left out.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed

_ENDLESS = 100_000  # ranks, for a ranking that covers every subtopic with every result


class Diversity(testbed.RankingMeasure):
    """A measure on judgments by subtopic."""

    by_subtopic: ClassVar[bool] = True
    sees_zeros: ClassVar[bool] = False
    rel: int = Field(default=1, ge=1, description="The lowest grade that is relevant.")

    @abstractmethod
    def value(self, ranks: np.ndarray, covers: np.ndarray, judged: np.ndarray) -> float:
        """Return one topic's value. `covers` has a row for each hit, and `judged` for each relevant document."""

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        hits, values = hits.at_least(self.rel), np.zeros(len(hits.sizes))
        for row, own in hits.by_topic():
            relevant = ({doc for doc in each if each[doc] >= self.rel} for each in truth.subtopics[row].values())
            subtopics = list(filter(None, relevant))
            covers, judged = (
                np.array([[doc in subtopic for subtopic in subtopics] for doc in docs])
                for docs in (hits.docs[own], sorted(set().union(*subtopics), reverse=True))
            )
            values[row] = self.value(hits.ranks[own], covers, judged)
        return values


class SubtopicRecall(Diversity):
    def value(self, ranks: np.ndarray, covers: np.ndarray, judged: np.ndarray) -> float:
        return covers.any(axis=0).mean()


class IntentAwareP(Diversity):
    cutoff: int = Field(ge=1, lt=2**31)

    def value(self, ranks: np.ndarray, covers: np.ndarray, judged: np.ndarray) -> float:
        return covers.sum(axis=0).mean() / self.cutoff


class IntentAwareAP(Diversity):
    def value(self, ranks: np.ndarray, covers: np.ndarray, judged: np.ndarray) -> float:
        return np.mean((covers * covers.cumsum(axis=0) / ranks[:, None]).sum(axis=0) / judged.sum(axis=0))


class Cascade(Diversity):
    """A subtopic is worth less each time that it is covered, and a result is discounted by its rank."""

    normalized: ClassVar[bool] = False  # by the best ranking of the judged documents, or else by a perfect one
    alpha: float = Field(default=0.5, ge=0, le=1, description="The share of a subtopic's worth that a hit uses up.")

    @abstractmethod
    def discounts(self, ranks: np.ndarray) -> np.ndarray:
        """Return the weight of each rank."""

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        perfect = (1 - self.alpha) ** np.arange(min(self.cutoff or _ENDLESS, _ENDLESS))
        return super().values(hits, truth) / (1 if self.normalized else self._from_the_top(perfect))

    def value(self, ranks: np.ndarray, covers: np.ndarray, judged: np.ndarray) -> float:
        gains = (covers * (1 - self.alpha) ** (covers.cumsum(axis=0) - covers)).sum(axis=1)
        best = self._from_the_top(self._greedy_gains(judged)) if self.normalized else covers.shape[1]
        return (gains * self.discounts(ranks)).sum() / best

    def _from_the_top(self, gains: np.ndarray) -> float:
        return (gains * self.discounts(np.arange(1, len(gains) + 1))).sum()

    def _greedy_gains(self, judged: np.ndarray) -> np.ndarray:
        """The best ranking is NP-hard to find, so take the best next document, and of equals the highest id."""
        left, worth, gains = judged.astype(float), np.ones(judged.shape[1]), []
        for _ in range(min(self.cutoff or len(judged), len(judged))):
            best = int(np.argmax(offered := (left * worth).sum(axis=1)))
            gains.append(offered[best])
            worth[judged[best]] *= 1 - self.alpha
            left[best] = 0
        return np.array(gains)


class AlphaDCG(Cascade):
    def discounts(self, ranks: np.ndarray) -> np.ndarray:
        return 1 / np.log2(ranks + 1)


class IntentAwareERR(Cascade):
    def discounts(self, ranks: np.ndarray) -> np.ndarray:
        return 1 / ranks


class NRBP(Cascade):
    beta: float = Field(default=0.5, ge=0, lt=1, description="The chance of reading on.")

    def discounts(self, ranks: np.ndarray) -> np.ndarray:
        return self.beta ** (ranks - 1)


class Normalized(Cascade):
    """A run may beat the greedy ranking, and so score a little over 1."""

    normalized: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = (0, np.inf)


class AlphaNDCG(Normalized, AlphaDCG):
    pass


class IntentAwareNERR(Normalized, IntentAwareERR):
    pass


class NNRBP(Normalized, NRBP):
    pass
