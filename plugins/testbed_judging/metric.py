"""The measures that can be estimated: a sum of gains weighted by rank, perhaps over that of the ideal ranking."""

import math
import re
from dataclasses import dataclass

import numpy as np

import testbed

MAX_DEPTH = 1000
_RBP_TAIL = 0.01
_NAME = re.compile(r"(nDCG|P|RBP)(?:\((.*)\))?(?:@(\d+))?")


@dataclass(frozen=True, eq=False)
class Metric:
    """A measure, as the weight of each rank and the gain of each grade.

    `ideal` has the weights of the sum that divides it, over the topic's best grades. It is None if nothing does.
    """

    name: str
    weights: np.ndarray
    ideal: np.ndarray | None
    rel: int | None = None
    exponential: bool = False

    @classmethod
    def of(cls, given: object) -> "Metric":
        name = testbed.find_method("task", "retrieval").measure(given).name
        found = _NAME.fullmatch(name)
        params = dict(re.findall(r"(\w+)=['\"]?([^,'\"]*)", found[2] or "")) if found else {}
        if not found or params.keys() - {"rel", "p", "dcg"} or not (found[3] or found[1] == "RBP"):
            raise testbed.Error(f"{name} cannot be estimated from part of a pool. Choose from: nDCG@k, P@k and RBP.")
        p = float(params.get("p", 0.8))
        depth = int(found[3] or math.ceil(math.log(_RBP_TAIL, max(p, _RBP_TAIL))))
        if depth > MAX_DEPTH:
            raise testbed.Error(f"{name} looks {depth:,} results deep, and a pool at most {MAX_DEPTH:,}")
        ranks, rel = np.arange(1, depth + 1), int(params["rel"]) if "rel" in params else None
        if found[1] == "nDCG":
            return cls(name, 1 / np.log2(1 + ranks), 1 / np.log2(1 + ranks), exponential="dcg" in params)
        if found[1] == "P":
            return cls(name, np.full(depth, 1 / depth), None, 1 if rel is None else rel)
        return cls(name, (1 - p) * p ** (ranks - 1), None if rel else np.ones(1), rel)

    def gains(self, grades: np.ndarray) -> np.ndarray:
        if self.rel is not None:
            return (grades >= self.rel).astype(float)
        return np.exp2(grades) - 1 if self.exponential else grades.astype(float)

    def at(self, ranks: np.ndarray) -> np.ndarray:
        """Return the weight of each rank. Rank 0 stands for a document that the run lacks."""
        return np.concatenate([[0], self.weights, [0]]).take(ranks, mode="clip")

    def divisor(self, gains: np.ndarray) -> np.ndarray:
        """Return what divides the sum, given the gains of all of a topic's documents along the last axis."""
        if self.ideal is None:
            return np.ones(gains.shape[:-1])
        best = -np.sort(-gains)[..., : len(self.ideal)]
        return best @ self.ideal[: best.shape[-1]]


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, with 0 where `whole` is 0."""
    return part / np.where(whole > 0, whole, np.inf)
