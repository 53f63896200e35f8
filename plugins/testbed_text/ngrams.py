"""N-grams of another tokenizer's terms, or of their characters."""

from typing import Literal

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

import testbed
from testbed.formats import from_bytes, offsets_of, ranges, strings, to_arrow, to_bytes


class NGrams(testbed.DerivedTokenizer):
    """Each run of `n` terms, joined by spaces, or of `n` characters within a term that has a space at both ends.

    A text of fewer than `n` terms has no word n-gram. A term that is too short for a character n-gram stays whole.
    """

    n: int = Field(default=2, ge=1, le=32, description="How many words or characters make a term.")
    unit: Literal["word", "character"] = Field(default="word", description="What is counted.")

    def tokenize(self, text: str) -> list[str]:
        terms, n = self.base.tokenize(text), self.n
        if self.unit == "word":
            return [" ".join(terms[at : at + n]) for at in range(len(terms) - n + 1)]
        return [f" {term} "[at : at + n] for term in terms for at in range(max(len(term) + 3 - n, 1))]

    def derive(self, tokens: testbed.Tokens) -> testbed.Tokens:
        return self._of_words(tokens) if self.unit == "word" else self._of_characters(tokens)

    def _of_words(self, tokens: testbed.Tokens) -> testbed.Tokens:
        sizes = np.maximum(np.diff(tokens.offsets) - self.n + 1, 0)
        starts = ranges(tokens.offsets[:-1], sizes)
        words = [tokens.terms.take(to_arrow(tokens.codes[place:][starts])) for place in range(self.n)]
        terms = pc.binary_join_element_wise(*words, strings([" "])[0])
        return testbed.Tokens(terms, np.arange(len(terms)), offsets_of(sizes))

    def _of_characters(self, tokens: testbed.Tokens) -> testbed.Tokens:
        """Cut up each distinct term once, and put its n-grams in the place of each of its tokens."""
        used = np.bincount(tokens.codes, minlength=len(tokens.terms)) > 0
        space, nothing = strings([" ", ""])
        data, bounds = to_bytes(pc.binary_join_element_wise(space, tokens.terms.filter(to_arrow(used)), space, nothing))
        characters = np.append(np.flatnonzero(data[: bounds[-1]] & 0xC0 != 0x80), bounds[-1])  # where UTF-8 starts one
        edges = np.searchsorted(characters, bounds)
        counts = np.maximum(np.diff(edges) - self.n + 1, 1)
        firsts = ranges(edges[:-1], counts)
        starts, ends = characters[firsts], characters[np.minimum(firsts + self.n, np.repeat(edges[1:], counts))]
        terms = from_bytes(data[ranges(starts, ends - starts)], offsets_of(ends - starts))
        words = (np.cumsum(used) - 1)[tokens.codes]
        codes = ranges(offsets_of(counts)[words], counts[words])
        return testbed.Tokens(terms, codes, offsets_of(counts[words])[tokens.offsets])
