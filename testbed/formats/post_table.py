"""Posts of social media, under standard column names."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.data.arrays import strings, to_arrow, to_numpy
from testbed.formats.cells.columns import as_text, lengths, lists_of, matches
from testbed.formats.cells.names import Names
from testbed.formats.cells.times import zone_of
from testbed.formats.cells.values import filled
from testbed.formats.tables.batches import Batch
from testbed.formats.tables.table import Table

# `\w` leaves out the combining marks, without which Indic, Thai, Hebrew and Arabic words fall apart.
_WORD = (
    r"\w\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0df3"
    r"\u0e31-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u17b4-\u17d3\u200c\u200d"
)
# A link, a hashtag and a mention in a text. The one group of the last two is the name, without its sign.
LINK = re.compile(r"""(?:https?://|\bwww\.)[^\s<>"“”]*[^\s<>"“”.,;:!?'’)\]…]""", re.IGNORECASE)
"""Matches a link in a post, without the punctuation after it."""
HASHTAG = re.compile(rf"[#＃](?<![{_WORD}&].)(?!\d++(?![{_WORD}]))([{_WORD}]+)")
"""Matches a hashtag. Its group is the tag without the sign."""
MENTION = re.compile(r"[@＠](?<![A-Za-z0-9_].)([A-Za-z0-9_]+)")
"""Matches a mention. Its group is the name without the sign."""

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
    """A `Table` of posts, in the order of their files, that also finds their hashtags, mentions and links."""

    def text(self, name: str) -> pa.LargeStringArray:
        """Return a column as tidy text. `reply_to` is "" for no post, however the file says so."""
        if name != "reply_to":
            return super().text(name)
        # pandas writes 12.0 for 12 in a column with gaps, and some clients write 0 or -1 for none.
        return pc.replace_substring_regex(as_text(filled(self.column(name))), r"^(?:0|-1)(?:\.0)?$|^(\d+)\.0$", r"\1")

    @cached_property
    def ids(self) -> pa.LargeStringArray:
        """The ids, which must differ. Posts without ids are numbered from 1."""
        return self.keys("id") if "id" in self else to_arrow(np.arange(1, len(self) + 1)).cast(pa.large_string())

    def without_repeats(self) -> Self:
        """Return the posts less those that repeat an earlier one's id, time and text, as overlapping searches do."""
        if "id" not in self or len(self.text("id").unique()) == len(self):
            return self
        parts = [self.text(name) for name in ("id", "time", "text") if name in self]
        rows = pc.binary_join_element_wise(*parts, strings(["\0"])[0]).dictionary_encode().indices
        first = lengths(parts[0]) == 0
        first[np.unique(to_numpy(rows), return_index=True)[1]] = True
        if repeats := np.count_nonzero(~first):
            logging.getLogger("testbed").info("rows that repeat an earlier post are left out: %s", f"{repeats:,}")
        return self.where(first)

    def hashtags(self) -> pa.LargeListArray:
        """Return the hashtags of each post, in lower case and without the sign."""
        return self._found("[#＃]", lambda word: HASHTAG.findall(_without_links(word).lower()))

    def mentions(self) -> pa.LargeListArray:
        """Return the names that each post mentions, in lower case and without the sign."""
        return self._found("[@＠]", lambda word: MENTION.findall(_without_links(word).lower()))

    def links(self) -> pa.LargeListArray:
        """Return the links of each post: those under `urls`, or else those in its text."""
        written = self._found(r"://|(?i:www\.)", LINK.findall)
        if "urls" not in self:
            return written
        given = self.lists("urls")
        return pc.if_else(pc.list_value_length(given).cast(pa.bool_()), given, written)

    @cached_property
    def _words(self) -> tuple[pa.Array, np.ndarray]:
        """The pieces between white space of all texts, and where those of each post start."""
        words = pc.ascii_split_whitespace(self.text("text") if "text" in self else as_text(pa.nulls(len(self))))
        return words.values, to_numpy(words.offsets)

    def _found(self, sign: str, find: Callable[[str], list[str]]) -> pa.LargeListArray:
        """Apply `find` once to each distinct word in which an RE2 pattern occurs."""
        words, starts = self._words
        signed = np.flatnonzero(matches(words, sign))
        encoded = pc.dictionary_encode(words.take(to_arrow(signed)))
        found = lists_of(list(map(find, encoded.dictionary.to_pylist()))).take(encoded.indices)
        offsets = to_numpy(found.offsets)[np.searchsorted(signed, starts)]
        return pa.LargeListArray.from_arrays(to_arrow(offsets), found.values)


def _without_links(word: str) -> str:
    return LINK.sub(" ", word) if "/" in word else word


def read_posts(
    source: Any,
    *,
    need: Sequence[str] = ("text",),
    rename: Mapping[str, str] | None = None,
    timezone: str | None = None,
    empty: bool = False,
    encoding: str = "utf-8",
) -> Posts:
    """Read posts from any table, or tweets as Twitter's API and archives write them.

    The standard columns are id, text, time, author, lang, reply_to, urls, lat, lon and profile_location. Others are
    kept. `rename` maps a standard name to the file's own. Times that name no zone are in `timezone`, or in UTC.
    A file with no posts is an error, unless `empty`.
    """
    zone_of(timezone)
    names = Names(need, ALIASES, rename or {})
    return Posts.of(Batch.all_of(source, names, encoding), names, source, timezone, empty)
