"""What the methods share: values of posts that are worked out once, their times, and a run's topics one by one."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed import formats

HOUR = 3600.0
_POSTS_AT_ONCE = 1 << 16


class PostPrior(testbed.Prior):
    """A prior that depends on the post alone. It looks at each post once, when that is first a candidate."""

    @abstractmethod
    def of_posts(self, index: testbed.Index, docs: np.ndarray) -> np.ndarray:
        """Return the log value of each of these documents."""

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, docs = candidates.index, candidates.run.docs
        key = type(self), self.model_dump_json(exclude={"weight"})
        known = index.remember(key, lambda: np.full(index.documents, np.nan))
        new, _ = distinct(docs[np.isnan(known[docs])], index)
        for start in range(0, len(new), _POSTS_AT_ONCE):
            some = new[start : start + _POSTS_AT_ONCE]
            known[some] = self.of_posts(index, some)
        return known[docs]


def distinct(docs: np.ndarray, index: testbed.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return the different documents, ascending, and the place of each of `docs` among them."""
    present = np.zeros(index.documents, bool)
    present[docs] = True
    return np.flatnonzero(present), np.cumsum(present, dtype=np.int32)[docs] - 1


def topics_of(run: testbed.Run | testbed.Queries) -> Iterator[slice]:
    """Yield the entries of each topic."""
    return itertools.starmap(slice, itertools.pairwise(run.offsets.tolist()))


def idf(df: np.ndarray, documents: int) -> np.ndarray:
    return np.log((documents + 1) / (df + 0.5))


def occurrences(texts: pa.Array, pattern: str) -> np.ndarray:
    """Count the matches of an RE2 pattern in each text. After a match, `^` and `\\b` see a new start."""
    return formats.to_numpy(pc.count_substring_regex(texts, pattern))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Say whether each text has a match of an RE2 pattern."""
    return formats.to_numpy(pc.match_substring_regex(texts, pattern))


def field_among(index: testbed.Index, names: Sequence[str]) -> str | None:
    """Return the first of these fields that the documents have."""
    return next((name for name in names if name in index.fields), None)


def stored(index: testbed.Index, docs: np.ndarray, field: str, name: str) -> formats.Posts:
    """Return a field of some documents as the column `name` of posts, which read it however it was written."""
    return formats.read_posts(
        pa.Table.from_arrays([index.field(field, docs), formats.to_arrow(docs)], [name, "id"]), need=()
    )


def listed_links(index: testbed.Index, docs: np.ndarray) -> pa.Array:
    """Return, as one text for each document, the links in its field `urls`."""
    empty, space = formats.strings(["", " "])
    if (field := field_among(index, ("urls", "links", "expanded_urls"))) is None:
        return pa.repeat(empty, len(docs))
    return pc.binary_join(stored(index, docs, field, "urls").lists("urls"), space)


def times_of(index: testbed.Index, docs: np.ndarray) -> np.ndarray:
    """Return the times of these documents, each of which must have one."""
    times = index.times[docs]
    if np.isnan(times).any():
        raise testbed.Error(f"the document {index.ids[int(docs[np.isnan(times).argmax()])].as_py()!r} has no time")
    return times


def ages(request: testbed.Request, run: testbed.Run) -> np.ndarray:
    """Return each entry's age in hours at its topic's time or, if that has none, at the time of its newest entry."""
    times = times_of(request.index, run.docs)
    now = [
        times[entries].max(initial=-np.inf) if topic.time is None else topic.time
        for topic, entries in zip(request.topics, topics_of(run), strict=True)
    ]
    return np.maximum(np.array(now)[run.rows] - times, 0) / HOUR
