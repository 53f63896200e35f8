"""Posts of social media, under standard column names."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.formats.arrays import to_arrow, to_numpy
from testbed.formats.blocks import blocks_of
from testbed.formats.columns import lists_of
from testbed.formats.names import Names
from testbed.formats.tables import Table
from testbed.formats.times import zone_of

# `\w` leaves out the combining marks, without which Indic, Thai, Hebrew and Arabic words fall apart.
_WORD = (
    r"\w\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0df3"
    r"\u0e31-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u17b4-\u17d3\u200c\u200d"
)
LINK = re.compile(r"""(?:https?://|\bwww\.)[^\s<>"“”]*[^\s<>"“”.,;:!?'’)\]…]""", re.IGNORECASE)
HASHTAG = re.compile(rf"[#＃](?<![{_WORD}&].)(?!\d++(?![{_WORD}]))([{_WORD}]+)")
MENTION = re.compile(r"[@＠](?<![A-Za-z0-9_].)([A-Za-z0-9_]+)")

ALIASES = {
    "id": ("id_str", "tweet_id", "post_id", "status_id", "_id", "docno", "doc_id"),
    "text": ("full_text", "tweet", "tweet_text", "content", "contents", "body", "message", "comment", "post"),
    "time": ("created_at", "timestamp", "datetime", "date_time", "tweet_created", "created_utc", "created", "date"),
    "author": ("screen_name", "username", "user_screen_name", "user", "author_id", "user_id", "handle", "sender"),
    "lang": ("language",),
    "reply_to": ("in_reply_to_status_id_str", "in_reply_to_status_id", "in_reply_to_id", "in_reply_to", "parent_id"),
    "urls": ("links", "expanded_urls"),
    "lat": ("latitude",),
    "lon": ("longitude", "lng", "long"),
    "profile_location": ("user_location",),
}


class Posts(Table):
    """A table of posts, in the order of their files."""

    @cached_property
    def ids(self) -> pa.LargeStringArray:
        """The ids, which must differ. Posts without ids are numbered from 1."""
        return self.keys("id") if "id" in self else to_arrow(np.arange(1, len(self) + 1)).cast(pa.large_string())

    def hashtags(self) -> pa.LargeListArray:
        """Return the hashtags of each post, in lower case and without the sign."""
        return lists_of(self._found("[#＃]", lambda text: HASHTAG.findall(_without_links(text).lower())))

    def mentions(self) -> pa.LargeListArray:
        """Return the names that each post mentions, in lower case and without the sign."""
        return lists_of(self._found("[@＠]", lambda text: MENTION.findall(_without_links(text).lower())))

    def links(self) -> pa.LargeListArray:
        """Return the links of each post: those under `urls`, or else those in its text."""
        written = self._found(r"://|(?i:www\.)", LINK.findall)
        if "urls" not in self:
            return lists_of(written)
        return lists_of([given or found for given, found in zip(self.lists("urls").to_pylist(), written, strict=True)])

    def _found(self, sign: str, find: Callable[[str], list[str]]) -> list[Sequence[str]]:
        """Apply `find` to the texts in which an RE2 pattern occurs."""
        found: list[Sequence[str]] = [()] * len(self)
        if "text" in self:
            texts = self.text("text")
            signed = pc.match_substring_regex(texts, sign)
            rows = np.flatnonzero(to_numpy(signed)).tolist()
            for row, text in zip(rows, texts.filter(signed).to_pylist(), strict=True):
                found[row] = find(text)
        return found


def _without_links(text: str) -> str:
    return LINK.sub(" ", text) if "/" in text else text


def read_posts(
    source: Any,
    *,
    need: Sequence[str] = ("text",),
    rename: Mapping[str, str] | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8",
) -> Posts:
    """Read posts from any table, or tweets as Twitter's API and archives write them.

    The standard columns are id, text, time, author, lang, reply_to, urls, lat, lon and profile_location. Others are
    kept. `rename` maps a standard name to the file's own. Times that name no zone are in `timezone`, or in UTC.
    """
    zone_of(timezone)
    names = Names(need, ALIASES, rename or {})
    return Posts.of(blocks_of(source, names, encoding), names, source, timezone)
