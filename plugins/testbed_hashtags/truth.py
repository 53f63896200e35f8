"""The true clusters of tags: from labelled posts, from a list of tags, or from pairs of translations."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

import testbed
from testbed.formats import Posts, Table, read_table
from testbed_hashtags.graph import components
from testbed_hashtags.matrices import best_columns, members
from testbed_hashtags.stream import Stream
from testbed_hashtags.words import tag_name

log = logging.getLogger("testbed")
_ALIASES = {
    "tag": ("hashtag",),
    "event": ("cluster", "topic", "group", "label"),
    "translation": ("translated",),
    "id": ("post_id", "tweet_id"),
}


def read_truth(source: Any, posts: Posts, stream: Stream, encoding: str) -> dict[str, str]:
    """Return the true cluster of each of the stream's tags that has one. With no source, the posts' `event` says."""
    if source is None:
        if "event" not in posts:
            raise testbed.Error("scoring needs an `event` column in the posts, or `truth` under [data]")
        return _by_majority(posts.text("event").to_pylist(), stream)
    table = read_table(source, aliases=_ALIASES, encoding=encoding)
    if "tag" in table and "event" in table:
        truth = _listed(table)
    elif "tag" in table and "translation" in table:
        truth = _paired(table)
    elif "id" in table and "event" in table:
        events = dict(zip(table.keys("id").to_pylist(), table.text("event").to_pylist(), strict=True))
        return _by_majority([events.get(post, "") for post in posts.ids.to_pylist()], stream)
    else:
        cause = "the truth needs the columns tag and event, tag and translation, or id and event"
        raise testbed.InputError(f"{cause}; it has {', '.join(table.columns)}", table.paths[0])
    used = {tag: truth[tag] for tag in stream.tags if tag in truth}
    if len(used) < len(truth):
        log.info("%d of the truth's %d tags have too few uses to be scored", len(truth) - len(used), len(truth))
    return used


def _by_majority(events: list[str], stream: Stream) -> dict[str, str]:
    """A tag belongs to its most common event; in a tie, to the one whose name sorts first."""
    names, codes = np.unique(np.array(events, object), return_inverse=True)
    named = names != ""
    best = best_columns((stream.tagged @ members(codes)[named].T).tocsr())[0]
    names = names[named]
    return {tag: names[event] for tag, event in zip(stream.tags, best.tolist(), strict=True) if event >= 0}


def _listed(table: Table) -> dict[str, str]:
    truth: dict[str, str] = {}
    for row, (tag, event) in enumerate(zip(_tags(table), table.text("event").to_pylist(), strict=True)):
        if event and truth.setdefault(tag, event) != event:
            raise table.error(row, f"the tag {tag!r} is in both {truth[tag]!r} and {event!r}")
    return truth


def _paired(table: Table) -> dict[str, str]:
    """Tags that pairs connect are one cluster. A tag with a blank translation has none."""
    tags = _tags(table)
    others = [tag_name(other) or tag for tag, other in zip(tags, table.text("translation").to_pylist(), strict=True)]
    names, codes = np.unique(np.array(tags + others, object), return_inverse=True)
    clusters = components(codes[: len(tags)], codes[len(tags) :], len(names))
    first = np.unique(clusters, return_index=True)[1]
    return dict(zip(names, names[first[clusters]], strict=True))


def _tags(table: Table) -> list[str]:
    return [tag_name(tag) for tag in table.keys("tag", unique=False).to_pylist()]
