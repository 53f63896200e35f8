"""Who published each row of a table and when, and which rows only repeat another."""

import bisect
import contextlib
import datetime as dt
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import strings
from testbed.formats.cells.columns import matches
from testbed.formats.tables.table import Table

_SOURCES = "source", "outlet", "publisher", "publication", "site", "domain", "author", "url"
_TIMES = "time", "date", "published", "published_at", "publish_date", "date_publish", "pub_date", "created_at"
_RETWEET = r"^(?:RT:? @[\w.@-]+:?\s*)+"
_DAY = 86400


class Provenance:
    """The source and the date of articles or posts, and their retweets and repeats. Rows count from 0."""

    def __init__(self, table: Table, timezone: str | None = None) -> None:
        self._table, self._timezone = table, timezone
        self._time = next((name for name in _TIMES if name in table), None)

    def of(self, row: int) -> dict[str, str | None]:
        """Return a row's `source` and `date`. The date is ISO 8601 or, if the column cannot be read, as written."""
        names = ["author"] if "platform" in self._table else _SOURCES  # a tweet's `source` is the app that sent it
        given = (self._table.text(name)[row].as_py() for name in names if name in self._table)
        source = next((own for own in given if own and not own.startswith("<a ")), "")
        date = self._table.text(self._time)[row].as_py() if self._time else None
        if not np.isnan(self._known_times[row]):
            with contextlib.suppress(ValueError, OverflowError):
                moment = dt.datetime.fromtimestamp(self._known_times[row] + _DAY / 2 * self._is_day[row], dt.UTC)
                date = moment.date().isoformat() if self._is_day[row] else f"{moment:%Y-%m-%dT%H:%M:%SZ}"
        return {"source": re.sub(r"^https?://(?:www\.)?([^/]+).*", r"\1", source) or None, "date": date or None}

    @cached_property
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last second at which each row may have appeared: a date with no time is its whole day."""
        if self._time is None:
            cause = f"a window needs dates, in a column called {', '.join(_TIMES[:2])} or {_TIMES[2]}"
            raise InputError(cause, self._table.paths[0])
        times = self._table.times(self._time, self._timezone)
        if np.isnan(times).any():
            raise self._table.error(int(np.isnan(times).argmax()), "a window needs dates, and this row has none")
        return times, times + (_DAY - 1) * self._is_day

    def near(self, rows: Any, other: "Provenance", other_rows: Any, window: float) -> np.ndarray:
        """Say of pairs of rows, here and in `other`, whether they are at most `window` seconds apart."""
        (first, last), (other_first, other_last) = self.spans, other.spans
        return (first[rows] - other_last[other_rows] <= window) & (other_first[other_rows] - last[rows] <= window)

    def folded(self, rows: Iterable[int]) -> list[list[int]]:
        """Group rows whose texts differ only in case, punctuation, links, `RT @name:` or a cut-off end.

        Groups are in the order in which they come. Within one, the original is first, and then the earliest.
        """
        keys, is_repost = self._keys
        groups: dict[str | int, list[int]] = {}
        for row in rows:
            groups.setdefault(keys[row] or row, []).append(row)
        times = np.nan_to_num(self._known_times, nan=np.inf)
        return [
            sorted(own, key=lambda row: (is_repost[row], times[row], row)) if len(own) > 1 else own
            for own in groups.values()
        ]

    @cached_property
    def _keys(self) -> tuple[list[str], np.ndarray]:
        table, texts = self._table, self._table.text("text")
        bare = pc.replace_substring_regex(texts, rf"{_RETWEET}|\bhttps?:\S*|\b(?:h|ht|htt|https?)\s?…$", "")
        keys = pc.utf8_lower(pc.replace_substring_regex(bare, r"[^\pL\pM\pN]+", "")).to_pylist()
        is_repost = matches(texts, _RETWEET)
        if len(cut := np.flatnonzero(is_repost & matches(texts, r"(?:…|\.\.\.)$"))):
            ordered = sorted(set(keys))
            for row in cut.tolist():  # a cut text becomes the longest that goes on from it
                place = bisect.bisect_left(ordered, keys[row])
                while (
                    len(keys[row]) >= 40 and place + 1 < len(ordered) and ordered[place + 1].startswith(ordered[place])
                ):
                    place += 1
                keys[row] = ordered[place]
        if "repost_of" in table and "id" in table:
            originals = pc.index_in(table.text("repost_of"), value_set=table.text("id")).to_pylist()
            keys = [key if row is None else keys[row] for key, row in zip(keys, originals, strict=True)]
            is_repost = is_repost | matches(table.text("repost_of"), ".")
        return keys, is_repost

    @cached_property
    def _known_times(self) -> np.ndarray:
        with contextlib.suppress(InputError):
            if self._time:
                return self._table.times(self._time, self._timezone)
        return np.full(len(self._table), np.nan)

    @cached_property
    def _is_day(self) -> np.ndarray:
        written = self._table.text(self._time) if self._time else strings([])
        return ~matches(written, r":|^[\d.]{9,}$|^\d{1,7}$") | matches(written, r"^\d\d?\.\d\d?\.\d+$| 00:00:00[.0]*$")
