"""What the engine scores: sums of formulas over a query's terms, and what they may declare to run faster."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np

from testbed.core.method import Method
from testbed.data.stats import Stats

if TYPE_CHECKING:
    from testbed.data.queries import Queries
    from testbed.retrieval.index.index import Index

NoMatch = Literal["any", "zero", "split"]
"""What a formula declares of its value at tf = 0: nothing, that it is 0, or that it splits by document and term."""


@dataclass(frozen=True)
class Sum:
    """A formula that is summed over the query's terms, and what is declared about it.

    A declaration only makes the search faster. One that a spot check finds false is an error.
    """

    formula: Callable[[Stats], np.ndarray]
    """Gives one term's part of the sum. It is also asked about tf = 0."""
    linear: bool = False
    """The formula is proportional to `query_weight`, and does not read `query_length`."""
    no_match: NoMatch = "any"
    """Its value at tf = 0: `zero` (NaN there then counts as 0), or `split` into a document part plus a term part."""
    ignores_length: bool = False
    """What a match adds, over the value at tf = 0, depends on neither `length` nor `distinct`."""
    weights: Callable[["Queries"], np.ndarray] | None = None
    """Gives the numbers that this sum sees as `query_weight`, one for each query term, in place of the real ones."""
    label: str = "Adds"
    """What `explain` calls it."""


@dataclass(frozen=True)
class Block:
    """The queries and the documents whose sums `finish` gets, as positions that broadcast against the sums."""

    queries: np.ndarray
    """Positions among the queries that `prepare` got."""
    docs: np.ndarray
    """The index's numbers of the documents."""
    stats: Stats
    """Has `length`, `distinct`, `query_length` and the totals."""


class Limits(NamedTuple):
    """Query `q` may not return `skip[q]`, nor, unless `clock[q]` is -1, a `d` with `ticks[clock[q], d] > latest[q]`."""

    skip: np.ndarray
    clock: np.ndarray
    latest: np.ndarray
    ticks: np.ndarray


class Boosts(NamedTuple):
    """Rows of a number for each document, added in turn to the scores; if `scaled`, once those run from 0 to 1."""

    rows: np.ndarray = np.zeros((0, 1))
    scaled: bool = False


NO_BOOSTS = Boosts()


class Blend(NamedTuple):
    """Query `q`'s score `s` of document `d` becomes `(s - lows[q]) / spans[q]`, or 1 with no span, plus `boosts[:, d]`.

    `highest` has each row's highest boost. With no rows, scores stay as they are.
    """

    lows: np.ndarray
    spans: np.ndarray
    boosts: np.ndarray
    highest: np.ndarray


class Best(NamedTuple):
    """The best `counts[q]` documents of each query so far, in order."""

    docs: np.ndarray
    scores: np.ndarray
    counts: np.ndarray


class Summed(Method):
    """One or more sums over the query's terms, and a last step on them."""

    def prepare(self, index: "Index", queries: "Queries") -> Self:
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
