"""Query models from an article's structure (Tsagkias, de Rijke and Weerkamp, WSDM 2011)."""

from pydantic import Field

import testbed
from testbed_linking.parts import Part, part_of


class OneField(testbed.QueryModel):
    """The terms of one part of an article, weighted by their counts. An article that lacks it has no query."""

    field: Part = Field(default="all", description="The part. `body` is the field `text`; `all` is the other four.")

    def build(self, request: testbed.Request) -> testbed.Queries:
        return request.analyze(self.texts(request))

    def texts(self, request: testbed.Request) -> list[str]:
        return [part_of(topic, self.field) for topic in request.topics]
