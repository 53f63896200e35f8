"""Posts as identifiers and priors see them, which is without their labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.formats import UNDETERMINED, Posts, from_bytes, language_code, read_posts, read_table, strings, to_numpy

_MOST_LANGUAGES = 500


@dataclass(frozen=True)
class Pages:
    """The text of linked pages."""

    urls: pa.Array
    texts: pa.Array


class Stream:
    """A column for each thing that is known of the posts, apart from their language. What is unknown is empty."""

    def __init__(self, posts: Posts, pages: Pages | None = None) -> None:
        self.ids = posts.ids
        self.texts = posts.text("text")
        self.authors = pc.utf8_ltrim(pc.utf8_lower(optional(posts, "author")), "@")
        self.reply_to = optional(posts, "reply_to")
        self.moments = _moments(posts)
        """The rank of each post's time, or -1 if it has none. In a file with no times, the row."""
        self.pages = pages or Pages(strings([]), strings([]))
        content = {name: posts.column(name) for name in ("text", "urls") if name in posts}
        self._content = replace(posts, data=pa.table(content))

    @cached_property
    def hashtags(self) -> pa.Array:
        """Each post's hashtags, as a list."""
        return self._content.hashtags()

    @cached_property
    def mentions(self) -> pa.Array:
        """The users that each post mentions, as a list."""
        return self._content.mentions()

    @cached_property
    def links(self) -> pa.Array:
        """Each post's links, as a list."""
        return self._content.links()


@dataclass(frozen=True)
class Labelled:
    """Posts, and beside them each one's language, which is empty where it is unknown."""

    stream: Stream
    labels: np.ndarray

    @property
    def languages(self) -> list[str]:
        """The languages that occur."""
        return sorted(set(self.labels) - {"", UNDETERMINED})


def read_labelled(source: Any, pages: Pages | None = None, **options: Any) -> Labelled:
    """Read posts of which at least one has a `lang`. The options are those of `read_posts`."""
    posts = read_posts(source, need=("text", "lang"), **options)
    labelled = Labelled(Stream(posts, pages), labels_of(posts))
    if not labelled.languages:
        raise posts.error(0, "no post has a language in `lang`")
    if len(labelled.languages) > _MOST_LANGUAGES:
        raise posts.error(0, f"`lang` has over {_MOST_LANGUAGES} different values, so it cannot hold languages")
    return labelled


def read_pages(source: Any, encoding: str = "utf-8") -> Pages | None:
    """Read a table of `url` and `text`, if there is a source."""
    if source is None:
        return None
    table = read_table(source, need=("url", "text"), encoding=encoding)
    return Pages(table.text("url"), table.text("text"))


def labels_of(posts: Posts) -> np.ndarray:
    """Return the posts' `lang` in the standard spelling."""
    encoded = pc.dictionary_encode(optional(posts, "lang"))
    return np.array([language_code(label) for label in encoded.dictionary.to_pylist()], object)[
        to_numpy(encoded.indices)
    ]


def optional(posts: Posts, name: str) -> pa.Array:
    """Return a text column, all empty if the posts lack it."""
    return posts.text(name) if name in posts else from_bytes(np.zeros(0, np.uint8), np.zeros(len(posts) + 1, np.int64))


def _moments(posts: Posts) -> np.ndarray:
    times = posts.times("time") if "time" in posts else np.full(len(posts), np.nan)
    if np.isnan(times).all():
        return np.arange(len(posts))
    return np.where(np.isnan(times), -1, np.unique(times, return_inverse=True)[1])
