"""Words, as they are."""

from typing import ClassVar

import testbed
from testbed_text.words import BREAKS, words


class Simple(testbed.Tokenizer):
    """Folded words, with no stop list and no stemming."""

    by_word: ClassVar[bool] = True
    breaks: ClassVar[str] = BREAKS

    def tokenize(self, text: str) -> list[str]:
        return words(text)
