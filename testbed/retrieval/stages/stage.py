"""What a stage is, what it takes and gives, and what it may learn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_128_digest

from testbed.core.errors import blame
from testbed.core.method import Method
from testbed.core.task import Output
from testbed.data.run import Run
from testbed.retrieval.collection import Collection
from testbed.retrieval.ranking import Request, Training
from testbed.retrieval.shelf import Ragged
from testbed.retrieval.system import RetrievalSystem

if TYPE_CHECKING:
    from testbed.retrieval.evaluation.judgments import Judgments


@dataclass(frozen=True)
class Results:
    """What is known of some topics after a stage."""

    request: Request
    run: Run
    given: Run | None = None
    """All that the system started from, of which `request.candidates` may be only the top."""


@dataclass(frozen=True)
class Lesson:
    """The training topics: their judgments, their request, and what the stages so far give for them."""

    judgments: "Judgments"
    request: Callable[[], Request]
    results: Callable[[], Iterator[Results]]
    training: Callable[[Any], Training[Any]]

    def fitted(self, method: Any, given: Callable[[], Any] | None = None) -> Any:
        """Return a method as it is or, if it learns, fitted to what is `given`; by default, to the request."""
        if method is None or not any(part.learns for part in method.methods()):
            return method
        training = self.training((given or self.request)())
        with blame(method):
            return method.fit(training)


@dataclass(frozen=True)
class Stage(ABC):
    """One step of a system, on some data."""

    system: RetrievalSystem
    data: Collection
    inputs: Mapping[str, Output]

    @abstractmethod
    def apply(self, results: Results) -> Results:
        """Take the results so far one step on. A first stage gets an empty run."""

    def fit(self, lesson: Lesson) -> Iterator[dict[str, Any]]:
        """Yield new values for the system's keys. The lesson follows each before the next is asked for."""
        yield from ()

    def shelved(
        self,
        label: str,
        methods: Sequence[Method | None],
        request: Request,
        compute: Callable[[Sequence[int]], Ragged],
        run: Run | None = None,
    ) -> Ragged:
        """Return what some methods compute for each topic, from the request and from any `run` that they read."""
        system, present = self.system, [method for method in methods if method]
        if not self.data.shelf.room or (system.searches and not system.priors):  # the store keeps a plain search
            return compute(range(len(request.topics)))
        marks: list[Hashable] = list(
            zip(request.ids, *(_digests(r) for r in (request.candidates, run) if r is not None), strict=True)
        )
        coupled = any(part.couples_units for method in present for part in method.methods())
        settings = system.tokenizer.key(), system.doc_fields, system.topic_fields, system.drop_self
        key = label, *(method.key() for method in present), settings, tuple(marks) if coupled else None
        return self.data.shelf.get(key, marks, compute)


def _digests(run: Run) -> list[bytes]:
    spans = pairwise(run.offsets.tolist())
    return [xxh3_128_digest(run.docs[start:stop].tobytes() + run.scores[start:stop].tobytes()) for start, stop in spans]
