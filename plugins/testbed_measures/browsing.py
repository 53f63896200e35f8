"""Measures that follow a user who reads down a ranking, and at some point stops."""

from abc import abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import testbed

_TREC_TOP_GRADE = 4
_RANKS = np.arange(1.0, 1001)  # as deep as cwl_eval's user reads


class RBP(testbed.RankingMeasure):
    """Rank-biased precision (Moffat and Zobel, TOIS 2008)."""

    sees_zeros: ClassVar[bool] = False
    p: float = Field(default=0.8, ge=0, lt=1, description="The chance of reading on.")
    rel: int | None = Field(default=None, ge=1, description="The lowest relevant grade. Without it, gains are graded.")

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        hits = hits.at_least(self.rel or 1)
        gains = 1 if self.rel else hits.grades / truth.ideal.max(truth.ideal.grades)[hits.rows]
        return (1 - self.p) * hits.sum(gains * self.p ** (hits.ranks - 1))

    def note(self, truth: testbed.Truth) -> str:
        is_graded = self.rel is None and (truth.ideal.grades > 1).any()
        return "a gain is the grade over its topic's highest; rel=1 makes it binary" if is_graded else ""


class ERR(testbed.RankingMeasure):
    """Expected reciprocal rank (Chapelle and others, CIKM 2009). Grade g satisfies (2^g - 1) / 2^top of users."""

    sees_zeros: ClassVar[bool] = False
    max_rel: int | None = Field(default=None, ge=1, description="The top grade. By default 4, or a higher one given.")

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        hits, top = hits.at_least(1), self._top(truth)
        stops = np.exp2(hits.grades.clip(max=top) - top) - np.exp2(-top)
        reached = np.ones(len(stops))
        for _, own in hits.by_topic():
            reached[own][1:] = np.cumprod(1 - stops[own][:-1])
        return hits.sum(reached * stops / hits.ranks)

    def note(self, truth: testbed.Truth) -> str:
        return "" if self.max_rel else f"the top grade is {self._top(truth)}; max_rel sets another"

    def _top(self, truth: testbed.Truth) -> int:
        return self.max_rel or int(truth.ideal.grades.max(initial=_TREC_TOP_GRADE))


class Continuing(testbed.RankingMeasure):
    """The gain for each result read, given the chance of reading on from each rank, as in cwl_eval."""

    sees_zeros: ClassVar[bool] = False
    min_rel: int = Field(default=0, ge=0, description="The grade whose gain is 0.")
    max_rel: int = Field(description="The grade whose gain is 1.")

    @abstractmethod
    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Return the chance of going from each rank to the next."""

    def values(self, hits: testbed.Hits, truth: testbed.Truth) -> np.ndarray:
        ranks = _RANKS[: self.cutoff]
        hits, values = hits.at_least(self.min_rel + 1).cut(len(ranks)), np.zeros(len(hits.sizes))
        scaled = (hits.grades.clip(max=self.max_rel) - self.min_rel) / (self.max_rel - self.min_rel)
        for row, own in hits.by_topic():
            gains = np.bincount(hits.ranks[own] - 1, scaled[own], len(ranks))
            reached = np.cumprod(np.append(1, self.reads_on(ranks, gains)[:-1]))
            values[row] = (reached * gains).sum() / reached.sum()
        return values

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.max_rel <= self.min_rel:
            raise ValueError("max_rel must be above min_rel")
        return self


class ToCutoff(Continuing):
    """Its user stops at the cutoff, at the latest."""

    cutoff: int = Field(ge=1, le=len(_RANKS))


class SDCG(ToCutoff):
    """Scaled DCG."""

    dcg: Literal["log2"] = "log2"

    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return np.log(ranks + 1) / np.log(ranks + 2)


class BPM(ToCutoff):
    """The static Bejeweled player (Zhang and others, SIGIR 2017)."""

    T: float = Field(default=1.0, gt=0, description="The gain that the user wants.")

    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return np.cumsum(gains) < self.T


class INSQ(Continuing):
    """Moffat, Scholer and Thomas (ADCS 2012)."""

    T: float = Field(default=1.0, gt=0, description="The gain that the user wants.")

    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return (1 - 1 / (ranks + 2 * self.T)) ** 2


class INST(Continuing):
    """As INSQ, but what was found counts against what is wanted (Moffat and others, ADCS 2015)."""

    T: float = Field(default=1.0, ge=0.25, description="The gain that the user wants. Below 0.25, chances exceed 1.")

    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return (1 - 1 / (ranks + 2 * self.T - np.cumsum(gains))) ** 2


class NERR8(ToCutoff):
    """This and the next three imitate ERR, by equations 8 to 11 of Azzopardi, Mackenzie and Moffat (ICTIR 2021)."""

    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return 1 - gains


class NERR9(ToCutoff):
    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return ranks / (ranks + 1) * (1 - gains)


class NERR10(Continuing):
    p: float = Field(default=0.9, ge=0, le=1, description="The chance of reading on after no gain.")

    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return self.p * (1 - gains)


class NERR11(INSQ):
    def reads_on(self, ranks: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return super().reads_on(ranks, gains) * (1 - gains)
