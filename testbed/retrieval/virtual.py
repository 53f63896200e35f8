"""Rankers over virtual terms, such as windows, weighted fields and given weights. The engine scores them as usual."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.core.errors import PluginError, blame
from testbed.core.method import Method
from testbed.data.queries import Queries
from testbed.data.run import Run, concatenate
from testbed.retrieval.engine.contract import Boosts, Sum, Summed
from testbed.retrieval.ranking import Ranker, Request

if TYPE_CHECKING:
    from testbed.retrieval.index.virtual import VirtualIndex, VirtualTerms

_POSTINGS_AT_ONCE = 1 << 24


class VirtualRanker(Ranker):
    """A ranker whose score is a formula, summed over terms that it makes for each query."""

    @abstractmethod
    def terms(self, request: Request, queries: Queries) -> Sequence[VirtualTerms]:
        """Return the terms for some topics. One that no document has is dropped."""

    @abstractmethod
    def formula(self, request: Request) -> Sum:
        """Return the formula. Its `tf`, `df`, `cf` and `background` are a virtual term's; the rest are the index's."""

    def _by_engine(self, request: Request, queries: Queries, depth: int, boosts: Boosts) -> Run:
        from testbed.retrieval.engine.reference import rescore
        from testbed.retrieval.engine.search import search

        runs = []
        for rows in self._batches(request, queries, range(len(queries))):
            some = request if len(rows) == len(queries) else request.only(rows)
            index, formula = self._for_engine(some, queries.part(rows.start, rows.stop))
            if some.candidates is None:
                runs.append(search(index, formula, index.queries, depth, some.limits, boosts))
            else:
                runs.append(rescore(index, formula, index.queries, some.candidates))
        return runs[0] if len(runs) == 1 else concatenate(runs)

    def _batches(self, request: Request, queries: Queries, rows: range) -> Iterator[range]:
        """Halve the topics until their terms' postings fit in memory. With no index, guess one for each document."""
        terms = np.unique(queries.part(rows.start, rows.stop).terms)
        postings = request.index.df[terms].sum() if self.uses_terms else len(rows) * len(request.corpus)
        if len(rows) < 2 or postings <= _POSTINGS_AT_ONCE or self.couples_units:
            yield rows
        else:
            yield from self._batches(request, queries, rows[: len(rows) // 2])
            yield from self._batches(request, queries, rows[len(rows) // 2 :])

    def _for_engine(self, request: Request, queries: Queries) -> tuple[VirtualIndex, Summed]:
        from testbed.retrieval.index.virtual import VirtualIndex, VirtualTerms

        corpus = request.corpus
        with blame(self):
            parts, formula = self.terms(request, queries), self.formula(request)
        if not (isinstance(parts, Sequence) and parts and all(isinstance(part, VirtualTerms) for part in parts)):
            raise PluginError(f"{self} must return a list of VirtualTerms from terms()")
        if not all(part.queries.topics == request.ids and part.is_sound(len(corpus)) for part in parts):
            raise PluginError(f"{self} must give each term ascending documents of the corpus, and each topic a query")
        if not isinstance(formula, Sum):
            raise PluginError(f"{self} must return a Sum from formula()")
        index = VirtualIndex(corpus, request.index if self.uses_terms else None, parts, not formula.ignores_length)
        return index, _Formula.model_construct(ranker=self, sum=formula)


class _Formula(Summed):
    """One sum, whose faults are its ranker's."""

    ranker: Any
    sum: Any

    def sums(self) -> Sequence[Sum]:
        return [self.sum]

    def methods(self) -> Iterator[Method]:
        return self.ranker.methods()
