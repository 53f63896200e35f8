"""Compare two outputs value by value."""

import numpy as np
import pyarrow as pa

from testbed.data.arrays import one_piece
from testbed.data.run import Run, align, entry_keys
from testbed.store import tables

_RANKING = ["unit", "doc", "score"]


def equivalent(old: pa.Table, new: pa.Table) -> bool:
    """Say whether two tables have the same rows, with floats that differ only by rounding."""
    if old.column_names != new.column_names or old.num_rows != new.num_rows:
        return False
    try:
        both = tables.canonical(
            pa.concat_tables([tables.canonical(old), tables.canonical(new)], promote_options="default")
        )
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return False
    columns = {name: one_piece(both[name]) for name in both.column_names}
    floats = {name: tables.numbers(column) for name, column in columns.items() if pa.types.is_floating(column.type)}
    keys = {
        name: tables.codes_of(tables.coded_column(column)) for name, column in columns.items() if name not in floats
    }
    halves = np.arange(old.num_rows), np.arange(old.num_rows, both.num_rows)
    if old.column_names == _RANKING and "score" in floats and old.num_rows:
        first, second = (half[np.argsort(keys["unit"][half], kind="stable")] for half in halves)
        if not tables.close(floats["score"][first], floats["score"][second]).all():
            return False
        tied = _tied_at_the_cut(keys["unit"][first], floats["score"][first])
        halves = first[~tied], second[~tied]
    first, second = (half[np.lexsort([key[half] for key in keys.values()])] for half in halves)
    same_keys = all(np.array_equal(key[first], key[second]) for key in keys.values())
    return same_keys and all(tables.close(values[first], values[second]).all() for values in floats.values())


def rankings_within(old: pa.Table, new: pa.Table, tolerance: float) -> bool:
    """Say whether no score has moved by more than `tolerance`. A result that only one has must be that near its cut."""
    if not old.column_names == new.column_names == _RANKING:
        return False
    runs = align([Run.from_table(old), Run.from_table(new)])
    if not np.array_equal(runs[0].sizes, runs[1].sizes):
        return False
    _, *shared = np.intersect1d(entry_keys(runs[0]), entry_keys(runs[1]), assume_unique=True, return_indices=True)
    moves = [np.abs(runs[0].scores[shared[0]] - runs[1].scores[shared[1]]), np.abs(runs[0].scores - runs[1].scores)]
    for run, other, own in zip(runs, runs[::-1], shared, strict=True):
        moves.append(np.delete(run.scores - other.scores[other.offsets[1:][run.rows] - 1], own))
    return bool(np.concatenate(moves).max(initial=0) <= tolerance)


def _tied_at_the_cut(units: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Mark the entries of full rankings that tie with the last. Rounding decides which of those make the cut."""
    _, starts, sizes = np.unique(units, return_index=True, return_counts=True)
    last, best = (np.repeat(scores[at], sizes) for at in (starts + sizes - 1, starts))
    return np.repeat(sizes == sizes.max(), sizes) & tables.close(scores, last) & ~tables.close(best, last)
