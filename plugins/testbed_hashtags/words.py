"""Words in a form that is shared across languages as far as spelling allows."""

from __future__ import annotations

import math
from collections import Counter
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii
from scipy.sparse import csr_array

from testbed.formats import name_key, strings, to_numpy
from testbed_hashtags.matrices import item_matrix, members, with_values

_STEM_LETTERS = 5
_NOT_PROSE = r"(?:https?:|www\.)\S*|@\w+|&\w+;"
_TAG = r"[#＃][\pL\pM\pN_]+"
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2})"


def tag_name(written: str) -> str:
    """Return a tag that a user typed as the reader of posts gives it."""
    return name_key(written.strip().lstrip("#＃").rstrip(".,"))


def plain(word: str) -> str:
    """Return a word in lower-case Latin letters and digits: `Челябинск` gives `chelyabinsk`."""
    return "".join(filter(str.isalnum, anyascii(word))).lower()


def frequency(word: str, language: str) -> float:
    """Return log₁₀ of a word's uses in a billion words of a language, or 0 if it is under 3 or unknown."""
    import wordfreq

    listed = {"tl": "fil", "no": "nb"}.get(language, language)
    share = wordfreq.get_frequency_dict(listed, "small").get(word) if listed in _listed_languages() else None
    return math.log10(share) + 9 if share else 0.0


@cache
def _listed_languages() -> frozenset[str]:
    import wordfreq

    return frozenset(wordfreq.available_languages("small"))


def cut_tags(texts: pa.Array) -> Counter[str]:
    """Count the tags that end a text before an ellipsis, where a retweet may have cut them short."""
    last = pc.extract_regex(texts, rf"(?P<tag>{_TAG}) ?(?:…|\.\.\.)$").drop_null()
    return Counter(map(tag_name, last.field("tag").to_pylist()))


def without_tags(texts: pa.Array) -> pa.Array:
    """Return texts without their hashtags."""
    return pc.replace_substring_regex(texts, _TAG, " ")


def stem_matrix(texts: pa.Array) -> csr_array:
    """Return texts by stems. A stem is a word's first five Latin letters, so `miners` and `mineros` share one."""
    in_texts, pieces = item_matrix(pc.utf8_split_whitespace(texts))
    pieces = pc.replace_substring_regex(pc.utf8_lower(pieces), _NOT_PROSE, " ")
    pieces = pc.replace_substring_regex(pieces, _UNSPACED, r" \1 ")
    in_pieces, words = item_matrix(pc.split_pattern_regex(pieces, r"[^\pL\pM\pN]+"))
    stems = pc.dictionary_encode(strings([plain(word)[:_STEM_LETTERS] for word in words.to_pylist()]))
    long_enough = to_numpy(pc.utf8_length(stems.dictionary)) > 1
    counts = in_texts @ (in_pieces @ members(to_numpy(stems.indices))[long_enough].T)
    return with_values(counts, counts.data > 0)
