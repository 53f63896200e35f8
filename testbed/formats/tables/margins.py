"""Rows of a spreadsheet that are not data: titles, the header and its repeats, units under it, and totals."""

import contextlib
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import strings, to_arrow, to_numpy
from testbed.formats.cells.columns import BadCell, as_text, text_of
from testbed.formats.cells.names import Names, key_of, listed
from testbed.formats.cells.values import column_numbers
from testbed.formats.opening import limits
from testbed.formats.records.parsers import Parsed

log = logging.getLogger("testbed")
TOP_ROWS = 50  # the header is among these
_UNIT = re.compile(r"[-–—%$€£°]*|\([^\d()]{1,20}\)|\[[^\d\[\]]{1,20}\]")
_ID_LABEL = re.compile(r"(?i)(?:doc|document|query|topic|q|p|.*[ _-])?(?:id|no|nr|num|number|key|name|code|identifier)")
_NUMBERED_LABEL = re.compile(r"(?i)(?:col|column|field|v)[ _]?\d")
_SUMS, _MEANS = ("total", "totals", "grand total", "sum"), ("average", "mean")


def find_header(rows: Sequence[Sequence[str]], names: Names) -> tuple[int, int]:
    """Return which row is the header, below any title, and how many of the wanted columns it names.

    That is the first row to name the most of them. Failing that, it is the first that is as full as the rows below.
    Such a full row also wins if it has the needed columns, as data may hold names too: `hello,user,message`.
    """
    hits = [len(names.known.intersection(map(key_of, row))) if _may_be_header(row) else 0 for row in rows]
    sizes = [0 if is_comment(row) else _size(row) for row in rows]
    usual = max(Counter(filter(None, sizes)).most_common(), key=lambda size: size[::-1], default=(0, 0))[0]
    full = next((row for row, size in enumerate(sizes) if size and size >= usual - usual // 4), 0)
    best = max(range(len(rows)), key=lambda row: (hits[row], -row), default=0)
    if hits and hits[full] and hits[best] < sizes[best] <= sizes[full]:
        best = full if names.positions(rows[full]).keys() >= set(names.need) else best
    if rows and (hits[best] > 1 or (hits[best] and best == full) or (hits[best] and not names.bare)):
        return best, hits[best]
    return full, 0


def check_bare(rows: Sequence[Sequence[str]], columns: Sequence[str], names: Names, path: Path) -> None:
    """Refuse the top rows of a file with no known header, if they have a further column or start with a header."""
    fix = f"start the file with a header that names its columns, {listed(columns)} among them"
    wide = [row for row in rows if len(row) > len(columns)]
    if 2 * len(wide) > len(rows) and (extra := [cell for row in wide for cell in row[len(columns) :] if cell.strip()]):
        cause = f"there is no known header, and more than {len(columns)} columns: a further one has {listed(extra[:1])}"
        raise InputError(f"{cause}; {fix}", path)
    if len(rows) < 2 or len(first := [cell.strip() for cell in rows[0]]) < 2:
        return
    are_labels = all(len(cell.split()) <= 3 and len(cell) < 40 and not re.search(r"\d", cell) for cell in first)
    numbered = all(re.search(r"\d", row[0]) for row in rows[1:]) and (len(rows) > 2 or len(first[0]) > 2)
    stands_out = _ID_LABEL.fullmatch(first[0]) or numbered
    if (are_labels and (stands_out or key_of(first[1]) in names.known)) or all(map(_NUMBERED_LABEL.fullmatch, first)):
        raise InputError(f"the first row, {listed(first)}, looks like a header with unknown names; {fix}", path)


def _size(row: Sequence[str]) -> int:
    """Count the filled cells. pandas and R leave the first name of a header blank, which counts as filled."""
    filled = [bool(cell.strip()) for cell in row]
    return len(row) if len(row) > 2 and all(filled[1:]) else sum(filled)


def _may_be_header(row: Sequence[str]) -> bool:
    return len(row) <= limits.COLUMNS and all(len(cell) < 300 and "\t" not in cell.strip() for cell in row)


def is_comment(row: Sequence[str]) -> bool:
    """Say whether a row starts as a comment does."""
    return bool(row) and row[0].startswith("# ")


def without_margins(table: pa.Table, lines: np.ndarray, path: Path, is_top: bool = True) -> Parsed:
    """Return the table and its lines, without such rows."""
    if len(table) < 2 or table.num_columns < 2:
        return table, lines
    if (repeats := _repeats_of_header(table)).any():
        table, lines = table.filter(to_arrow(~repeats)), lines[~repeats]
    if is_top and len(table) and all(_UNIT.fullmatch(cell) for cell in _row(table, 0)):
        log.info("%s, line %d holds units, and is left out", path, lines[0])
        table, lines = table[1:], lines[1:]
    if len(table) > 2 and _ends_in_totals(table):
        log.info("%s, line %d sums up the rows above it, and is left out", path, lines[-1])
        table, lines = table[:-1], lines[:-1]
    return table, lines


def _repeats_of_header(table: pa.Table) -> np.ndarray:
    """Find the rows that joining files has left. The first cell may have a byte order mark."""
    repeats = np.ones(len(table), bool)
    for place, name in reversed(list(enumerate(table.column_names))):
        if repeats.any():
            cells = as_text(table.column(place))
            repeats &= to_numpy(pc.equal(cells if place else pc.utf8_ltrim(cells, "\ufeff"), strings([name])[0]))
    return repeats


def _row(table: pa.Table, row: int) -> list[str]:
    return [text_of(column[row].as_py()).strip() for column in table.columns]


def _ends_in_totals(table: pa.Table) -> bool:
    """Say whether the last row is labelled as a total, and is one. A film may be called Total."""
    label = next(filter(None, _row(table, len(table) - 1)), "").lower().rstrip(": ")
    if label not in _SUMS + _MEANS:
        return False
    for column in table.columns:
        with contextlib.suppress(BadCell):
            values = column_numbers(column, table.columns)
            above, last = values[:-1][~np.isnan(values[:-1])], values[-1]
            summary = np.sum if label in _SUMS else np.mean
            if len(np.unique(above)) > 1 and np.isclose(summary(above), last, 1e-4, 0.005):
                return True
    return False
