"""Posts of social media, under standard column names."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.data.arrays import strings, to_arrow, to_numpy
from testbed.formats.cells.columns import as_text, lengths, lists_of, matches, text_of, tidy
from testbed.formats.cells.names import Names
from testbed.formats.cells.times import zone_of
from testbed.formats.cells.values import filled
from testbed.formats.posts.entities import LINK, hashtags_in, mentions_in, name_key
from testbed.formats.posts.fields import HASHTAGS, MENTIONS
from testbed.formats.repeats import each_post_once
from testbed.formats.tables.batches import Batch
from testbed.formats.tables.table import Table

log = logging.getLogger("testbed")
_TOTAL, _NUMBER = re.compile(r"(?i)(?:grand )?totals?:?"), re.compile(r"[\d.,% -]*")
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
            log.info("rows that repeat an earlier post are left out: %s", f"{repeats:,}")
        return self.where(first)

    def hashtags(self) -> pa.LargeListArray:
        """Return the hashtags of each post, in lower case and without the sign."""
        return self._as_marked(HASHTAGS, self._found("[#＃]", hashtags_in))

    def mentions(self) -> pa.LargeListArray:
        """Return the names that each post mentions, in lower case and without the sign."""
        return self._as_marked(MENTIONS, self._found("[@＠]", mentions_in))

    def links(self) -> pa.LargeListArray:
        """Return the links of each post: those under `urls`, or else those in its text."""
        written = self._found(r"://|\.[A-Za-z]{2}|(?i:www\.)", LINK.findall)
        if "urls" not in self:
            return written
        given = self.lists("urls")
        return pc.if_else(pc.list_value_length(given).cast(pa.bool_()), given, written)

    def _as_marked(self, name: str, written: pa.LargeListArray) -> pa.LargeListArray:
        """Return the names that the platform has marked, for the posts that say so, and those written for the rest."""
        if name not in self:
            return written
        rows = zip(self.column(name).to_pylist(), written.to_pylist(), strict=True)
        return lists_of([own if marked is None else list(map(name_key, marked)) for marked, own in rows])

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


def read_posts(
    source: Any,
    *,
    need: Sequence[str] = ("text",),
    rename: Mapping[str, str] | None = None,
    timezone: str | None = None,
    empty: bool = False,
    encoding: str = "utf-8",
    titles: bool = True,
) -> Posts:
    """Read posts from any table, or as Twitter, Bluesky, Mastodon, Reddit or Telegram writes them.

    The standard columns are id, text, time, author, lang, reply_to, urls, lat, lon and profile_location. Others are
    kept. `rename` maps a standard name to the file's own, or to a path such as `user.name`. Times that name no zone are
    in `timezone`, or in UTC. With `titles`, a post's own title opens its text, unless `rename` names the text. A file
    with no posts is an error, unless `empty`.
    """
    zone_of(timezone)
    titles = titles and "text" not in (rename or {})
    names = Names(need, ALIASES | {"text": (*ALIASES["text"], *["title"] * titles)}, rename or {})
    posts = Posts.of(each_post_once(Batch.all_of(source, names, encoding)), names, source, timezone, empty)
    if totals := _totals(posts):
        posts = posts.where(~np.isin(np.arange(len(posts)), totals))
    if "text" not in posts.columns or not len(posts):
        return posts
    given = text = posts.text("text")
    if (markup := matches(text, r"(?s)^<p>.*</p>$")).any():
        from testbed.formats.posts.mastodon import plain_text

        plain = strings(list(map(plain_text, text.filter(to_arrow(markup)).to_pylist())))
        text = pc.replace_with_mask(text, to_arrow(markup), tidy(plain))
    if titles and "title" in posts:
        text = _under_titles(posts.text("title"), text)
    if text is given:
        return posts
    return replace(posts, data=posts.data.set_column(posts.columns.index("text"), "text", text))


def _under_titles(titles: pa.Array, texts: pa.Array) -> pa.Array:
    """Put each title above its text, unless it heads other texts too, as that of a thread does."""
    pairs = list(zip(titles.to_pylist(), texts.to_pylist(), strict=True))
    heads = Counter(title for title, text in set(pairs) if text)
    own = [not text or (heads[title] == 1 and not text.startswith(title)) for title, text in pairs]
    return strings(["\n".join(pair).strip() if joins else pair[1] for pair, joins in zip(pairs, own, strict=True)])


def _totals(posts: Posts) -> list[int]:
    """Return the last rows of spreadsheets that hold only a label such as Total, and numbers: a count, as a rule."""
    found = []
    for row in np.flatnonzero(np.diff(posts.files, append=-1)).tolist():
        if (path := posts.paths[posts.files[row]]) is None or re.search(r"(?i)json|\.parquet", "".join(path.suffixes)):
            continue
        cells = {name: text_of(posts.data[name][row].as_py() or None).strip() for name in posts.columns}
        words = [cell for name, cell in cells.items() if name != "platform" and not _NUMBER.fullmatch(cell)]
        labelled = bool(words) and all(map(_TOTAL.fullmatch, words))
        if labelled and all(cells.get(name) in (None, "", *words) for name in ("id", "time")):
            log.info("%s, line %d sums up the rows above it, and is left out", path, posts.lines[row])
            found.append(row)
    return found
