"""The mean rating: the baseline."""

import numpy as np

from testbed_ratings.items import Items
from testbed_ratings.predictor import Predictor, State


class Mean(Predictor):
    """Predict the mean of the known ratings for every item."""

    def learn(self, items: Items, ratings: np.ndarray, seed: int) -> State:
        return {"mean": float(np.nanmean(ratings))}

    def apply(self, state: State, items: Items) -> np.ndarray:
        return np.full(len(items.ids), state["mean"])
