"""Linear regression with a ridge penalty (Hoerl and Kennard 1970), by scikit-learn."""

from __future__ import annotations

import numpy as np

from testbed_ratings.predictor import State
from testbed_ratings.regression import Regression


class Ridge(Regression):
    """A linear model, whose penalty is chosen by leaving out each training item in turn."""

    def train(self, features: np.ndarray, ratings: np.ndarray, seed: int) -> State:
        from sklearn.linear_model import RidgeCV

        model = RidgeCV(alphas=np.geomspace(1e-2, 1e5, 15)).fit(features, ratings)
        return {"weights": model.coef_.tolist(), "intercept": float(model.intercept_)}

    def estimate(self, model: State, features: np.ndarray) -> np.ndarray:
        return features @ np.array(model["weights"]) + model["intercept"]
