"""A predictor of ratings."""

import numpy as np
from pydantic import Field

from testbed_ratings.items import Items
from testbed_ratings.predictor import Predictor, State


class Example(Predictor):
    """A straight line through the log of one column. The core fits it anew in each fold."""

    column: str = Field(default="likes", description="The column of counts to predict from.")

    def learn(self, items: Items, ratings: np.ndarray, seed: int) -> State:
        known = ~np.isnan(ratings)
        return {"line": np.polyfit(self._feature(items)[known], ratings[known], 1).tolist()}

    def apply(self, state: State, items: Items) -> np.ndarray:
        return np.polyval(state["line"], self._feature(items))

    def _feature(self, items: Items) -> np.ndarray:
        return np.log1p(np.nan_to_num(items.numbers[self.column]))
