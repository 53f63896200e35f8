"""How a post is written (Weerkamp and de Rijke, ACL 2008; Massoudi, Tsagkias, de Rijke and Weerkamp, ECIR 2011).

The smoothing, `English` and `RareWords` are ours.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

import testbed
from testbed_microblog.marks import LINK
from testbed_microblog.posts import PostPrior, matches, occurrences

_NOT_PROSE = rf"{LINK}|[@＠#＃][\pL\pN_]+|^\s*RT\b"
_EMOTICON = (
    r"[:;=]['’]?-?(?:[()\[\]/\\|*]|[DPpOo]\b)|</?3\b|\^_+\^|-_+-|>_+<"
    r"|[\x{2600}-\x{27bf}\x{2b50}\x{1f300}-\x{1f3fa}\x{1f400}-\x{1faff}]"
)
_FUNCTION_WORD = r"(?i)\b(?:the|of|to|in|for|and|on|is|with|at)\b"


class Length(PostPrior):
    """ln(1 + the post's number of terms)."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        return np.log1p(index.lengths[docs])


class Emoticons(PostPrior):
    """The log of the share of words that are no emoticon or emoji, with one such word added."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        texts = _prose(index, docs)
        words = occurrences(pc.replace_substring_regex(texts, _EMOTICON, " "), r"[\pL\pN]\S*")
        return _log_share(words, occurrences(texts, _EMOTICON))


class Shouting(PostPrior):
    """The log of the share of words that are not all capitals, with one such word added. One letter is no shout."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        texts = _prose(index, docs)
        words = occurrences(texts, r"\pL[\pL\pM'’]*")
        apart = pc.replace_substring_regex(texts, r"[^\pL\pM'’]+|$", "  ")
        shouted = occurrences(apart, r"(?:^| )\p{Lu}[\pM'’]*\p{Lu}[\p{Lu}\pM'’]* ")
        return _log_share(words - shouted, shouted)


class Capitalisation(PostPrior):
    """The log of the share of sentences that do not start in lower case, with one such sentence added."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        marked = pc.replace_substring_regex(_prose(index, docs), r"^|[.!?]\s", "\0")
        sentences, lower = (occurrences(marked, rf"\x00[^\pL\pN\x00]*{first}") for first in (r"[\pL\pN]", r"\p{Ll}"))
        return _log_share(sentences - lower, lower)


class English(PostPrior):
    """1 for a post with one of ten common English function words, such as `the`: a sign of English sentences."""

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        return matches(_prose(index, docs), _FUNCTION_WORD)


class RareWords(PostPrior):
    """Minus the share of the post's terms that hardly any other has: a sign of misspelling or another language."""

    posts: int = Field(default=2, ge=1, description="A term is rare if at most so many posts have it.")

    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        vectors = index.vectors(docs)
        rare = np.bincount(vectors.rows, index.df[vectors.terms] <= self.posts, len(docs))
        return -rare / np.maximum(index.distinct[docs], 1)


def _prose(index: testbed.Index, docs: np.ndarray) -> pa.Array:
    return pc.replace_substring_regex(index.texts(docs), _NOT_PROSE, " ")


def _log_share(good: np.ndarray, bad: np.ndarray) -> np.ndarray:
    return np.log((good + 1) / (good + bad + 1))
