"""BM25F (Robertson, Zaragoza and Taylor, CIKM 2004; Zaragoza and others, TREC 2004)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

import testbed

_USUAL_FIELDS = ("title", "text")


class BM25F(testbed.VirtualRanker):
    """BM25 of a term's counts in the fields, each weighted and normalised by that field's length before saturating."""

    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default={"title": 3.0, "text": 1.0}, description="By field. One that is searched and not named here counts 1."
    )
    k1: float = Field(default=1.2, ge=0, description="How slowly repeats of a term saturate. At 0 a term counts once.")
    b: float = Field(default=0.75, ge=0, le=1, description="How much a field's length counts against it.")

    def terms(self, request: testbed.Request, queries: testbed.Queries) -> Sequence[testbed.VirtualTerms]:
        index, weights = request.index, dict.fromkeys(request.index.searched, 1.0)
        for field, weight in self.weights.items():
            if field in weights or field not in _USUAL_FIELDS:  # documents need have no title
                weights[testbed.field_index(index, field).searched[0]] = weight
        if not any(weights.values()):
            raise testbed.Error(f"the {self} gives no weight to any field that is searched: {', '.join(weights)}")
        factors = {name: w / self._norms(testbed.field_index(index, name)) for name, w in weights.items() if w}
        return [testbed.field_terms(index, queries, factors)]

    def formula(self, request: testbed.Request) -> testbed.Sum:
        return testbed.Sum(self._weight, linear=True, no_match="zero", ignores_length=True)

    def _norms(self, field: testbed.Index) -> np.ndarray:
        return 1 - self.b + self.b / (field.mean_length or 1) * np.maximum(field.lengths, 1)

    def _weight(self, stats: testbed.Stats) -> np.ndarray:
        idf = np.log((stats.documents + 1) / (stats.df + 0.5))
        return stats.query_weight * idf * (stats.tf / (stats.tf + self.k1))
