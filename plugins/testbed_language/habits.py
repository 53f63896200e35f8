"""Hashtags, links, mentions and replies by language (Weerkamp, Carter and Tsagkias, WebSci 2011)."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from testbed.analysis import mean_interval, share_interval
from testbed.formats import UNDETERMINED, Posts, to_frame, to_numpy
from testbed_language.keys import keys_of
from testbed_language.labeller import Labeller
from testbed_language.stream import Stream, labels_of
from testbed_language.world import name_of


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, if the posts allow one."""

    value: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Habits:
    """For one language, the share of posts that have each feature, and its count per post."""

    name: str
    posts: int
    share: dict[str, Estimate]
    per_post: dict[str, Estimate]


@dataclass(frozen=True)
class Usage:
    """The habits of each language, the commonest first and `und` last."""

    languages: dict[str, Habits]
    notes: list[str]

    def describe(self) -> dict[str, Any]:
        """Return it all as JSON values."""
        return asdict(self)

    def records(self) -> list[dict[str, Any]]:
        """Return a dictionary for each language. An estimate has its interval beside it, in `_low` and `_high`."""
        records = []
        for language, habits in self.languages.items():
            record: dict[str, Any] = {"lang": language, "name": habits.name, "posts": habits.posts}
            for kind, estimates in (("share", habits.share), ("per_post", habits.per_post)):
                for feature, estimate in estimates.items():
                    column, (low, high) = f"{feature}_{kind}", estimate.interval or (np.nan, np.nan)
                    record |= {column: estimate.value, f"{column}_low": low, f"{column}_high": high}
            records.append(record)
        return records

    def to_frame(self) -> Any:
        """Return `records` as a pandas frame."""
        return to_frame(self.records())

    def save(self, path: str | Path) -> None:
        """Write the plot as .png, .svg or .pdf or, with the tables, as .html."""
        from testbed_language import usage_report

        usage_report.write(self, Path(path))


def usage_by_language(posts: Posts, labeller: Labeller, *, identify: bool = False) -> Usage:
    """Measure usage. The labeller gives the language of posts that have no `lang` or, with `identify`, of all."""
    stream, labels = Stream(posts), labels_of(posts)
    unknown = (labels == "") | identify
    if unknown.any():
        labels[unknown] = labeller.label(stream).labels.languages[unknown]
    counts = {name: to_numpy(pc.list_value_length(getattr(stream, name))) for name in ("hashtags", "links", "mentions")}
    marked = "reply_to" in posts
    replies = pc.match_substring_regex(*((stream.reply_to, r".") if marked else (stream.texts, r"^\s*@[\pL\pN_]")))
    (authors,) = keys_of(stream.authors)
    groups = -1 - np.arange(len(labels))  # a post with no author is a group of its own
    groups[authors.posts] = authors.codes

    habits = {}
    for language, rows in _rows_by_language(labels).items():
        own = {name: values[rows] for name, values in counts.items()}
        present = {name: values > 0 for name, values in own.items()} | {"replies": to_numpy(replies)[rows]}
        habits[language] = Habits(
            name_of(language),
            len(rows),
            {name: Estimate(float(has.mean()), share_interval(has, groups[rows])) for name, has in present.items()},
            {name: _count(values, groups[rows]) for name, values in own.items()},
        )
    notes = [
        f"Intervals are 95%, {'by author' if len(authors.posts) else 'taking posts as independent'}.",
        f"A reply {'has a `reply_to`' if marked else 'starts with a mention'}.",
        f"The language of {unknown.sum():,} of {len(labels):,} posts was identified from their text and context."
        if unknown.any()
        else "Languages are those of the column `lang`.",
    ]
    return Usage(habits, notes)


def _count(values: np.ndarray, groups: np.ndarray) -> Estimate:
    """Counts that are all the same say nothing of their spread, so they get no interval."""
    interval = mean_interval(values, groups) if np.ptp(values) else None
    return Estimate(float(values.mean()), interval and (max(interval[0], 0.0), interval[1]))


def _rows_by_language(labels: np.ndarray) -> dict[str, np.ndarray]:
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels.tolist()):
        rows.setdefault(label, []).append(row)
    order = sorted(rows, key=lambda label: (label == UNDETERMINED, -len(rows[label]), label))
    return {label: np.array(rows[label]) for label in order}
