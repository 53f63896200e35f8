"""What a column's name says about it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

import testbed

# Names arrive in lower case, so `viewCount` is `viewcount`, and these look inside words.
SOCIAL = re.compile(
    r"(?<!re)(?<!over)view|like|comment|post(?!er)|tweet|share|follow|favou?rite|sentiment|mention|subscri"
    r"|(up|down)vote"
)
AFTER_RELEASE = re.compile(r"gross|revenue|earnings|takings|box.?office|(?<!up)(?<!down)vote")
VERDICT = re.compile(
    r"rating|critic|tomato|review|award|oscar|nominat|profit|^(score|stars|rank)$"
    r"|(meta|imdb|tmdb|rt|user|audience|cinema|average|avg|mean).?(score|rank)"
)
"""Numbers in such a column are known only after release too. Labels, such as an age rating, are known before."""
CODED = re.compile(r"(genre|category)s?([ _]?(id|code)s?)?$")
"""Numbers in such a column are labels."""
IDENTIFYING = re.compile(r"(?<!genre)(?<!category)[ _]id$|^unnamed")


def spelled(asked: Iterable[str], known: Collection[str], parameter: str) -> list[str]:
    """Return the names that a user asked for as the data spells them."""
    own = {_key(name): name for name in known}
    if unknown := [name for name in asked if _key(name) not in own]:
        raise testbed.Error(f"{parameter}: there is no {unknown[0]!r}. Choose from: {', '.join(known) or 'nothing'}.")
    return [own[_key(name)] for name in asked]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
