"""LambdaMART (Burges, 2010), on LightGBM."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

import testbed
from testbed_fusion.comb import CombSUM
from testbed_fusion.norms import normalised
from testbed_fusion.pool import Pool

_TOP = 100  # of each training topic, which the trees learn from
_PARTS = 3  # of the training topics, for telling whether the trees help
_ABSENT = -1e30
_FIXED = {"objective": "lambdarank", "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbosity": -1}


class Learned(testbed.Parameters):
    """The score is `scale` times the weighted CombSUM, plus the trees', which are in LightGBM's text format."""

    weights: dict[str, float]
    scale: float
    trees: str = ""


@dataclass(frozen=True)
class _Sample:
    """The entries that the trees learn from, each with a row of features, a grade and the score to be corrected."""

    top: testbed.Run
    table: np.ndarray
    grades: np.ndarray
    start: np.ndarray


class LambdaMART(testbed.Fusion):
    """Boosted trees whose features are the systems in `of`. They start from the learned CombSUM, and correct it.

    A system gives a document its score, that score scaled and standardised within the topic, and its rank. Doing
    better on one of them never lowers the document.
    """

    trees: int = Field(default=100, ge=1, description="The number of trees.")
    leaves: int = Field(default=8, ge=2, le=4096, description="The most leaves of a tree.")
    rate: float = Field(default=0.05, gt=0, description="What each tree's values are multiplied by.")
    cautious: bool = Field(default=True, description="Keep the trees only if they clearly help on held-out topics.")
    learned: Learned | None = Field(default=None, description="The model; learned unless given.")
    adds: dict[str, float] | None = Field(
        default=None, description="What each system added on the training topics, for the report."
    )

    @property
    def learns(self) -> bool:
        return self.learned is None

    def fuse(self, lists: testbed.Lists) -> testbed.Run:
        assert self.learned is not None
        if set(self.learned.weights) != set(lists.runs):
            known, given = ", ".join(self.learned.weights), ", ".join(lists.runs)
            raise testbed.Error(f"the model is for {known}, but the runs are {given}")
        pool = Pool.of(replace(lists, runs={name: lists.runs[name] for name in sorted(lists.runs)}))
        return pool.members.rescored(_scores(self.learned, list(pool.runs), _features(pool)))

    def fit(self, training: testbed.Training[testbed.Lists]) -> Self:
        weights = CombSUM(weights="learn").fit(training).weights
        assert isinstance(weights, dict)
        names = sorted(weights)
        pool = Pool.of(replace(training.given, runs={name: training.given.runs[name] for name in names}))
        features = _features(pool)
        start = _scores(Learned(weights=weights, scale=1), names, features)
        members, rows = pool.members, pool.members.rows
        keep = np.zeros(len(start), bool)
        keep[np.lexsort((-start, rows))[members.ranks <= _TOP]] = True
        top, features, start = members.where(keep), features[:, :, keep], start[keep]
        grades = np.maximum(training.grades(top), 0)
        scale = float(testbed.learn_weights(top, start[None], grades, positive=True)[0])
        sample, learned = (
            _Sample(top, features.reshape(4 * len(names), -1).T, grades, scale * start),
            Learned(weights=weights, scale=1),
        )
        if self._trees_help(sample, training) if self.cautious else grades.any():
            trees = self._boosted(sample, np.ones(len(start), bool), training.seed).model_to_string()
            learned = Learned(weights=weights, scale=scale, trees=trees)
        elif self.cautious:
            testbed.remark("where its trees did not help on held-out topics, lambdamart ranks as the learned CombSUM")

        def value(without: str | None) -> float:
            kept = np.where(np.array([name == without for name in names])[:, None, None], _ABSENT, features)
            return float(training.score(top.rescored(_scores(learned, names, kept))).mean())

        whole = value(None)
        return self.model_copy(update={"learned": learned, "adds": {name: whole - value(name) for name in weights}})

    def _trees_help(self, sample: _Sample, training: testbed.Training[testbed.Lists]) -> bool:
        """Say whether trees raise the measure by two standard errors, on training topics that they have not seen."""
        top, scores = sample.top, sample.start.copy()
        if len(judged := np.unique(top.rows[sample.grades > 0])) < _PARTS:
            return False
        parts = np.searchsorted(judged, top.rows) % _PARTS
        for held in (parts == part for part in range(_PARTS)):
            scores[held] += self._boosted(sample, ~held, training.seed).predict(sample.table[held], raw_score=True)
        gains = training.score(top.rescored(scores)) - training.score(top.rescored(sample.start))
        return bool(gains.mean() > 2 * gains.std(ddof=1) / np.sqrt(len(gains)))

    def _boosted(self, sample: _Sample, used: np.ndarray, seed: int) -> Any:
        import lightgbm

        gains, labels = np.unique(np.append(sample.grades[used], 0), return_inverse=True)
        table, sizes = sample.table[used], np.bincount(sample.top.rows[used])
        options = {"num_leaves": self.leaves, "learning_rate": self.rate, "label_gain": gains.tolist(), "seed": seed}
        options |= {"monotone_constraints": [1] * table.shape[1], "lambda_l2": 10.0, **_FIXED}
        data = lightgbm.Dataset(
            table, labels[:-1], group=sizes[sizes > 0], init_score=sample.start[used], params=options
        )
        return lightgbm.train(options, data, self.trees)


def _features(pool: Pool) -> np.ndarray:
    """Return an array by system, feature and member. The first feature is the scaled score."""
    features = np.full((len(pool.runs), 4, len(pool.members.docs)), _ABSENT)
    for own, (name, run), columns in zip(features, pool.runs.items(), pool.columns, strict=True):
        own[:, columns] = run.scaled_scores(), normalised(name, run, "z-score"), run.scores, -run.ranks
    return features


def _scores(learned: Learned, names: list[str], features: np.ndarray) -> np.ndarray:
    weights = [learned.scale * learned.weights[name] for name in names]
    scores = np.einsum("s,se->e", weights, np.maximum(features[:, 0], 0))
    if learned.trees and len(scores):
        import lightgbm

        scores += lightgbm.Booster(model_str=learned.trees).predict(features.reshape(-1, len(scores)).T, raw_score=True)
    return scores
