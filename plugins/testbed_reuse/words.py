"""Texts as the words that passages are made of, and that a copy is measured in.

Where a script does not show where words end, pieces of about that size stand in. In Chinese and Japanese a piece is a
character. In Thai, Lao, Burmese and Khmer one ends at each vowel or tone mark, so a copy is cut as its source is.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed.formats import offsets_of, ranges, to_arrow, to_numpy

_CHARACTER = "[\u3040-\u30ff\u3400-\u9fff]"
_MARK = "[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d1]"
_IN_NGRAMS = r"[\p{Hangul}\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}]"
_CUT = " \u2060"  # the word joiner, which no reader sees, tells a cut from a real space


@dataclass(frozen=True)
class Words:
    """Texts, split into words. Text `i` has the words `offsets[i]:offsets[i + 1]`; `tokens` has a row a word."""

    words: pa.Array
    offsets: np.ndarray
    tokens: testbed.Tokens

    @classmethod
    def of(cls, texts: pa.Array, tokenizer: testbed.Tokenizer) -> "Words":
        spaced = pc.replace_substring_regex(texts, _CHARACTER, r" \0 ")
        spaced = pc.replace_substring_regex(spaced, rf"({_MARK})(\pL)", rf"\1{_CUT}\2")
        lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))
        words = lists.flatten()
        tokens = _without_ngrams(words, testbed.encode(words, tokenizer))
        return cls(words, offsets_of(to_numpy(pc.list_value_length(lists))), tokens)

    def text(self, start: int, end: int) -> str:
        """Return a run of words as it was written, but for the white space."""
        text = " ".join(self.words[start:end].to_pylist())
        return text if text.isascii() else re.sub(f" ?({_CHARACTER}) ?", r"\1", f" {text}".replace(_CUT, "").strip())


def _without_ngrams(words: pa.Array, tokens: testbed.Tokens) -> testbed.Tokens:
    """Keep only the first term of a word that tokenizers cut into n-grams, or one shared word would be a passage."""
    sizes = np.diff(tokens.offsets)
    several = np.flatnonzero(sizes > 1)
    in_ngrams = to_numpy(pc.match_substring_regex(words.take(to_arrow(several)), _IN_NGRAMS))
    if not in_ngrams.any():
        return tokens
    sizes[several[in_ngrams]] = 1
    return testbed.Tokens(tokens.terms, tokens.codes[ranges(tokens.offsets[:-1], sizes)], offsets_of(sizes))
