"""English, with the Snowball stemmer (Porter, 2001)."""

from typing import ClassVar

import testbed
from testbed_text.words import BREAKS, STOP_WORDS, stems, words


class English(testbed.Tokenizer):
    """Folded words without Lucene's 33 stop words, stemmed by Snowball."""

    by_word: ClassVar[bool] = True
    breaks: ClassVar[str] = BREAKS

    def tokenize(self, text: str) -> list[str]:
        return stems([word for word in words(text) if word.removesuffix("'s") not in STOP_WORDS], "english")
