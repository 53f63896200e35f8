"""Weight a query's terms by their rarity among the queries (*ours*)."""

import numpy as np
from pydantic import Field

import testbed


class Distinctive(testbed.QueryModel):
    """Multiply each weight by the term's idf among the topics, so a query depends on which others are asked with it.

    Words such as "according" are rare in posts but common in news, and only the other articles can tell.
    """

    base: testbed.QueryModel = testbed.named("article", "The query model whose terms are weighted.")
    power: float = Field(default=0.5, ge=0, le=4, description="The power of that idf. At 0 nothing changes.")

    @property
    def couples_units(self) -> bool:
        return True

    def build(self, request: testbed.Request) -> testbed.Queries:
        queries = self.base.build(request)
        topics_with_term = np.bincount(queries.terms)[queries.terms]
        idf = np.log((np.count_nonzero(queries.sizes) + 1) / (topics_with_term + 0.5))
        return queries.reweighted(queries.weights * idf**self.power).scaled_to(queries.lengths)
