"""A request, the query model and the ranker that answer it, and the rules to which their answers are held."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from testbed.core import runtime
from testbed.core.errors import Error, InputError, PluginError, blame
from testbed.core.method import Method
from testbed.data.arrays import offsets_of
from testbed.data.queries import Queries
from testbed.data.run import Run, checked, entry_keys
from testbed.data.topic import Topic
from testbed.retrieval.cutoffs import allowed, limits_of
from testbed.retrieval.engine.contract import NO_BOOSTS, Boosts, Limits, Summed

if TYPE_CHECKING:
    from testbed.retrieval.corpus import Corpus
    from testbed.retrieval.index.index import Index

T = TypeVar("T")
_TOPICS_FOR_A_WORKER = 128


@dataclass(frozen=True)
class Training(Generic[T]):
    """What a method may learn from: its usual input and the judgments, both for the training topics alone."""

    given: T
    """The `Request` of the training topics, with their `candidates` when reranking. For a fusion, their `Lists`."""
    grades: Callable[[Run], np.ndarray]
    """Gives the grade of each entry of a run; 0 where it is unjudged."""
    score: Callable[[Run], np.ndarray]
    """Gives a run's value of the deciding measure for each training topic, in the order of the given topics."""
    seed: int = 0
    """The experiment's seed, for whatever is random in the fit."""


