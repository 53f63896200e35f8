"""Short posts."""

import functools
import html
import itertools
import re
from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

import testbed
from testbed import formats
from testbed_text.folding import fold

_ENTITY = re.compile(r"&#?\w{1,32};")  # html.unescape alone would also read the `&copy` of a link's `&copy=1`
_EMOTICON = r"(?<![\d:])(?:[:;=]['’]?-?(?:\)+|\(+|[DPpOo/\\|*\]\[])|</?3+|\^_+\^|-_+-|>_+<)(?![\w/\\])"
_EMOJI = "[\U0001f1e6-\U0001f1ff]{2}|[\u2600-\u27bf\u2b50\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"


class Tweet(testbed.Tokenizer):
    """Words, and as terms of their own: mentions, links, hashtags, emoticons and emoji. HTML entities are decoded.

    A hashtag also gives the words in it, parted at capitals, digits and underscores.
    """

    by_word: ClassVar[bool] = True

    words: testbed.Tokenizer = testbed.named("english", "Turns the ordinary words into terms.")
    hashtags: bool = Field(default=True, description="Whether `#RedFox` gives the term `#redfox` besides its words.")
    mentions: bool = Field(default=True, description="Whether a mention gives a term, such as `@nasa`, or nothing.")
    links: bool = Field(default=True, description="Whether a link gives a term, such as `t.co/aB1`, or nothing.")
    emoticons: bool = Field(default=True, description="Whether each emoticon and emoji gives a term, or nothing.")

    def tokenize(self, text: str) -> list[str]:
        if text.isalnum():
            return self.words.tokenize(text)
        return [term for word in text.split() for term in self._terms(_ENTITY.sub(_decoded, word))]

    def _terms(self, word: str) -> Iterator[str]:
        position = 0
        for found in _special().finditer(word):
            yield from self.words.tokenize(word[position : found.start()])
            yield from self._special_terms(found.lastgroup, found[0])
            position = found.end()
        yield from self.words.tokenize(word[position:])

    def _special_terms(self, kind: str | None, text: str) -> Iterator[str]:
        if kind == "hashtag":
            if self.hashtags:
                yield "#" + fold(text[1:])
            yield from self.words.tokenize(" ".join(_parts(text[1:])))
        elif kind == "mention" and self.mentions:
            yield "@" + fold(text[1:])
        elif kind == "link" and self.links:
            host, slash, path = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", text).rstrip("/").partition("/")
            yield host.lower() + slash + path
        elif kind == "emoticon" and self.emoticons:
            yield re.sub(r"(?<=[:;=])-|(?<=([()3_]))\1+", "", text).lower()  # `:-)))` is `:)`
        elif kind == "emoji" and self.emoticons:
            yield text


def _decoded(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


def _parts(tag: str) -> list[str]:
    """Part `USElection2016_night` into `US`, `Election`, `2016` and `night`."""
    cuts = [
        at
        for at, (before, here) in enumerate(itertools.pairwise(tag), 1)
        if before.isdigit() != here.isdigit()
        or (here.isupper() and (before.islower() or (before.isupper() and tag[at + 1 : at + 2].islower())))
    ]
    return (
        " ".join(tag[start:stop] for start, stop in itertools.pairwise([0, *cuts, len(tag)])).replace("_", " ").split()
    )


@functools.cache
def _special() -> re.Pattern[str]:
    kinds = {
        "link": rf"(?i:{formats.LINK.pattern}|https?://\S*)",
        "hashtag": formats.HASHTAG.pattern,
        "mention": formats.MENTION.pattern,
        "emoticon": _EMOTICON,
        "emoji": _EMOJI,
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))
