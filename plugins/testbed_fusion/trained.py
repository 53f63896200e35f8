"""What the fusions share that learn how likely each run is to be right at each place."""

from __future__ import annotations

from abc import abstractmethod
from typing import Self

import numpy as np
from pydantic import Field

import testbed
from testbed_fusion.voting import Voting


class Trained(Voting):
    """A run votes with the share of relevant documents that it had at the same place on the training topics."""

    chances: dict[str, tuple[float, ...]] | None = Field(
        default=None, description="Each system's chance of relevance at each place; learned unless given."
    )

    @property
    def learns(self) -> bool:
        return self.chances is None or super().learns

    @abstractmethod
    def estimate(self, run: testbed.Run, relevant: np.ndarray) -> np.ndarray:
        """Return the chance of relevance at each place."""

    def chances_at(self, name: str, places: np.ndarray) -> np.ndarray:
        """Look up places, counted from 0. One that was never seen has no chance."""
        if name not in (chances := self.chances or {}):
            raise testbed.Error(f"the chances are for {', '.join(chances)}, and not for {name}")
        return np.append(chances[name], 0.0).take(places, mode="clip")

    def fit(self, training: testbed.Training[testbed.Lists]) -> Self:
        chances = self.chances or {
            name: tuple(self.estimate(run, training.grades(run) > 0).tolist())
            for name, run in training.given.runs.items()
        }
        return super(Trained, self.model_copy(update={"chances": chances})).fit(training)
