"""Learned sparse retrieval, from the weights that a model has written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

import testbed


class Impact(testbed.VirtualRanker):
    """The dot product of the term weights that the topic and the document have in `vector`. No tokenizer sees them."""

    uses_terms: ClassVar[bool] = False
    uses_text: ClassVar[bool] = False

    repeated: bool = Field(
        default=False, description="Take a topic's weights from its text, which repeats each term so many times."
    )

    def terms(self, request: testbed.Request, queries: testbed.Queries) -> Sequence[testbed.VirtualTerms]:
        topics = [_counted(topic) for topic in request.topics] if self.repeated else request.topics
        return [testbed.given_terms(request.corpus, topics)]

    def formula(self, request: testbed.Request) -> testbed.Sum:
        """A weight may be negative, which the declaration `zero` would take for no match."""
        return testbed.Sum(lambda stats: stats.query_weight * stats.tf, True, "split", ignores_length=True)


def _counted(topic: testbed.Topic) -> testbed.Topic:
    text = topic.text or topic.fields.get("text") or topic.fields.get("title") or ""
    return replace(topic, fields={"vector": Counter(str(text).split())})
