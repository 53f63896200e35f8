"""The sequential dependence model (Metzler and Croft, SIGIR 2005)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_lm.multinomial import Multinomial


class SDM(testbed.VirtualRanker):
    """Query likelihood of the terms, and of the topic's neighbouring terms as phrases and within a window."""

    likelihood: ClassVar[bool] = True
    uses_positions: ClassVar[bool] = True

    smoother: testbed.Smoother = testbed.named("dirichlet", "Estimates the probability of a term, or of a pair.")
    single: float = Field(default=0.85, gt=0, description="The weight of each term on its own.")
    ordered: float = Field(default=0.1, ge=0, description="The weight of each pair, side by side and in order.")
    unordered: float = Field(default=0.05, ge=0, description="The weight of each pair, in any order within the window.")
    window: int = Field(default=8, ge=2, le=1 << 30, description="The width of the window, in terms.")

    def terms(self, request: testbed.Request, queries: testbed.Queries) -> Sequence[testbed.VirtualTerms]:
        index = request.index
        pairs = testbed.Pairs.neighbours(request.ids, index.encode([topic.text for topic in request.topics]))
        asked = queries.rows << 32 | queries.terms  # a query model may have left some of the topic's terms out
        first, second = (np.isin(pairs.rows << 32 | terms, asked) for terms in (pairs.firsts, pairs.seconds))
        pairs = pairs.where(first & second)
        phrases, near = testbed.windows(index, pairs, testbed.Window(), testbed.Window(self.window, ordered=False))
        single = testbed.plain_terms(index, queries)
        return [single.weighted(self.single), phrases.weighted(self.ordered), near.weighted(self.unordered)]

    def formula(self, request: testbed.Request) -> testbed.Sum:
        return Multinomial(smoother=self.smoother.prepare(request.index)).sums()[0]
