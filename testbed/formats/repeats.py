"""One row for each post of a platform: its latest version, however often pages, streams and edits have given it."""

import itertools
import logging
import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from testbed.data.arrays import to_arrow
from testbed.formats.posts.fields import KEY, REVISION
from testbed.formats.records.parsers import Parsed
from testbed.formats.tables.batches import Batch

B = TypeVar("B", bound=Batch)


def each_post_once(batches: Iterator[B]) -> Iterator[B]:
    """Yield batches as they are or, if the first rows are a platform's, with only the latest row of each post."""
    for batch in batches:
        table = batch.parsed()[0]
        if KEY in table.column_names:
            yield from _latest(itertools.chain([batch], batches))
        else:
            yield batch
        if len(table):
            break
    yield from batches


def _latest(batches: Iterator[B]) -> Iterator[B]:
    """The last row may replace the first, so the batches wait in a temporary file, and only their keys in memory."""
    latest: dict[str, tuple[float, int]] = {}
    outdated, row, places = [], 0, []
    with tempfile.TemporaryFile() as waiting:
        for batch in batches:
            table = batch.parsed()[0]
            for key, revision in zip(_values(table, KEY), _values(table, REVISION), strict=True):
                if key is not None:
                    version = revision or 0, -row
                    if (other := latest.get(key)) is not None:
                        outdated.append(-min(version, other)[1])
                    latest[key] = max(version, other or version)
                row += 1
            pickle.dump(batch.parsed(), waiting)
            places.append(partial(type(batch), batch.path, batch.names))
        if outdated:
            logging.getLogger("testbed").info(
                "repeats and older versions of posts are left out: %s", f"{len(outdated):,}"
            )
        keep = np.ones(row, bool)
        keep[outdated] = False
        waiting.seek(0)
        for batch_of in places:
            table, lines = pickle.load(waiting)
            yield batch_of(partial(_rows, table, lines, keep[: len(table)]))
            keep = keep[len(table) :]


def _values(table: pa.Table, name: str) -> list:
    return table[name].to_pylist() if name in table.column_names else [None] * len(table)


def _rows(table: pa.Table, lines: np.ndarray, keep: np.ndarray) -> Parsed:
    return (table, lines) if keep.all() else (table.filter(to_arrow(keep)), lines[keep])
