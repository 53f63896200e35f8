"""Any source of records, as batches that are read in turn and can be parsed on other threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from testbed.core.errors import InputError
from testbed.formats.cells.names import Names
from testbed.formats.opening.files import Input
from testbed.formats.opening.lines import chunks
from testbed.formats.opening.sniffing import format_of
from testbed.formats.posts.fields import KEY, REVISION
from testbed.formats.posts.platforms import standardised
from testbed.formats.records.parsers import Parsed, Parser, sliced
from testbed.identity.sources import files_of, names_files


def table_parsers(file: Input, names: Names) -> Iterator[Parser]:
    """Yield the parsers of a table in any format. Only its own reader is imported, so a run depends on no other."""
    match format_of(file):
        case "parquet":
            from testbed.formats.records.parquet import parquet_tables

            yield from sliced(parquet_tables(file))
        case "workbook":
            from testbed.formats.tables.workbooks import parse_workbook

            yield partial(parse_workbook, file, names)
        case "jsonl":
            from testbed.formats.records.json_records import parse_json_lines

            yield from (partial(parse_json_lines, chunk, names.given) for chunk in chunks(file))
        case "json":
            from testbed.formats.records.json_records import object_parsers, values_in

            yield from object_parsers(values_in(file.text(), file.path), file.path, names.given)
        case _:
            from testbed.formats.tables.delimited import delimited_parsers

            yield from delimited_parsers(file, names)


@dataclass(frozen=True)
class Batch:
    """Some records of a source. `path` is None for data in memory."""

    path: Path | None
    names: Names
    parse: Parser

    @classmethod
    def all_of(
        cls, source: Any, names: Names, encoding: str, read: Callable[[Input, Names], Iterator[Parser]] = table_parsers
    ) -> Iterator[Self]:
        """Yield the batches of data in memory, or of files, whose parsers `read` gives."""
        if names_files(source):
            for path in files_of(source):
                yield from (cls(path, names, parse) for parse in read(Input(path, encoding), names))
        else:
            from testbed.formats.records.memory import memory_parsers

            yield from (cls(None, names, parse) for parse in memory_parsers(source, names.given))

    def table(self) -> pa.Table:
        """Return the records, with standard or folded column names."""
        table, _ = self.parsed()
        table = table.drop_columns([name for name in (KEY, REVISION) if name in table.column_names])
        kept = self.names.standard(table.column_names, self.path)
        return table.select(list(kept.values())).rename_columns(list(kept))

    def lines(self) -> np.ndarray:
        """Return the line of each record. Where there are no lines, records are counted from 1."""
        return self.parsed()[1]

    def parsed(self) -> Parsed:
        """Return the records under the names that they came with, and their lines."""
        # Before Python 3.12, `cached_property` makes all threads wait on one lock.
        if "_parsed" not in self.__dict__:
            table, lines = self.parse()
            self.__dict__["_parsed"] = standardised(table, self.names.given), lines
        return self.__dict__["_parsed"]


def error_at(cause: str, path: Path | None, line: int) -> InputError:
    """Return the error for a line of a file, or for a row of data in memory."""
    return InputError(cause if path else f"row {line}: {cause}", path, int(line))
