"""A reranker that reads text."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from pydantic import Field

import testbed


class Example(testbed.TextRanker):
    """The length, in characters, of the longest stretch that the query and the text share."""

    characters: int = Field(default=2000, ge=1, description="How much of each text is read.")

    def score(self, queries: Sequence[str], texts: Sequence[str]) -> list[float]:
        return [
            SequenceMatcher(None, query.lower(), text[: self.characters].lower(), False).find_longest_match().size
            for query, text in zip(queries, texts, strict=True)
        ]
