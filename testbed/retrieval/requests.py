"""What the methods of retrieval are given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from testbed.retrieval.ranker import Ranker

if TYPE_CHECKING:
    import pyarrow as pa

    from testbed.data.queries import Queries
    from testbed.data.run import Run
    from testbed.data.topic import Topic
    from testbed.retrieval.engine.kernel import Limits
    from testbed.retrieval.index.index import Index

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Request:
    """Topics to answer on an index. Whatever it searches respects each topic's time, and `drop_self`."""

    index: Index
    topics: Sequence[Topic]
    ranker: Ranker | None = None
    drop_self: bool = False
    candidates: Run | None = None
    """When reranking, the first stage's results, with these topics and the index's ids."""
    _analyzed: dict[Any, Queries] = field(default_factory=dict)

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """The topics' ids."""
        return tuple(topic.id for topic in self.topics)

    @cached_property
    def limits(self) -> Limits:
        from testbed.retrieval.cutoffs import limits_of

        return limits_of(self.index, self.topics, self.drop_self)

    @property
    def feedback_is_likelihood(self) -> bool:
        """Whether the scores that `feedback` gives are log-likelihoods."""
        return self.candidates is None and self.ranker is not None and self.ranker.likelihood

    def analyze(self, texts: Sequence[str]) -> Queries:
        """Return the term counts of one text for each topic."""
        key = self.index, self.ids, tuple(texts)  # not its folder, which an imported index shares among tokenizers
        if key not in self._analyzed:
            self._analyzed[key] = self.index.analyze(self.ids, texts)
        return self._analyzed[key]

    def only(self, rows: Sequence[int]) -> Request:
        """Return the request for the topics at these positions."""
        topics = [self.topics[row] for row in rows]
        candidates = None if self.candidates is None else self.candidates.select([topic.id for topic in topics])
        return replace(self, topics=topics, candidates=candidates)

    def allows(self, run: Run) -> np.ndarray:
        """Say for each entry of a run, with these topics and the index's ids, whether its topic may see it."""
        from testbed.retrieval.cutoffs import allowed

        return allowed(self.limits, run)

    def fault_in(self, queries: Queries) -> str | None:
        """Say what is wrong, if anything, with the queries that a plugin made for these topics."""
        from testbed.data.queries import Queries

        if not isinstance(queries, Queries) or queries.topics != self.ids:
            return "must give Queries with one query for each of request.topics, in their order"
        if not queries.is_sound(self.index.vocabulary):
            return "must give the index's term numbers, distinct and ascending in each query. Use Queries.of()."
        if not np.isfinite(queries.weights).all():
            topic = queries.topics[queries.rows[np.argmin(np.isfinite(queries.weights))]]
            return f"gave topic {topic!r} a weight that is not finite"
        return None

    def search(self, queries: Queries, depth: int, ranker: Ranker | None = None) -> Run:
        """Rank with the system's ranker, or another. When reranking, that scores the candidates, and cuts nothing."""
        from testbed.retrieval.ranking import rank

        if fault := self.fault_in(queries):
            raise ValueError(f"whoever calls request.search() {fault}")
        if depth < 1:
            raise ValueError("request.search() takes a depth of 1 or more")
        return rank(self, ranker or self.ranker, queries, depth)

    def feedback(self, queries: Queries, depth: int) -> Run:
        """Return the top documents to learn terms from: those of the system that is reranked, or else of a search."""
        return self.search(queries, depth) if self.candidates is None else self.candidates.cut(depth)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The scored documents that priors judge: every match of some topics, or all that is reranked."""

    request: Request
    queries: Queries
    run: Run
    """In order of the scores so far. `run.docs` are the index's numbers, and `run.rows` index `request.topics`."""

    @property
    def index(self) -> Index:
        return self.request.index


@dataclass(frozen=True)
class Lists:
    """The runs that a fusion merges, by system name. All have the same `topics` and `ids`.

    `queries` has, for each system that searched, the columns `unit`, `term`, `weight` and `background`.
    """

    runs: Mapping[str, Run]
    queries: Mapping[str, pa.Table] = field(default_factory=dict)


@dataclass(frozen=True)
class Training(Generic[T]):
    """What a method may learn from: its usual input and the judgments, both for the training topics alone."""

    given: T
    grades: Callable[[Run], np.ndarray]
    """Gives the grade of each entry of a run; 0 where it is unjudged."""
    score: Callable[[Run], np.ndarray]
    """Gives a run's value of the deciding measure for each training topic, in the order of the given topics."""
    seed: int = 0
