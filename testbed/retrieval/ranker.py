"""Rankers and smoothers: formulas over arrays, and what they may declare to run faster."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from testbed.core.method import Method

if TYPE_CHECKING:
    from testbed.data.queries import Queries
    from testbed.data.run import Run
    from testbed.retrieval.index.index import Index
    from testbed.retrieval.requests import Request, Training


class Stats:
    """What a formula sees: read-only float64 arrays that broadcast against each other, and the collection's totals.

    A value given as a function is computed when it is first read.
    """

    tf: np.ndarray
    """How often the term occurs in the document."""
    length: np.ndarray
    """The number of tokens in the document."""
    distinct: np.ndarray
    """The number of different terms in the document."""
    background: np.ndarray
    """The term's share of the collection's tokens."""
    df: np.ndarray
    """The number of documents that have the term."""
    cf: np.ndarray
    """How often the term occurs in the collection."""
    query_weight: np.ndarray
    """The term's weight in the query: its count, for plain text."""
    query_length: np.ndarray
    """The sum of the query's weights."""
    documents: int
    tokens: int
    vocabulary: int
    mean_length: float

    def __init__(self, **values: Any) -> None:
        self._values = values

    def replace(self, **values: Any) -> Stats:
        """Return a copy in which some values differ."""
        return Stats(**{**self._values, **values})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or name not in self._values:
                raise AttributeError(f"stats.{name} is not available here", name=name, obj=self)
            value = self._values[name]() if callable(self._values[name]) else self._values[name]
            if isinstance(value, np.ndarray) and value.flags.writeable:
                value = value.view()
                value.flags.writeable = False
            self._values[name] = value
            return value


Formula = Callable[[Stats], np.ndarray]
NoMatch = Literal["any", "zero", "split"]


@dataclass(frozen=True)
class Sum:
    """A formula that is summed over the query's terms, and what is declared about it.

    A declaration only makes the search faster. One that a spot check finds false is an error.
    """

    formula: Formula
    linear: bool = False
    """The formula is proportional to `query_weight`, and does not read `query_length`."""
    no_match: NoMatch = "any"
    """Its value at tf = 0: `zero` (NaN there then counts as 0), or `split` into a document part plus a term part."""
    ignores_length: bool = False
    """What a match adds, over the value at tf = 0, depends on neither `length` nor `distinct`."""
    weights: Callable[[Queries], np.ndarray] | None = None
    """Gives the numbers that this sum sees as `query_weight`, one for each query term, in place of the real ones."""
    label: str = "Adds"
    """What `explain` calls it."""


@dataclass(frozen=True)
class Block:
    """The queries and the documents whose sums `finish` gets, as positions that broadcast against the sums."""

    queries: np.ndarray
    docs: np.ndarray
    stats: Stats
    """Has `length`, `distinct`, `query_length` and the totals."""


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


class Ranker(Method):
    """Scores documents for queries. Subclass this for a ranker that is no sum over terms."""

    kind: ClassVar[str] = "ranker"

    likelihood: ClassVar[bool] = False
    """Whether scores are log-likelihoods, which priors and feedback can use as they are."""

    def rank(self, request: Request, queries: Queries, depth: int) -> Run:
        """Return the best `depth` documents for each topic, among those that `request.allows`.

        With `request.candidates`, return a score for each of those, and for no others.
        """
        raise NotImplementedError("a Ranker needs rank(); for a formula, subclass TermRanker")

    def fit(self, training: Training[Request]) -> Self:
        """If it `learns`, return a copy that has what it learned in its fields."""
        return self


class SumRanker(Ranker):
    """A ranker that the engine scores: one or more sums over the query's terms, and a last step on them."""

    def prepare(self, index: Index, queries: Queries) -> Self:
        """Return a copy that holds what it needs of the collection and the queries, such as norms."""
        return self

    @abstractmethod
    def sums(self) -> Sequence[Sum]:
        """Return the sums. Without `finish` there is one, and it is the score."""

    def offset(self, stats: Stats) -> np.ndarray:
        """Return what is added once to the first sum, from `length`, `distinct` and `query_length` alone."""
        return np.zeros(())

    def finish(self, sums: Sequence[np.ndarray], block: Block) -> np.ndarray:
        """Turn the sums into scores, element by element. What it gives for documents that match nothing is unused."""
        return sums[0]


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
