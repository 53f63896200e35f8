"""Splitting alone."""

from typing import ClassVar

import testbed


class Whitespace(testbed.Tokenizer):
    """Split at white space and change nothing, for text that is tokenized already."""

    by_word: ClassVar[bool] = True

    def tokenize(self, text: str) -> list[str]:
        return text.split()
