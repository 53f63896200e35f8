"""Reddit: the listings and comment trees of its API, and submissions and comments as dumps and tables have them."""

import re
from collections.abc import Iterator
from typing import Any

from testbed.formats.posts.fields import KEY, REVISION, Post, Record, object_among, objects, seconds, texts, unescaped

_GONE = ("[deleted]", "[removed]")


def posts_in(value: Record) -> Iterator[Post]:
    """Yield the submissions and the comments of a thing, with their replies."""
    data = value.get("data")
    if data is None:
        yield post_of_row(value), value
        inner = objects([value.get("replies")])
    elif value.get("kind") in ("t1", "t3"):
        inner = objects([data])
    else:
        inner = objects(data) or objects(object_among(data).get("children"))
    for thing in inner:
        yield from posts_in(thing)


def post_of_row(row: Record) -> dict[str, Any]:
    """Return a submission or a comment. What was deleted is blank, or `[deleted]` would be the busiest author."""
    text, title = unescaped(row.get("selftext") or row.get("body") or row.get("text")) or "", row.get("title")
    own, parent, link = row.get("id"), row.get("parent_id"), unescaped(row.get("url")) or ""
    if parent and not str(own).startswith(("t1_", "t3_")):
        parent = re.sub(r"^t[13]_", "", str(parent))
    is_link = str(row.get("is_self")).lower() != "true" and "reddit.com/r/" not in link
    return {
        "id": own,
        "title": unescaped(title),
        "text": "" if text in _GONE else text.replace("&#x200B;", ""),
        "time": row.get("created_utc"),
        "author": "" if row.get("author") in _GONE else row.get("author"),
        "reply_to": parent,
        "repost_of": str(row.get("crosspost_parent") or "").removeprefix("t3_") or None,
        "urls": texts(link) if is_link else [],
        KEY: f"{'t3' if title else 't1'} {own}" if own else None,
        REVISION: seconds(row.get("edited")),
    }
