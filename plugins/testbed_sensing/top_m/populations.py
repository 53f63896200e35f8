"""Who can be watched, and how often they truly post: from a power law, a file of means or an activity log."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed import formats
from testbed_sensing.top_m.environments import Activity

MOST_USERS = 20_000_000
MOST_SLOTS = 10_000_000
_ALIASES = {"author": ("user", "username", "screen_name"), "p": ("probability", "mean")}
log = logging.getLogger("testbed")


@dataclass(frozen=True)
class Population:
    """The users' names and true rates. A rate in a replay is the share of the replayed slots with a post."""

    names: pa.Array
    means: np.ndarray
    activity: Activity | None = None


def power_law(users: int, peak: float, exponent: float) -> Population:
    """Return users named by their rank i, with p = peak · i^(-exponent)."""
    ranks = np.arange(1, users + 1)
    return Population(formats.to_arrow(ranks).cast(pa.large_string()), peak * ranks.astype(float) ** -exponent)


def read_arms(source: Any, *, rename: Mapping[str, str], encoding: str) -> Population:
    """Read a table of `author` and `p`."""
    table = formats.read_table(source, need=("author", "p"), rename=rename, aliases=_ALIASES, encoding=encoding)
    names, users = numbered(table.keys("author"))
    if len(names) < len(users):
        first, again = np.flatnonzero(users == np.bincount(users).argmax())[:2]
        raise table.repeated(first, again, f"the user {names[users[first]].as_py()!r}")
    given = table.numbers("p")
    if len(wrong := np.flatnonzero(~((given >= 0) & (given <= 1)))):
        found = "blank" if np.isnan(given[wrong[0]]) else f"{given[wrong[0]]:g}"
        raise table.error(int(wrong[0]), f"p must be a probability from 0 to 1, but it is {found}")
    means = np.empty(len(names))
    means[users] = given
    return Population(names, means)


def read_activity(
    source: Any,
    *,
    slot: float | None,
    slots: int | None,
    rename: Mapping[str, str],
    timezone: str | None,
    encoding: str,
) -> Population:
    """Read a log of `author` and `time`, and cut it into slots from its first post on.

    Without `slot`, a length in seconds, the whole log makes `slots` slots. Without `slots` there are as many as it has.
    """
    table = formats.read_posts(source, need=("author", "time"), rename=rename, timezone=timezone, encoding=encoding)
    names, users = numbered(table.keys("author", unique=False))
    times = table.times()
    if len(blank := np.flatnonzero(np.isnan(times))):
        raise table.error(int(blank[0]), "the time is blank")
    places, count = _slots_of(times - times.min(), slot, slots)
    posts = np.unique((places * len(names) + users)[places < count])
    activity = Activity(posts % len(names), np.searchsorted(posts // len(names), np.arange(count + 1)))
    return Population(names, np.bincount(activity.users, minlength=len(names)) / count, activity)


def _slots_of(elapsed: np.ndarray, slot: float | None, slots: int | None) -> tuple[np.ndarray, int]:
    """Return each post's slot, and the number of slots to replay."""
    span = float(elapsed.max())
    if slot is None:
        if slots is None:
            raise testbed.Error("say how to cut the log: give the length of a slot, or the number of slots")
        if span == 0:
            raise testbed.Error("all posts of the activity log have the same time, so it cannot be cut into slots")
        log.info("the log is cut into %s slots of %s", f"{slots:,}", duration_text(span / slots))
        return np.minimum(elapsed * slots // span, slots - 1).astype(np.int64), slots
    held = int(span // slot) + 1
    count = min(held, slots or held)
    if count > MOST_SLOTS:
        raise testbed.Error(f"the log has {held:,} slots of {duration_text(slot)}; the limit is {MOST_SLOTS:,}")
    if held != (slots or held):
        which = "the first" if count < held else "so only"
        log.info(
            "the log has %s slots of %s; %s %s are replayed", f"{held:,}", duration_text(slot), which, f"{count:,}"
        )
    return np.minimum(elapsed // slot, count).astype(np.int64), count


def numbered(authors: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct users, sorted so that no result depends on row order, and each author's place among them.

    Of several spellings of one name, such as `Ann`, `ann` and `@ann`, the one that sorts first is kept.
    """
    encoded = authors.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    spellings = encoded.dictionary.take(order)
    users = formats.to_numpy(user_keys(spellings).dictionary_encode().indices)  # numbered as they first come
    firsts = np.unique(users, return_index=True)[1]
    if len(firsts) > MOST_USERS:
        raise testbed.Error(f"there are {len(firsts):,} users; the limit is {MOST_USERS:,}")
    places = np.argsort(formats.to_numpy(order))[formats.to_numpy(encoded.indices)]
    return spellings.take(formats.to_arrow(firsts)), users[places].astype(np.int64)


def user_keys(names: pa.Array) -> pa.Array:
    """Return what the spellings of each name share."""
    if pc.all(pc.string_is_ascii(names)).as_py():
        return pc.ascii_ltrim(pc.ascii_lower(names), "@")
    return formats.strings([formats.name_key(name).lstrip("@") for name in names.to_pylist()])


def slot_seconds(slot: str | float | None) -> float | None:
    """Return the length of a slot, if one is given, as seconds or as text such as `6h`."""
    return None if slot is None else formats.parse_duration(slot)


def duration_text(seconds: float) -> str:
    """Return a length of time in the largest unit of which it has two or more."""
    units = (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{round(seconds / size, 3 if size == 1 else 1):,.12g} {name}"
