"""Spreadsheets: xlsx, xls and ods."""

import io
import logging
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from testbed.core.errors import InputError
from testbed.formats.cells.columns import column_of, text_of
from testbed.formats.cells.names import Names
from testbed.formats.opening import limits
from testbed.formats.opening.files import Input
from testbed.formats.records.parsers import Parsed
from testbed.formats.tables.margins import TOP_ROWS, check_bare, find_header, without_margins

log = logging.getLogger("testbed")
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,12})["'][^<>]*+(?<!/)>""")


class _Sheet(NamedTuple):
    name: str
    hits: int  # how many of the wanted columns its header names
    header: list[str]
    rows: dict[int, list[Any]]  # by their numbers


def parse_workbook(file: Input, names: Names) -> Parsed:
    """Return the table of the sheet that names most of the wanted columns, or else the largest, and its row numbers."""
    cells = _visible_sheets(file.read(), file.path)
    sheets = [sheet for name in cells if (sheet := _table_on(name, cells[name], names))]
    if not sheets:
        raise InputError("the workbook is empty", file.path)
    best = max(sheets, key=lambda sheet: (sheet.hits, len(sheet.header) * len(sheet.rows)))
    if twins := [sheet.name for sheet in sheets if sheet.header == best.header and sheet.rows and sheet is not best]:
        cause = f"the sheets {best.name!r} and {twins[0]!r} have the same columns"
        raise InputError(f"{cause}; join them, or hide the one that is not meant", file.path)
    if len(sheets) > 1:
        log.info("%s: reading the sheet %r", file.path, best.name)
    rows = best.rows.values()
    if not best.hits and best.header == list(names.bare):
        check_bare([list(map(text_of, row)) for row in list(rows)[:TOP_ROWS]], names.bare, names, file.path)
    columns = [column_of([None if row[at] == "" else row[at] for row in rows]) for at in range(len(best.header))]
    return without_margins(pa.Table.from_arrays(columns, best.header), np.array(list(best.rows), np.int64), file.path)


def _visible_sheets(data: bytes, path: Path) -> dict[str, list[list[Any]]]:
    """Return the rows of each visible sheet."""
    try:
        if data.startswith(b"PK") and _extent(data) > limits.CELLS:
            raise InputError(f"a workbook may span at most {limits.CELLS:,} cells, empty ones included", path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    except (InputError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InputError(f"cannot be read as a workbook ({error})", path) from None


def _extent(data: bytes) -> int:
    """Return the cells up to the farthest filled ones of an xlsx file. Calamine allocates them all at once."""
    archive, extent = zipfile.ZipFile(io.BytesIO(data)), 0
    for name in archive.namelist():
        if name.endswith(".xml") and (cells := _FILLED_CELL.findall(archive.read(name))):
            letters = max({column.upper() for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
            extent += width * max(map(int, {row for _, row in cells}))
    return extent


def _table_on(name: str, cells: list[list[Any]], names: Names) -> _Sheet | None:
    rows = [
        (number, row)
        for number, row in enumerate(cells, 1)
        if row.count("") < len(row) and "".join(map(str, row)).strip()
    ]
    if not rows:
        return None
    top = [[text_of(cell) for cell in row] for _, row in rows[:TOP_ROWS]]
    at, hits = find_header(top, names)
    if not hits and len(top[at]) == len(names.bare):
        return _Sheet(name, 0, list(names.bare), dict(rows[at:]))
    return _Sheet(name, hits, top[at], dict(rows[at + 1 :]))
