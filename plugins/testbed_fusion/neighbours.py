"""The cluster hypothesis (Jardine and van Rijsbergen, 1971) for runs that come without their documents (ours)."""

import itertools
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

import testbed
from testbed_fusion import learning
from testbed_fusion.pool import Pool


class Neighbours(testbed.Fusion):
    """Raise the documents whose ids sort next to those of high-ranking ones.

    Ids tend to follow source and date, so neighbours are often of one story, site or thread. Where they are not, the
    learned weight is about 0.
    """

    base: testbed.Fusion = testbed.named({"name": "combsum", "weights": "learn"}, "The fusion that is adjusted.")
    weight: NonNegativeFloat | Literal["learn"] = Field(
        default="learn", description="What the support is multiplied by, before it is added to the scaled score."
    )
    reach: int = Field(
        default=4, ge=1, le=1000, description="The distance among a topic's sorted ids at which support falls to 1/e."
    )

    @property
    def learns(self) -> bool:
        return self.weight == "learn" or self.base.learns

    def fuse(self, lists: testbed.Lists) -> testbed.Run:
        pool, (scores, support) = self._evidence(lists)
        return pool.members.rescored(scores + float(self.weight) * support)

    def fit(self, training: testbed.Training[testbed.Lists]) -> Self:
        fitted = self.model_copy(update={"base": self.base.fit(training)})
        if self.weight != "learn":
            return fitted
        pool, evidence = fitted._evidence(training.given)
        sample = learning.Sample.of(pool, training.grades(pool.members))
        if not (sample.grades > 0).any():
            return fitted.model_copy(update={"weight": 0.0})
        of_scores, of_support = learning.linear_weights(sample, evidence[:, sample.kept])
        return fitted.model_copy(update={"weight": round(float(of_support / of_scores), 4)})

    def _evidence(self, lists: testbed.Lists) -> tuple[Pool, np.ndarray]:
        """Return the fused documents in order of their ids, with their scaled scores and their support."""
        run = self.base.fuse(lists)
        pool = Pool.of(testbed.Lists({"base": run}))
        evidence = np.vstack([pool.table([values], 0) for values in (run.scaled_scores(), 1 / (10.0 + run.ranks))])
        for start, stop in itertools.pairwise(pool.members.offsets.tolist()):
            evidence[1, start:stop] = self._support(evidence[1, start:stop])
        return pool, evidence

    def _support(self, merits: np.ndarray) -> np.ndarray:
        """Return ln(½ + the neighbours' weighted mean merit, over the mean of all)."""
        if len(merits) < 2:
            return np.zeros(len(merits))
        side = np.exp(-np.arange(1, 4 * self.reach + 1) / self.reach)
        kernel, middle = np.r_[side[::-1], 0, side], slice(len(side), -len(side))
        around, room = (np.convolve(values, kernel)[middle] for values in (merits, np.ones(len(merits))))
        return np.log(0.5 + around / room / merits.mean())
