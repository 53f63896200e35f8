"""The Snowball stemmers (Porter, 2001)."""

from functools import cached_property
from typing import ClassVar
from unicodedata import normalize

import Stemmer
from pydantic import Field, field_validator

import testbed
from testbed_text.folding import fold
from testbed_text.words import BREAKS, stems, words

# These stemmers drop an apostrophe's suffix themselves. In other languages it parts two words, as in l'école.
_KNOW_APOSTROPHES = {"english", "turkish"}
# Letters that these stemmers must tell from their variants. They are folded in the stem.
_OWN_LETTERS = {"arabic": "\u0629", "danish": "æ", "norwegian": "æ", "turkish": "ı"}


class Snowball(testbed.Tokenizer):
    """Folded words, stemmed for one of Snowball's languages."""

    by_word: ClassVar[bool] = True
    breaks: ClassVar[str] = BREAKS

    language: str = Field(default="english", description="One of Snowball's languages, such as dutch, or porter.")
    stop_words: tuple[str, ...] = Field(default=(), description="Words to drop before stemming.")

    @field_validator("language")
    @classmethod
    def _known(cls, language: str) -> str:
        if language.lower() not in Stemmer.algorithms():
            raise ValueError(f"Snowball has no {language!r}. Choose from: {', '.join(Stemmer.algorithms())}")
        return language.lower()

    @cached_property
    def _dropped(self) -> frozenset[str]:
        return frozenset(word for given in self.stop_words for word in self._words(normalize("NFC", given)))

    def tokenize(self, text: str) -> list[str]:
        found = stems([word for word in self._words(text) if word not in self._dropped], self.language)
        return [fold(stem) for stem in found] if self.language in _OWN_LETTERS else found

    def _words(self, text: str) -> list[str]:
        if self.language == "turkish":
            text = text.replace("I", "ı")
        found = words(text, _OWN_LETTERS.get(self.language, ""))
        if self.language not in _KNOW_APOSTROPHES:
            found = [part for word in found for part in word.split("'")]
        return found
