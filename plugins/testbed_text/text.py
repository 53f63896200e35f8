"""The plain query model."""

import testbed


class Text(testbed.QueryModel):
    """Each term of the topic's text, weighted by its count."""

    def build(self, request: testbed.Request) -> testbed.Queries:
        return request.analyze([topic.text for topic in request.topics])
