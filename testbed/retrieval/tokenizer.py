"""Tokenizers."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from testbed.core.method import Method, named

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Tokens:
    """Tokenized texts as arrays: text `i` is `terms[codes[offsets[i] : offsets[i + 1]]]`."""

    terms: pa.LargeStringArray
    """The terms' texts. It may hold terms that no text uses."""
    codes: np.ndarray
    """For each token, in order, its position in `terms`."""
    offsets: np.ndarray
    """Where each text's tokens start, and where the last one's end."""


class Tokenizer(Method):
    """Turns text into terms. The text arrives in Unicode's composed form (NFC)."""

    kind: ClassVar[str] = "tokenizer"

    by_word: ClassVar[bool] = False
    """Declares that a text's terms are those of its white-space-separated words in turn. Each is then seen once."""
    breaks: ClassVar[str] = ""
    """With `by_word`, declares ASCII characters that it treats just as white space. That leaves fewer words to see."""

    @abstractmethod
    def tokenize(self, text: str) -> list[str]:
        """Return the terms of a text, in order."""


class DerivedTokenizer(Tokenizer):
    """Makes its terms from another tokenizer's, on arrays. `tokenize` is the plain statement of the same thing."""

    base: Tokenizer = named("english", "The tokenizer whose terms are the material.")

    @abstractmethod
    def derive(self, tokens: Tokens) -> Tokens:
        """Return new tokens for the same texts. Its terms need not be distinct."""
