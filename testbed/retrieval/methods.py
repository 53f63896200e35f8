"""The steps around a ranker: query models before it, priors and fusions after it."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from testbed.core.method import Method

if TYPE_CHECKING:
    from testbed.data.queries import Queries
    from testbed.data.run import Run
    from testbed.retrieval.requests import Candidates, Lists, Request, Training


class QueryModel(Method):
    """Turns topics into weighted terms."""

    kind: ClassVar[str] = "query_model"

    @abstractmethod
    def build(self, request: Request) -> Queries:
        """Return a query for each of `request.topics`. Its weights sum to the token count of its source text."""

    def fit(self, training: Training[Request]) -> Self:
        """If it `learns`, return a copy that has what it learned in its fields."""
        return self


class Prior(Method):
    """Evidence about a document, or a document and a topic, that is added to its score."""

    kind: ClassVar[str] = "prior"

    weight: float | Literal["learn"] = Field(
        default=1.0, description='What its log value is multiplied by; "learn" fits that by cross-validation.'
    )

    @property
    def learns(self) -> bool:
        return self.weight == "learn"

    @abstractmethod
    def log_values(self, candidates: Candidates) -> np.ndarray:
        """Return a finite number for each entry of `candidates.run`."""

    def fit(self, training: Training[Request]) -> Self:
        """If it learns more than its weight, return a copy that has what it learned in its fields."""
        return self


class Fusion(Method):
    """Merges several runs into one."""

    kind: ClassVar[str] = "fusion"

    @abstractmethod
    def fuse(self, lists: Lists) -> Run:
        """Return the fused run, uncut."""

    def fit(self, training: Training[Lists]) -> Self:
        """Return a copy that has what it learned in its fields, and no longer `learns`."""
        return self
