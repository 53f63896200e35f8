"""One query from all parts of an article (*ours*): BM25F's weighted fields and saturation, on the query's side."""

from collections.abc import Sequence

from pydantic import Field

import testbed
from testbed_linking.parts import NAMES, linked_text, part_of


class Article(testbed.QueryModel):
    """Add up the weighted counts of an article's parts and linked posts, and saturate them as q / (q + saturation)."""

    title: float = Field(default=5.0, ge=0, description="How many times a term of the title counts.")
    lead: float = Field(default=5.0, ge=0, description="How many times a term of the lead counts.")
    body: float = Field(default=1.0, ge=0, description="How many times a term of the body counts.")
    metadata: float = Field(default=1.0, ge=0, description="How many times a term of the metadata counts.")
    linked: float = Field(default=2.0, ge=0, description="How many times a term of a linked post counts.")
    saturation: float = Field(default=16.0, ge=0, description="The count that gives half of the highest weight.")

    def parts(self, topics: Sequence[testbed.Topic]) -> list[tuple[list[str], float]]:
        """Return each part that counts: its text in every topic, and its weight."""
        texts = {part: [part_of(topic, part) for topic in topics] for part in NAMES}
        texts["linked"] = [linked_text(topic) for topic in topics]
        return [(own, getattr(self, part)) for part, own in texts.items() if getattr(self, part)]

    def build(self, request: testbed.Request) -> testbed.Queries:
        counts = plain = request.analyze([""] * len(request.topics))
        for texts, weight in self.parts(request.topics):
            part = request.analyze(texts)
            counts, plain = counts + part.reweighted(part.weights * weight), plain + part
        return counts.reweighted(counts.weights / (counts.weights + self.saturation)).scaled_to(plain.lengths)
