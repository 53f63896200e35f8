"""TREC runs, read and written."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import strings, to_arrow, to_bytes, to_numpy
from testbed.data.run import Run, numbered_ids
from testbed.formats.cells.columns import WHITE_SPACE, first_repeat, matches, shown, text_of
from testbed.formats.tables.table import Table
from testbed.formats.trec.triples import Form, Shape, read_triples

_RUN = Form(
    value="score",
    other_names=("sim", "similarity"),
    shapes=(
        Shape("MS MARCO's result (topic, document, rank)", 3, 1, 2, mark="rank"),
        Shape("a result (topic, Q0, document, rank, score, name)", 6, 2, 4, runs_on=True),
    ),
)
_LINES = 1 << 16  # written at a time
_LARGEST_SINGLE = 0x7F7FFFFF  # the bits of the largest float32


def read_run(source: Any, encoding: str = "utf-8") -> Run:
    """Read a run from a TREC or MS MARCO file, any table, a frame, named tuples, or topic to document to score.

    The scores alone give the order; where there are only ranks, the score is minus the rank.
    A document may stand only once in a ranking.
    """
    if isinstance(source, Run):
        return source
    is_nested = isinstance(source, Mapping) and all(isinstance(docs, Mapping) for docs in source.values())
    if is_nested and not any(source.values()):
        return Run.from_dict(source)
    entries = _entries(read_triples(source, _RUN, encoding))
    pa.default_memory_pool().release_unused()  # the text of the file, for NumPy to use
    run = Run.ranked(*entries)
    if is_nested and not all(source.values()):
        return run.select(list(dict.fromkeys([*map(text_of, source), *run.topics])))
    return run


def _entries(table: Table) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray, pa.Array]:
    """Return what `Run.ranked` takes, having checked that no document stands twice in a ranking."""
    topics, docs = table.data["topic"].combine_chunks(), table.column("doc")
    rows, (ids, codes) = to_numpy(topics.indices), numbered_ids(docs)
    pa.default_memory_pool().release_unused()
    if repeat := first_repeat(rows * np.int64(len(docs)) + codes):
        doc, topic = shown(docs[repeat[0]].as_py()), shown(topics[repeat[0]].as_py())
        raise table.repeated(*repeat, f"document {doc} of topic {topic}")
    return topics.dictionary.to_pylist(), rows, codes, _scores(table, rows), ids


def _scores(table: Table, rows: np.ndarray) -> np.ndarray:
    """Return the scores, or minus the ranks. Numbers that may as well be scores or grades are no ranks."""
    if "rank" not in table:
        return to_numpy(table.data["score"])
    ranks, fix = table.numbers("rank"), "if these are scores, start the file with the header: qid docno score"
    if (unfit := (ranks != np.round(ranks)) | (ranks < 0) | (ranks >= 2**31)).any():
        raise table.error(int(unfit.argmax()), f"with no score, each result needs a whole number as its rank; {fix}")
    if repeat := first_repeat((rows.astype(np.int64) << 31) + ranks.astype(np.int64)):
        raise table.repeated(*repeat, f"the topic's rank {text_of(ranks[repeat[0]])} ({fix})")
    steps = np.diff(ranks)[rows[1:] == rows[:-1]]
    if ranks.min() > 1 or (len(steps) and (steps < 0).all() and table.paths[0]):
        raise table.error(0, f"ranks start at 0 or 1 and rise, and these do not; {fix}")
    return -ranks


def write_run(run: Run, name: str = "testbed") -> Iterator[bytes]:
    """Yield a run as TREC lines.

    Scores are exact, except that one which single precision would tie with a higher one moves just below it.
    """
    topics = strings(run.topics)
    for ids, unfit in ((topics, f"^#|^$|{WHITE_SPACE}"), (run.ids, f"^$|{WHITE_SPACE}")):
        if (bad := matches(ids, unfit)).any():
            raise InputError(f"a TREC run cannot hold the id {shown(ids[int(bad.argmax())].as_py())}")
    scores, ranks = _apart_in_single_precision(run), run.ranks
    numerals = to_arrow(np.arange(ranks.max(initial=0) + 1)).cast(pa.large_string())
    space, q0, ending = strings([" ", "Q0", ("_".join(name.split()) or "testbed") + "\n"])
    for start in range(0, len(scores), _LINES):
        rows, docs, rank, score = (to_arrow(own[start : start + _LINES]) for own in (run.rows, run.docs, ranks, scores))
        fields = topics.take(rows), q0, run.ids.take(docs), numerals.take(rank), score.cast(pa.large_string()), ending
        data, offsets = to_bytes(pc.binary_join_element_wise(*fields, space))
        yield data[: offsets[-1]].tobytes()


def _apart_in_single_precision(run: Run) -> np.ndarray:
    """Return scores that differ as float32 wherever they differ now. Equal scores stay equal."""
    with np.errstate(over="ignore"):
        bits = run.scores.astype(np.float32).view(np.int32).astype(np.int64)
    places = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # neighbouring float32 values are neighbouring integers
    finite = np.minimum(places, _LARGEST_SINGLE).clip(int(run.sizes.max(initial=0)) - _LARGEST_SINGLE)
    # Each new score must lie one place below the last, and each topic starts afresh.
    slack = np.cumsum(np.diff(run.scores, prepend=0) != 0) - (run.rows.astype(np.int64) << 33)
    apart = np.minimum.accumulate(finite + slack) - slack
    moved = np.copysign(np.abs(apart).astype(np.int32).view(np.float32), apart)
    return np.where(apart == places, run.scores, moved)
