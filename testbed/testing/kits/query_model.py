"""A query model."""

from pydantic import Field

import testbed


class Example(testbed.QueryModel):
    """The rarest terms of the topic's text."""

    terms: int = Field(default=3, ge=1, description="How many terms are kept.")

    def build(self, request: testbed.Request) -> testbed.Queries:
        counts = request.analyze([topic.text for topic in request.topics])
        rarest = counts.reweighted(counts.weights / request.index.df[counts.terms]).top(self.terms)
        return rarest.scaled_to(counts.lengths)
