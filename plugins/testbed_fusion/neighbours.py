"""The cluster hypothesis (Jardine and van Rijsbergen, 1971) for runs that come without their documents (ours)."""

import itertools
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

import testbed
from testbed_fusion import learning
from testbed_fusion.pool import Pool
from testbed_fusion.sources import by_source, merits_of_sources


class Neighbours(testbed.Fusion):
    """Raise the documents whose ids sort next to those of high-ranking ones, and those from good sources.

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
    sources: dict[str, float] = Field(
        default={}, description="What is added for the letters that start an id, such as FT; learned with the weight."
    )

    @property
    def learns(self) -> bool:
        return self.weight == "learn" or self.base.learns

    def fuse(self, lists: testbed.Lists) -> testbed.Run:
        pool, scores, support = self._evidence(self.base.fuse(lists))
        return pool.members.rescored(scores + float(self.weight) * support + by_source(pool.members, self.sources))

    def fit(self, training: testbed.Training[testbed.Lists]) -> Self:
        base = self.base.fit(training)
        if self.weight != "learn":
            return self.model_copy(update={"base": base})
        run = base.fuse(training.given)
        if not (relevant := training.grades(run) > 0).any():
            return self.model_copy(update={"base": base, "weight": 0.0})
        pool, scores, support = self._evidence(run)
        merits, sample = merits_of_sources(run, relevant), learning.Sample.of(pool, training.grades(pool.members))
        weights = learning.linear_weights(
            sample, np.array([scores, support, by_source(pool.members, merits)])[:, sample.kept]
        )
        _, weight, of_sources = (weights / weights[0]).tolist()
        sources = self.sources or {name: round(of_sources * merit, 4) for name, merit in merits.items()}
        return self.model_copy(update={"base": base, "weight": round(weight, 4), "sources": sources})

    def _evidence(self, run: testbed.Run) -> tuple[Pool, np.ndarray, np.ndarray]:
        """Return a run's documents in order of their ids, with their scaled scores and their support."""
        pool = Pool.of(testbed.Lists({"base": run}))
        (scores,), (support,) = (pool.table([values], 0) for values in (run.scaled_scores(), 1 / (10.0 + run.ranks)))
        for start, stop in itertools.pairwise(pool.members.offsets.tolist()):
            support[start:stop] = self._support(support[start:stop])
        return pool, scores, support

    def _support(self, merits: np.ndarray) -> np.ndarray:
        """Return ln(½ + the neighbours' weighted mean merit, over the mean of all)."""
        if len(merits) < 2:
            return np.zeros(len(merits))
        side = np.exp(-np.arange(1, 4 * self.reach + 1) / self.reach)
        kernel, middle = np.r_[side[::-1], 0, side], slice(len(side), -len(side))
        around, room = (np.convolve(values, kernel)[middle] for values in (merits, np.ones(len(merits))))
        return np.log(0.5 + around / room / merits.mean())
