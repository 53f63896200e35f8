"""Support vector regression (Drucker et al. 1997), by scikit-learn."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from testbed_ratings.kernel import expansion
from testbed_ratings.predictor import State
from testbed_ratings.regression import Regression


class SupportVectors(Regression):
    """Support vector regression with a Gaussian kernel."""

    cost: float = Field(default=2.0, gt=0, le=1e4, description="The cost of an error, C. Larger values fit closer.")
    margin: float = Field(default=0.2, ge=0, le=2, description="Errors that are free, in standard deviations.")
    sharpness: float = Field(default=0.25, gt=0, le=100, description="Gamma, times the features' total variance.")
    sample: int = Field(
        default=5000, ge=10, description="The most items to train on, since the time grows with their square."
    )

    def train(self, features: np.ndarray, ratings: np.ndarray, seed: int) -> State:
        from sklearn.svm import SVR

        rows = np.sort(np.random.default_rng(seed).permutation(len(features))[: self.sample])
        gamma = float(self.sharpness / (features.var(axis=0).sum() or 1.0))
        model = SVR(C=self.cost, epsilon=self.margin, gamma=gamma).fit(features[rows], ratings[rows])
        return {
            "gamma": gamma,
            "centres": model.support_vectors_.tolist(),
            "weights": model.dual_coef_[0].tolist(),
            "intercept": float(model.intercept_[0]),
        }

    def estimate(self, model: State, features: np.ndarray) -> np.ndarray:
        return expansion(model, features)
