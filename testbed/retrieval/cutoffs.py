"""What a topic may not see: posts from after its time and, on request, the document that has its own id."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from testbed.core.errors import Error
from testbed.data.arrays import positions, strings, to_numpy
from testbed.data.run import Run
from testbed.data.topic import Topic
from testbed.retrieval.engine.contract import Limits

if TYPE_CHECKING:
    from testbed.retrieval.corpus import Corpus

_BY_ID, _BY_TIME = 0, 1


def allowed(limits: Limits, run: Run) -> np.ndarray:
    """Say for each entry whether it is within its topic's limits."""
    keep = run.docs != limits.skip[run.rows]
    timed = np.flatnonzero(limits.clock[run.rows] >= 0)
    rows = run.rows[timed]
    keep[timed] &= limits.ticks[limits.clock[rows], run.docs[timed]] <= limits.latest[rows]
    return keep


def limits_of(ids: pa.Array, corpus: Callable[[], "Corpus"], topics: Sequence[Topic], drop_self: bool) -> Limits:
    """Return the limits of topics on some documents. The corpus is asked for only if their times are needed."""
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
    if (clock == _BY_TIME).any():
        ticks[_BY_TIME] = _microseconds(_times(ids, corpus()))
    return Limits(skip, clock, latest, ticks)


def check_cut(
    topics: Sequence[Topic], qrels: Mapping[str, Mapping[str, int]], corpus: Callable[[], "Corpus"] | None
) -> None:
    """Refuse times that hide most of the relevant documents, as the date of an article does to the posts about it."""
    by_time = any(topic.time is not None and topic.last_id is None for topic in topics)
    relevant = Run.from_dict(
        {
            topic.id: {
                doc: 1 for doc, grade in qrels.get(topic.id, {}).items() if grade > 0 and (by_time or doc.isdecimal())
            }
            for topic in topics
        }
    )
    if by_time:
        if corpus is None:
            return  # the stage that needs the documents' times says so
        relevant = corpus().numbered(relevant.where((corpus().find_docs(relevant.ids) >= 0)[relevant.docs]))
    hidden = np.count_nonzero(~allowed(limits_of(relevant.ids, corpus, topics, False), relevant))  # type: ignore[arg-type]
    if hidden > len(relevant.docs) / 2:
        raise Error(
            f"a topic sees only documents up to its time, which hides {hidden:,} of the {len(relevant.docs):,} "
            "relevant ones. If that is a date of publication, give the topics' field another name, such as 'published'."
        )


def _as_numbers(ids: pa.Array) -> np.ndarray:
    try:
        return to_numpy(ids.cast(pa.int64()))
    except pa.ArrowInvalid as error:
        raise Error(f"the topics have a querytweettime, so every document id must be a number. {error}") from None


def _times(ids: pa.Array, corpus: "Corpus") -> np.ndarray:
    if "time" not in corpus.fields:
        raise Error(
            "the topics have times, and see only earlier documents; but no document has the field 'time'. "
            "Give the documents that field, or give the topics' another name."
        )
    times = corpus.times if ids is corpus.ids else np.append(corpus.times, np.nan)[corpus.find_docs(ids)]
    if np.isnan(times).any():
        doc = ids[int(np.argmax(np.isnan(times)))].as_py()
        raise Error(f"the topics have times, and see only earlier documents; but the document {doc!r} has no time")
    return times


def _microseconds(seconds: np.ndarray | float) -> np.ndarray:
    return np.round(np.multiply(seconds, 1e6)).astype(np.int64)
