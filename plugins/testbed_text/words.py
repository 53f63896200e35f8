"""What a word is, and its stem."""

import re
import string
import threading
from collections.abc import Callable

import Stemmer

from testbed_text.scripts import terms

# The 33 words that Lucene's English analyser drops.
STOP_WORDS = frozenset({
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no", "not", "of",
    "on", "or", "such", "that", "the", "their", "then", "there", "these", "they", "this", "to", "was", "will", "with",
})  # fmt: skip
BREAKS = string.punctuation.replace("'", "")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
_TYPESET_ASCII = re.compile("[\0-\x7f\u2010-\u2027]*")  # with dashes, quotation marks, bullets and dots
_stemmers = threading.local()  # a stemmer has state


def words(text: str, keep: str = "", cut: Callable[[str], list[str]] | None = None) -> list[str]:
    """Return the folded runs of letters, digits and marks, with any apostrophe inside, or what `cut` makes of each.

    Scripts without spaces give n-grams. `keep` names letters that must stay apart from their variants.
    """
    if text.isascii():
        found = [text.lower()] if text.isalnum() else _ASCII_WORD.findall(text.lower())
    elif _TYPESET_ASCII.fullmatch(text):
        found = _ASCII_WORD.findall(text.lower().replace("’", "'"))
    else:
        return terms(text, keep, cut)
    return [part for word in found for part in cut(word)] if cut else found


def stems(found: list[str], language: str) -> list[str]:
    """Return the Snowball stem of each word."""
    if (stemmer := getattr(_stemmers, language, None)) is None:
        stemmer = Stemmer.Stemmer(language, 0)  # without its cache: each word is asked only once
        setattr(_stemmers, language, stemmer)
    return stemmer.stemWords(found)
