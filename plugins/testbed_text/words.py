"""What a word is, and its stem."""

import functools
import re
import string
import threading
import unicodedata

import Stemmer

# The 33 words that Lucene's English analyser drops.
STOP_WORDS = frozenset({
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no", "not", "of",
    "on", "or", "such", "that", "the", "their", "then", "there", "these", "they", "this", "to", "was", "will", "with",
})  # fmt: skip
BREAKS = string.punctuation.replace("'", "")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
_stemmers = threading.local()  # a stemmer has state


def words(text: str) -> list[str]:
    """Return the lower-case runs of letters, digits and their marks. An apostrophe inside a word stays."""
    text = text.lower()
    if text.isascii():
        return [text] if text.isalnum() else _ASCII_WORD.findall(text)
    return _word().findall(text.replace("’", "'"))


def stems(terms: list[str], language: str) -> list[str]:
    """Return the Snowball stem of each term."""
    if (stemmer := getattr(_stemmers, language, None)) is None:
        stemmer = Stemmer.Stemmer(language, 0)  # without its cache: each word is asked only once
        setattr(_stemmers, language, stemmer)
    return stemmer.stemWords(terms)


@functools.cache
def _word() -> re.Pattern[str]:
    r"""Python's \w lacks the combining marks, without which Hindi or Tamil words fall apart."""
    scripts = map(chr, range(0x300, 0xAC00))
    marks = "".join(mark for mark in scripts if unicodedata.category(mark)[0] == "M")
    run = rf"[^\W_](?:[^\W_]|[{marks}])*"
    return re.compile(rf"{run}(?:'{run})*")
