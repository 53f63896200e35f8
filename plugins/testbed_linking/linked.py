"""Query models from social media (Tsagkias, de Rijke and Weerkamp, WSDM 2011)."""

import logging

from pydantic import Field

import testbed
from testbed_linking.parts import linked_text, source_name, sources_of

log = logging.getLogger("testbed")


class Linked(testbed.QueryModel):
    """The terms of the posts that are known to link to an article, from the topic's field `linked`."""

    source: str | None = Field(default=None, description="Use only the posts of this source, such as twitter.")

    def build(self, request: testbed.Request) -> testbed.Queries:
        return request.analyze(self.texts(request))

    def texts(self, request: testbed.Request) -> list[str]:
        source = source_name(self.source) if self.source else None
        if source and source not in (sources := sources_of(request.topics)):
            log.warning("no linked post has the source %r; the sources are: %s", source, ", ".join(sources) or "none")
        return [linked_text(topic, source) for topic in request.topics]
