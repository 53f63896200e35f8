"""Spreadsheets: xlsx, xls and ods."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from testbed.errors import InputError
from testbed.formats.columns import column_of, text_of
from testbed.formats.delimited import TOP_ROWS, find_header
from testbed.formats.files import Input
from testbed.formats.names import Names


def parse_workbook(file: Input, names: Names) -> tuple[pa.Table, np.ndarray]:
    """Return the table of the sheet that names most of the wanted columns, or else the largest, and its row numbers."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False) for name in visible]
    except CalamineError as error:
        raise InputError(f"cannot be read as a workbook ({error})", file.path) from None
    found = [_table_in(sheet, names) for sheet in sheets]
    _, header, rows = max(found, key=lambda table: (table[0], len(table[1]) * len(table[2])), default=(0, [], {}))
    columns = [column_of([row[at] if row[at] != "" else None for row in rows.values()]) for at in range(len(header))]
    return pa.Table.from_arrays(columns, header), np.array(list(rows), np.int64)


def _table_in(sheet: list[list[Any]], names: Names) -> tuple[int, list[str], dict[int, list[Any]]]:
    """Return how many wanted columns a sheet names, its header, and the rows below that by their numbers."""
    rows = [(number, row) for number, row in enumerate(sheet, 1) if any(str(cell).strip() for cell in row)]
    if not rows:
        return 0, [], {}
    top = [[text_of(cell) for cell in row] for _, row in rows[:TOP_ROWS]]
    at, hits = find_header(top, names)
    if not hits and len(top[at]) == len(names.bare):
        return 0, list(names.bare), dict(rows[at:])
    return hits, top[at], dict(rows[at + 1 :])
