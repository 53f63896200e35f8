"""Rows of a spreadsheet that are not data: units under the header, and totals at the foot."""

from __future__ import annotations

import contextlib
import logging
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from testbed.formats.cells.columns import BadCell, text_of
from testbed.formats.cells.values import column_numbers

log = logging.getLogger("testbed")
_UNIT = re.compile(r"[-–—%$€£°]*|\([^\d()]{1,20}\)|\[[^\d\[\]]{1,20}\]")
_SUMS, _MEANS = ("total", "totals", "grand total", "sum"), ("average", "mean")


def without_margins(table: pa.Table, lines: np.ndarray, path: Path, is_top: bool = True) -> tuple[pa.Table, np.ndarray]:
    """Return the table and its lines, without such rows."""
    if len(table) < 2 or table.num_columns < 2:
        return table, lines
    if is_top and all(_UNIT.fullmatch(cell) for cell in _row(table, 0)):
        log.info("%s, line %d holds units, and is left out", path, lines[0])
        table, lines = table[1:], lines[1:]
    if _ends_in_totals(table):
        log.info("%s, line %d sums up the rows above it, and is left out", path, lines[-1])
        table, lines = table[:-1], lines[:-1]
    return table, lines


def _row(table: pa.Table, row: int) -> list[str]:
    return [text_of(column[row].as_py()).strip() for column in table.columns]


def _ends_in_totals(table: pa.Table) -> bool:
    """Say whether the last row is labelled as a total, and is one. A film may be called Total."""
    cells = _row(table, len(table) - 1)
    label = next(filter(None, cells), "").lower().rstrip(": ")
    if label not in _SUMS + _MEANS or len(table) < 3:
        return False
    for column in table.columns:
        with contextlib.suppress(BadCell):
            values = column_numbers(column, table.columns)
            above, last = values[:-1][~np.isnan(values[:-1])], values[-1]
            if len(np.unique(above)) > 1 and np.isclose(
                above.sum() if label in _SUMS else above.mean(), last, 1e-4, 0.005
            ):
                return True
    return False
