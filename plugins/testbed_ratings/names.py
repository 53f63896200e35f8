"""What a column's name says about it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

import testbed

SOCIAL = {
    "view", "like", "dislike", "comment", "post", "tweet", "retweet", "share", "follower", "favorite", "favourite",
    "sentiment", "mention", "subscriber", "upvote", "downvote",
}  # fmt: skip
AFTER_RELEASE = {"gross", "revenue", "boxoffice", "office", "vote"}
CODED = {"genre", "category"}
"""Numbers in such a column are labels."""
IDENTIFYING = {"id", "unnamed"}


def has_word(name: str, words: Collection[str]) -> bool:
    """Say whether a name holds one of the words, or its plural."""
    return any(word in words or word.removesuffix("s") in words for word in re.findall(r"[^\W\d_]+", name))


def spelled(asked: Iterable[str], known: Collection[str], parameter: str) -> list[str]:
    """Return the names that a user asked for as the data spells them."""
    own = {_key(name): name for name in known}
    if unknown := [name for name in asked if _key(name) not in own]:
        raise testbed.Error(f"{parameter}: there is no {unknown[0]!r}. Choose from: {', '.join(known) or 'nothing'}.")
    return [own[_key(name)] for name in asked]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
