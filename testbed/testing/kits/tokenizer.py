"""A tokenizer."""

import re
from typing import ClassVar

from pydantic import Field

import testbed


class Example(testbed.Tokenizer):
    """Lower-case words, cut to their first letters: a stemmer for any language."""

    by_word: ClassVar[bool] = True  # no term spans white space, so each distinct word is tokenized once

    letters: int = Field(default=5, ge=1, description="How many letters of each word are kept.")

    def tokenize(self, text: str) -> list[str]:
        return [word[: self.letters] for word in re.findall(r"\w+", text.lower())]
