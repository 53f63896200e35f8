"""What a topic may not see: posts from after its time and, on request, the document that has its own id."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from testbed.core.errors import Error
from testbed.data.arrays import positions, strings, to_numpy
from testbed.data.run import Run
from testbed.data.topic import Topic
from testbed.retrieval.engine.kernel import Limits
from testbed.retrieval.index.index import Index

_BY_ID, _BY_TIME = 0, 1


def limits_of(index: Index, topics: Sequence[Topic], drop_self: bool) -> Limits:
    """Return the limits of topics on an index."""
    return _limits(index.ids, index, topics, drop_self)


def allowed(limits: Limits, run: Run) -> np.ndarray:
    """Say for each entry whether it is within its topic's limits."""
    keep = run.docs != limits.skip[run.rows]
    timed = np.flatnonzero(limits.clock[run.rows] >= 0)
    rows = run.rows[timed]
    keep[timed] &= limits.ticks[limits.clock[rows], run.docs[timed]] <= limits.latest[rows]
    return keep


def within_limits(run: Run, topics: Sequence[Topic], drop_self: bool, index: Index | None) -> Run:
    """Cut a run that was made elsewhere. The documents' times, if a topic needs them, come from `index`."""
    return run.where(allowed(_limits(run.ids, index, topics, drop_self), run))


def _limits(ids: pa.Array, index: Index | None, topics: Sequence[Topic], drop_self: bool) -> Limits:
    skip, clock, latest = np.full(len(topics), -1), np.full(len(topics), -1), np.zeros(len(topics), np.int64)
    if drop_self:
        skip[:] = positions(strings([topic.id for topic in topics]), ids)
    for row, topic in enumerate(topics):
        if topic.last_id is not None:
            clock[row], latest[row] = _BY_ID, topic.last_id
        elif topic.time is not None:
            clock[row], latest[row] = _BY_TIME, _microseconds(topic.time)
    ticks = np.zeros((2, len(ids) if clock.max(initial=-1) >= 0 else 0), np.int64)
    if (clock == _BY_ID).any():
        ticks[_BY_ID] = _as_numbers(ids)
    if index is not None and (clock == _BY_TIME).any():
        ticks[_BY_TIME] = _microseconds(_times(ids, index))
    return Limits(skip, clock, latest, ticks)


def _as_numbers(ids: pa.Array) -> np.ndarray:
    try:
        return to_numpy(ids.cast(pa.int64()))
    except pa.ArrowInvalid as error:
        raise Error(f"the topics have a querytweettime, so every document id must be a number. {error}") from None


def _times(ids: pa.Array, index: Index) -> np.ndarray:
    if "time" not in index.fields:
        raise Error(
            "the topics have times, and see only earlier documents; but no document has the field 'time'. "
            "Give the documents that field, or give the topics' another name."
        )
    times = index.times if ids is index.ids else np.append(index.times, np.nan)[index.find_docs(ids)]
    if np.isnan(times).any():
        doc = ids[int(np.argmax(np.isnan(times)))].as_py()
        raise Error(f"the topics have times, and see only earlier documents; but the document {doc!r} has no time")
    return times


def _microseconds(seconds: np.ndarray | float) -> np.ndarray:
    return np.round(np.multiply(seconds, 1e6)).astype(np.int64)
