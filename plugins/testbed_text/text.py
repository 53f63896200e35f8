"""The plain query model."""

import testbed


class Text(testbed.QueryModel):
    """Each term of the topic's text, weighted by its count."""

    def build(self, request: testbed.Request) -> testbed.Queries:
        return request.analyze(self.texts(request))

    def texts(self, request: testbed.Request) -> list[str]:
        return [topic.text for topic in request.topics]
