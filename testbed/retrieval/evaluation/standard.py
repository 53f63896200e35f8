"""The measures of trec_eval, with the parameters that ir-measures gives them."""

import math
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from testbed.retrieval.evaluation.contract import Hits, RankingMeasure, Truth

_TINY = 1e-5  # trec_eval's floor under a geometric mean, and its smoothing of infAP


class Binary(RankingMeasure):
    """A measure to which a document is relevant or not."""

    sees_zeros: ClassVar[bool] = False
    rel: int = Field(default=1, ge=1, description="The lowest grade that is relevant.")

    def found(self, hits: Hits) -> np.ndarray:
        return hits.sum(hits.grades >= self.rel)


class AP(Binary):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        hits = hits.at_least(self.rel)
        return self.share(hits.sum(hits.so_far() / hits.ranks), truth.relevant(self.rel))


class GMAP(AP):
    def overall(self, values: np.ndarray) -> float:
        return float(np.exp(np.mean(self.objective(values))))

    def objective(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(values, _TINY))


class P(Binary):
    cutoff: int = Field(ge=1, lt=2**31)

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return self.found(hits) / self.cutoff


class SetR(Binary):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return self.share(self.found(hits), truth.relevant(self.rel))


class R(SetR):
    cutoff: int = Field(ge=1, lt=2**31)


class Success(Binary):
    cutoff: int = Field(ge=1, lt=2**31)

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return hits.max(hits.grades >= self.rel)


class RR(Binary):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return hits.max((hits.grades >= self.rel) / hits.ranks)


class Rprec(Binary):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        relevant = truth.relevant(self.rel)
        return self.share(self.found(hits.where(hits.ranks <= relevant[hits.rows])), relevant)


class IPrec(Binary):
    at: ClassVar[str] = "recall"
    recall: float = Field(ge=0, le=1)

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        hits, needed = hits.at_least(self.rel), np.floor(self.recall * truth.relevant(self.rel) + 0.5)
        found = hits.so_far()
        return hits.max((found >= needed[hits.rows]) * found / hits.ranks)


class SetP(Binary):
    relative: bool = Field(default=False, description="Divide by the most that so many results could find.")

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        most = np.minimum(hits.sizes, truth.relevant(self.rel)) if self.relative else hits.sizes
        return self.share(self.found(hits), most)


class SetF(Binary):
    beta: float = Field(default=1.0, ge=0, description="The weight of recall. As in trec_eval, it is not squared.")

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return self.share((1 + self.beta) * self.found(hits), hits.sizes + self.beta * truth.relevant(self.rel))


class SetAP(Binary):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return self.share(self.found(hits) ** 2, hits.sizes * truth.relevant(self.rel))


class Bpref(Binary):
    """Buckley and Voorhees (SIGIR 2004). A negative grade counts as no judgment."""

    sees_zeros: ClassVar[bool] = True

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        hits, relevant = hits.at_least(0), truth.relevant(self.rel)
        above = np.minimum(hits.so_far(hits.grades < self.rel), relevant[hits.rows])
        most = np.minimum(truth.relevant(0) - relevant, relevant)[hits.rows]
        return self.share(hits.sum((hits.grades >= self.rel) * (1 - self.share(above, most))), relevant)


class InfAP(Binary):
    """Yilmaz and Aslam (CIKM 2006). A negative grade marks a document that was pooled but not judged."""

    sees_zeros: ClassVar[bool] = True

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        is_relevant = hits.grades >= self.rel
        pooled, judged, found = (hits.so_far(which)[is_relevant] - 1 for which in (None, hits.grades >= 0, is_relevant))
        hits, expected = hits.where(is_relevant), pooled * (found + _TINY) / (judged + 2 * _TINY)
        return self.share(hits.sum((1 + expected) / hits.ranks), truth.relevant(self.rel))


class NDCG(RankingMeasure):
    """Järvelin and Kekäläinen (TOIS 2002). A negative gain counts as 0."""

    dcg: Literal["log2", "exp-log2"] = Field(default="log2", description="With exp-log2, a gain g becomes 2^g - 1.")
    gains: dict[int, float] = Field(default={}, description="The gain of each grade that is not its own gain.")

    @field_validator("gains")
    @classmethod
    def _only_changes(cls, gains: dict[int, float]) -> dict[int, float]:
        return {grade: gain for grade, gain in gains.items() if gain != grade}

    @property
    def sees_zeros(self) -> bool:  # type: ignore[override]
        return bool(self.gains.get(0))

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        hits, ideal = self._with_gains(hits), self._with_gains(truth.ideal)
        if self.gains:
            ideal = replace(ideal, grades=ideal.grades[np.lexsort((-ideal.grades, ideal.rows))])
        ideal = ideal.cut(self.cutoff)
        top = ideal.max(ideal.grades)
        return self.share(self._discounted(hits, top), self._discounted(ideal, top))

    def _with_gains(self, hits: Hits) -> Hits:
        gains = hits.grades.astype(float)
        for grade, gain in self.gains.items():
            gains[hits.grades == grade] = gain
        return replace(hits, grades=gains.clip(min=0))

    def _discounted(self, hits: Hits, top: np.ndarray) -> np.ndarray:
        gains = hits.grades
        if self.dcg == "exp-log2":  # in units of 2^top, so that no grade overflows
            gains = np.exp2(gains - top[hits.rows]) - np.exp2(-top[hits.rows])
        return hits.sum(gains / np.log2(hits.ranks + 1))


class Judged(RankingMeasure):
    descriptive: ClassVar[bool] = True

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return self.share(hits.count(), hits.sizes)


class Total(RankingMeasure):
    """A count, which is summed over the topics."""

    bounds: ClassVar[tuple[float, float]] = (0, math.inf)
    sees_zeros: ClassVar[bool] = False

    def overall(self, values: np.ndarray) -> float:
        return float(values.sum())


class NumQ(Total):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return np.ones(len(hits.sizes))


class NumRel(Total, Binary):
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return truth.relevant(self.rel)


class NumRet(Total):
    rel: int | None = Field(default=None, ge=1, description="Count only results of this grade or more.")

    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        return hits.sizes if self.rel is None else hits.at_least(self.rel).count()
