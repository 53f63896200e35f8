"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), by scikit-learn."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from testbed_ratings.predictor import State
from testbed_ratings.regression import Regression

_PARTS = ("children_left", "children_right", "feature", "threshold", "value")


class Forest(Regression):
    """The mean of many regression trees with random splits."""

    trees: int = Field(default=100, ge=1, le=2000, description="The number of trees.")
    leaf: int = Field(default=2, ge=1, description="The fewest items in a leaf.")
    leaves: int = Field(default=1000, ge=2, le=100_000, description="The most leaves of a tree.")

    def train(self, features: np.ndarray, ratings: np.ndarray, seed: int) -> State:
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(
            self.trees,
            min_samples_leaf=self.leaf,
            max_leaf_nodes=self.leaves,
            max_features=0.5,
            random_state=seed % 2**32,
        )
        trees = [grown.tree_ for grown in forest.fit(features, ratings).estimators_]
        return {"trees": [{part: getattr(tree, part).ravel().tolist() for part in _PARTS} for tree in trees]}

    def estimate(self, model: State, features: np.ndarray) -> np.ndarray:
        single = features.astype(np.float32)  # scikit-learn splits on these
        total = sum((_leaf_values(tree, single) for tree in model["trees"]), np.zeros(len(features)))
        return total / len(model["trees"])


def _leaf_values(tree: State, features: np.ndarray) -> np.ndarray:
    left, right, feature, threshold, value = (np.array(tree[part]) for part in _PARTS)
    nodes = np.zeros(len(features), np.int64)
    for _ in value:  # no path is longer than the tree
        if not len(rows := np.flatnonzero(left[nodes] >= 0)):
            break
        at = nodes[rows]
        nodes[rows] = np.where(features[rows, feature[at]] <= threshold[at], left[at], right[at])
    return value[nodes]
