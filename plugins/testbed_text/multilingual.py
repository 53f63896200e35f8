"""Character n-grams, which need no language (McNamee and Mayfield, Information Retrieval 2004)."""

from typing import ClassVar

from pydantic import Field

import testbed
from testbed_text.words import BREAKS, words


class Multilingual(testbed.Tokenizer):
    """Each folded word and its character n-grams, which match its other forms in any language.

    A word has a space at both ends. Scripts without spaces give the same n-grams as under `simple`.
    """

    by_word: ClassVar[bool] = True
    breaks: ClassVar[str] = BREAKS

    n: int = Field(default=4, ge=2, le=32, description="How many characters make a term.")

    def tokenize(self, text: str) -> list[str]:
        return words(text, cut=self._grams)

    def _grams(self, word: str) -> list[str]:
        grams = []
        for part in word.split("'"):
            grams.append(whole := f" {part} ")
            if len(whole) > self.n:
                grams += [whole[at : at + self.n] for at in range(len(whole) - self.n + 1)]
        return grams
