"""A search whose priors depend on the document alone. The engine adds their values itself, and lists only the top.

A prior declares nothing. It is asked about all documents at once, with candidates that have `run.docs`, the index and
the corpus, and no more. One that makes do with those cannot tell where a topic's entries end; and since its answer for
a topic may not depend on which others are asked, it must judge each document on its own. A few are asked again to try
that. Any other prior gets every match, from `Retrieve` and `Combine`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from testbed.data.arrays import frozen
from testbed.retrieval.engine.contract import Boosts
from testbed.retrieval.methods import Candidates, Prior, SumRanker
from testbed.retrieval.ranking import Request, rank
from testbed.retrieval.stages.rank import Retrieve
from testbed.retrieval.stages.stage import Results, Stage
from testbed.retrieval.virtual import VirtualRanker


@dataclass(frozen=True)
class RetrieveBoosted(Retrieve):
    """Gives the top of what `Retrieve` and `Combine` give, to the bit."""

    boosts: Boosts

    @classmethod
    def instead_of(cls, first: Stage, request: Request) -> Self | None:
        """Return the stage, if the engine searches, the priors allow it, and there are enough matches for it to pay."""
        system, ranker = first.system, first.system.ranker
        if not (system.searches and system.priors and request.topics and isinstance(ranker, SumRanker | VirtualRanker)):
            return None
        docs = np.flatnonzero(request.index.lengths) if ranker.uses_terms else np.arange(len(request.corpus))
        if ranker.uses_terms and 2 * request.index.df[request.queries.terms].sum() <= len(docs):
            return None
        if any(_of_documents(prior, request, docs[:1]) is None for prior in system.priors):
            return None  # before any has judged them all
        rows = np.empty((len(system.priors), len(request.corpus)))
        for prior, row in zip(system.priors, rows, strict=True):
            if (values := _of_documents(prior, request, docs)) is None:
                return None
            row[:], row[docs] = float(prior.weight) * values[0], float(prior.weight) * values  # empty ones never match
        return cls(system, first.data, first.inputs, Boosts(rows, not ranker.likelihood))

    def depth(self) -> int:
        return self.system.depth

    def apply(self, results: Results) -> Results:
        request, queries = self.posed(results.request)
        return replace(results, run=rank(request, request.ranker, queries, self.depth(), self.boosts))


class _Peeked(BaseException):
    """No `Exception`, so that a prior does not catch it."""


class _Only:
    """Stands for an object, of which only some attributes may be read."""

    def __init__(self, **allowed: Callable[[], Any]) -> None:
        self.__allowed = allowed

    def __getattr__(self, name: str) -> Any:
        if name not in self.__allowed:
            raise _Peeked
        return self.__allowed[name]()


def _of_documents(prior: Prior, request: Request, docs: np.ndarray) -> np.ndarray | None:
    """Return a prior's values, or None. If it fails here and also on the matches, `Combine` says what is wrong."""

    def asked(some: np.ndarray) -> np.ndarray:
        documents: Any = _Only(index=lambda: request.index, corpus=lambda: request.corpus)
        run: Any = _Only(docs=lambda: frozen(some.astype(np.int32)), ids=lambda: request.corpus.ids)
        return np.array(prior.log_values(Candidates(documents, run)), np.float64)

    if any(method.couples_units for method in prior.methods()):
        return None
    try:
        with np.errstate(all="ignore"):
            values = asked(docs)
            tries = [values.argmax()], [values.argmin()], [-1, 0, len(docs) // 2, 0]
            same = all(np.array_equal(asked(docs[some]), values[some]) for some in tries)
    except (_Peeked, Exception):
        return None
    return values if same and values.shape == docs.shape and np.isfinite(values).all() else None
