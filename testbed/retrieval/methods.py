"""The methods of retrieval that build on a ranker: formulas for it, and priors and fusions after it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from testbed.core.method import Method
from testbed.data.stats import Stats
from testbed.retrieval.engine.contract import NoMatch, Sum, Summed
from testbed.retrieval.ranking import Ranker, Request, Training

if TYPE_CHECKING:
    import pyarrow as pa

    from testbed.data.queries import Queries
    from testbed.data.run import Run
    from testbed.retrieval.index.index import Index


class Smoother(Method):
    """Estimates the probability of a term in a document."""

    kind: ClassVar[str] = "smoother"

    no_match: ClassVar[NoMatch] = "any"
    """`split` declares that at tf = 0 the probability is a document part times a term part."""
    ignores_length: ClassVar[bool] = False
    """Declares that the probability, over that at tf = 0, depends on neither `length` nor `distinct`."""

    def prepare(self, index: Index) -> Smoother:
        """Return the smoother to use on this collection, with any parameter that it estimates from it."""
        return self

    @abstractmethod
    def probability(self, stats: Stats) -> np.ndarray:
        """Return P(term | document), which must be above 0. It is also asked about tf = 0."""


class SumRanker(Summed, Ranker):
    """A ranker that the engine scores: one or more sums over the query's terms, and a last step on them."""


class TermRanker(SumRanker):
    """A ranker whose score is one formula, summed over the query's terms. The declarations are those of `Sum`."""

    linear: ClassVar[bool] = False
    no_match: ClassVar[NoMatch] = "any"
    ignores_length: ClassVar[bool] = False

    @abstractmethod
    def weight(self, stats: Stats) -> np.ndarray:
        """Return one term's part of the score. It is also asked about tf = 0."""

    def sums(self) -> Sequence[Sum]:
        return [Sum(self.weight, self.linear, self.no_match, self.ignores_length)]


@dataclass(frozen=True, eq=False)
class Candidates:
    """The scored documents that priors judge: every match of some topics, or all that is reranked."""

    request: Request
    """The topics, the corpus and the index."""
    run: Run
    """In order of the scores so far. `run.docs` are the corpus's numbers, and `run.rows` index `request.topics`."""

    @property
    def index(self) -> Index:
        """The request's index. A prior that needs only fields can spare it, and take `request.corpus`."""
        return self.request.index

    @property
    def queries(self) -> Queries:
        """The request's queries."""
        return self.request.queries


@dataclass(frozen=True)
class Lists:
    """The runs that a fusion merges, by system name. All have the same `topics` and `ids`."""

    runs: Mapping[str, Run]
    """Each system's run."""
    queries: Mapping[str, pa.Table] = field(default_factory=dict)
    """For each system that searched, the columns `unit`, `term`, `weight` and `background`."""


class Prior(Method):
    """Evidence about a document, or a document and a topic, that is added to its score."""

    kind: ClassVar[str] = "prior"

    uses_positions: ClassVar[bool] = False
    """As for a ranker."""

    weight: float | Literal["learn"] = Field(
        default=1.0, description='What its log value is multiplied by; "learn" fits that by cross-validation.'
    )

    @property
    def learns(self) -> bool:
        return self.weight == "learn"

    @abstractmethod
    def log_values(self, candidates: Candidates) -> np.ndarray:
        """Return a finite number for each entry of `candidates.run`.

        A search is far faster if it reads no more than `run.docs`, the index and the corpus.
        """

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