class Space(Protocol):
    """A request's documents as vectors, whose dot products with a query's vector are their scores."""

    def queries(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row for each query. That of an empty one is zero."""

    def documents(self, docs: np.ndarray) -> np.ndarray:
        """Return a row for each of these documents of the corpus. That of an empty one is zero."""

    def search(self, vectors: np.ndarray, depth: int) -> Run:
        """Rank for one vector of each topic. When reranking, that scores the candidates, and cuts nothing."""


class QueryModel(Method):
    """Turns topics into weighted terms and, if it can, into texts or vectors for the rankers that take those."""

    kind: ClassVar[str] = "query_model"

    @abstractmethod
    def build(self, request: Request) -> Queries:
        """Return a query for each of `request.topics`. Its weights sum to the token count of its source text."""

    def texts(self, request: Request) -> Sequence[str]:
        """If it only chooses text, return that of each topic."""
        raise Error(f"the {self} chooses no text, so it cannot apply to the {request.ranker}, which takes no terms")

    def vectors(self, request: Request, space: Space) -> np.ndarray:
        """Return a vector for each topic; by default, that of its text."""
        return space.queries(self.texts(request))

    def fit(self, training: Training[Request]) -> Self:
        """If it `learns`, return a copy that has what it learned in its fields, and no longer `learns`."""
        return self


class Ranker(Method):
    """Scores documents for queries. Subclass this for a ranker that is no sum over terms."""

    kind: ClassVar[str] = "ranker"

    likelihood: ClassVar[bool] = False
    """Whether scores are log-likelihoods, which priors and feedback can use as they are."""
    uses_terms: ClassVar[bool] = True
    """If not, it gets empty queries, and no index is built for it. It reads `request.topics` and `request.corpus`."""
    reranks_only: ClassVar[bool] = False
    """Whether it needs `request.candidates`, and cannot search a collection."""
    uses_text: ClassVar[bool] = True
    """If not, topics need have no text. It reads their `fields`."""
    uses_positions: ClassVar[bool] = False
    """Says that it will ask for windows. An index that is built for it then tokenizes the text once, and not twice."""

    def rank(self, request: Request, queries: Queries, depth: int) -> Run:
        """Return the best `depth` documents for each topic, among those that `request.allows`.

        With `request.candidates`, return a score for each of those, and for no others.
        """
        raise NotImplementedError("a Ranker needs rank(); for a formula, subclass TermRanker")

    def fit(self, training: Training[Request]) -> Self:
        """If it `learns`, return a copy that has what it learned in its fields, and no longer `learns`."""
        return self


@dataclass(frozen=True)
class Documents:
    """A system's corpus and index, neither of which is built until it is asked for."""

    corpus: Callable[[], Corpus]
    index: Callable[[], Index]


@dataclass(frozen=True, eq=False)
class Request:
    """Topics to answer on a collection. Whatever it searches respects each topic's time, and `drop_self`.

    To try a method by hand, make one from an index: `Request(index, topics, ranker)`.
    """

    _documents: Index | Documents
    topics: Sequence[Topic]
    """What is asked. The `rows` of a run or of queries are positions here."""
    ranker: Ranker | None = None
    """The system's ranker."""
    drop_self: bool = False
    """Whether a topic may not find the document that has its id."""
    candidates: Run | None = None
    """When reranking, the first stage's results down to `rerank_depth`, with these topics and the corpus's ids."""
    _queries: Callable[[Request], Queries] = field(default_factory=lambda: _from_text)
    _analyzed: dict[Any, Queries] = field(default_factory=dict)
    query_model: QueryModel | None = None
    """The system's query model."""

    @property
    def corpus(self) -> Corpus:
        """The documents' ids and fields."""
        return self._documents.corpus() if isinstance(self._documents, Documents) else self._documents.corpus

    @property
    def index(self) -> Index:
        """The index under the system's tokenizer, which is built when it is first asked for."""
        return self._documents.index() if isinstance(self._documents, Documents) else self._documents

    @functools.cached_property
    def queries(self) -> Queries:
        """What the system's query model makes of the topics. A query model itself starts from `analyze`."""
        return self._queries(self)

    @functools.cached_property
    def ids(self) -> tuple[str, ...]:
        """The topics' ids."""
        return tuple(topic.id for topic in self.topics)

    @functools.cached_property
    def limits(self) -> Limits:
        """What each topic may not see, as arrays. `allows` is simpler to use."""
        return limits_of(self.corpus.ids, lambda: self.corpus, self.topics, self.drop_self)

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
        return replace(self, topics=topics, candidates=candidates, _queries=lambda _: self.queries.take(rows))

    def about(self, topics: Sequence[Topic]) -> Request:
        """Return a request to search the whole collection for other topics."""
        return replace(self, topics=topics, candidates=None, drop_self=False, _queries=_from_text, query_model=None)

    def allows(self, run: Run) -> np.ndarray:
        """Say for each entry of a run, with these topics and the corpus's ids, whether its topic may see it."""
        return allowed(self.limits, run)

    def fault_in(self, queries: Queries) -> str | None:
        """Say what is wrong, if anything, with the queries that a plugin made for these topics."""
        if not isinstance(queries, Queries) or queries.topics != self.ids:
            return "must give Queries with one query for each of request.topics, in their order"
        if not queries.is_sound(self.index.vocabulary):
            return "must give the index's term numbers, distinct and ascending in each query. Use Queries.of()."
        if not np.isfinite(queries.weights).all():
            topic = queries.topics[queries.rows[np.argmin(np.isfinite(queries.weights))]]
            return f"gave topic {topic!r} a weight that is not finite"
        return None

    def search(self, queries: Queries, depth: int, ranker: Any = None) -> Run:
        """Rank with the system's ranker, or another, given as an instance, a name or a table.

        When reranking, that scores the candidates, and cuts nothing. They come in a new order: see `Run.entries_in`.
        """
        if fault := self.fault_in(queries):
            raise ValueError(f"whoever calls request.search() {fault}")
        if depth < 1:
            raise ValueError("request.search() takes a depth of 1 or more")
        return rank(self, self.ranker if ranker is None else Ranker.of(ranker), queries, depth)

    def feedback(self, queries: Queries, depth: int) -> Run:
        """Return the top documents to learn terms from: those of the system that is reranked, or else of a search."""
        return self.search(queries, depth) if self.candidates is None else self.candidates.cut(depth)


def _from_text(request: Request) -> Queries:
    return request.analyze([topic.text for topic in request.topics])


def rank(request: Request, ranker: Ranker | None, queries: Queries, depth: int, boosts: Boosts = NO_BOOSTS) -> Run:
    """Search the collection or, if the request has candidates, score each of them. Only the engine takes `boosts`."""
    candidates = request.candidates
    if ranker is None:
        raise Error("the system needs a ranker")
    if by_engine := getattr(ranker, "_by_engine", None):  # a virtual ranker's, which is the core's and needs no checks
        return by_engine(request, queries, depth, boosts)
    if isinstance(ranker, Summed) and candidates is not None:
        from testbed.retrieval.engine.reference import rescore

        return rescore(request.index, ranker, queries, candidates)
    if isinstance(ranker, Summed):
        return _search_sums(request, ranker, queries, depth, boosts)
    corpus = request.corpus
    try:
        with blame(ranker):
            run = corpus.numbered(checked(ranker.rank(request, queries, depth), request.ids)).select(request.ids)
            run = run.rescored(run.scores)
    except InputError as error:
        raise PluginError(f"{ranker}: {error}") from None
    if candidates is None:
        return run.where(request.allows(run)).cut(depth)
    if not np.array_equal(np.sort(entry_keys(run)), np.sort(entry_keys(candidates))):
        raise PluginError(f"{ranker} must return a score for each of request.candidates, and for no other document")
    return run


def _search_sums(request: Request, ranker: Summed, queries: Queries, depth: int, boosts: Boosts) -> Run:
    """Search here or, under a cluster, in batches of topics. A topic's scores do not depend on its batch."""
    from testbed.retrieval.engine.search import search

    index, step = request.index, _TOPICS_FOR_A_WORKER
    if (
        runtime.cluster.get() is None
        or any(method.couples_units for method in ranker.methods())
        or len(queries) <= step
    ):
        return search(index, ranker, queries, depth, request.limits, boosts)
    drop_self = request.drop_self

    def search_batch(batch: tuple[Sequence[Topic], Queries]) -> tuple[np.ndarray, ...]:
        limits = limits_of(index.ids, lambda: index.corpus, batch[0], drop_self)
        run = search(index, ranker, batch[1], depth, limits, boosts)
        return run.sizes, run.docs, run.scores

    batches = [(request.topics[at : at + step], queries.part(at, at + step)) for at in range(0, len(queries), step)]
    sizes, docs, scores = map(np.concatenate, zip(*runtime.spread(search_batch, batches), strict=True))
    return Run(queries.topics, offsets_of(sizes), docs, scores, index.ids)
