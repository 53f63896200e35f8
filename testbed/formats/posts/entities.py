"""Hashtags, mentions and links in a text, by the rules of twitter-text. docs/formats.md lists where they differ."""

import itertools
import re
import unicodedata


def _marks() -> str:
    """Return the combining marks, as ranges. `\\w` lacks them, and Indic, Thai, Hebrew and Arabic words need them."""
    blocks = (
        (0x300, 0x2100),
        (0x2CE0, 0x3100),
        (0xA660, 0xAC00),
        (0xFB1E, 0xFB1F),
        (0x11000, 0x11400),
        (0x1E900, 0x1E950),
    )
    marks = [code for block in blocks for code in range(*block) if unicodedata.category(chr(code))[0] == "M"]
    runs = [[code for _, code in run] for _, run in itertools.groupby(enumerate(marks), lambda own: own[1] - own[0])]
    return "".join(f"{chr(run[0])}-{chr(run[-1])}" for run in runs)


# Joiners, and punctuation that stands inside words in Hebrew, Japanese, Tibetan and Catalan.
_INNER = "\u200c\u200d\ua67e\u05be\u05f3\u05f4\uff5e\u301c\u309b\u309c\u30a0\u30fb\u3003\u0f0b\u0f0c\xb7"
_IN_TAG = rf"[\w{_marks()}{_INNER}]"
_ACCENTED = "\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0300-\u036f\u1e00-\u1eff"

_HOST = r"(?:[\w-]++\.)+(?:xn--[a-z0-9-]++|[a-z]{2,}+)|\d++(?:\.\d++){3}|(?:[\w-]++\.)+[^\W\d_]{2,}+"
_BARE_HOST = r"(?:[a-z0-9-]++\.)+(?:com|org|net|edu|gov|info|(?:co|ac)\.[a-z]{2}|[a-z]{2}(?=/\w))(?![a-z0-9@+-])"
_PATH_END = rf"[a-z0-9{_ACCENTED}\u0400-\u052f=_#/+-]"
_IN_PATH = rf"(?:{_PATH_END}|[!*';:,.$%\[\]~&|@\u2013])"
_BRACKETS = rf"\((?:{_IN_PATH}|\({_IN_PATH}++\))++\)"
_PATH = rf"(?::\d++)?(?:/(?:(?:{_IN_PATH}|{_BRACKETS})*(?:{_PATH_END}|{_BRACKETS}))?)?"
_QUERY = r"(?:\?[a-z0-9!?*'();:&=+$/%#\[\]_.,~|@-]*[a-z0-9_&=#/-])?"
_START = rf"https?://(?:{_HOST})|(?<![\w-])www\.(?:{_HOST})|(?<![{_ACCENTED}_./-]){_BARE_HOST}"

LINK = re.compile(rf"(?<![a-z0-9@＠$#＃])(?:https?://t\.co/[a-z0-9]++|(?:{_START}){_PATH}){_QUERY}", re.IGNORECASE)
"""Matches a link in a post, without the punctuation after it."""
HASHTAG = re.compile(rf"[#＃](?<!(?:&|{_IN_TAG}).)(?!\u20e3)(?=[\d_{_INNER}]*+[^\W\d_])({_IN_TAG}++)(?![#＃]|://)")
"""Matches a hashtag. Its group is the tag without the sign."""
MENTION = re.compile(
    r"[@＠](?:(?<![A-Za-z0-9_!#$%&*@＠].)|(?<=(?<![A-Za-z0-9_+~.-])[Rr][Tt].))"
    r"([A-Za-z0-9-]++\.bsky\.social|[A-Za-z0-9_]++(?:@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)+)?)"
    rf"(?![@＠{_ACCENTED}]|://)"
)
"""Matches a mention. Its group is the name without the sign."""


def name_key(name: str) -> str:
    """Return what the spellings of a hashtag or a user's name share: lower case, at ordinary width, and `i` for `İ`."""
    plain = unicodedata.normalize("NFKC", name)
    is_spelled_out = plain.count(" ") > name.count(" ")  # a ligature such as ﷺ stands for several words
    return (name if is_spelled_out else plain).lower().replace("i\u0307", "i")


def hashtags_in(text: str) -> list[str]:
    """Return the key of each hashtag that is not part of a link."""
    return list(map(name_key, HASHTAG.findall(_without_links(text))))


def mentions_in(text: str) -> list[str]:
    """Return the key of each mention that is not part of a link."""
    return list(map(name_key, MENTION.findall(_without_links(text))))


def _without_links(text: str) -> str:
    return LINK.sub(" ", text) if "." in text else text
