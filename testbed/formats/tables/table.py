"""Tables in any usual format, with typed columns and errors that name the file and the line."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.core.runtime import in_threads
from testbed.data.arrays import strings, to_arrow, to_numpy
from testbed.formats.cells.columns import (
    BadCell,
    as_ids,
    concatenated,
    first_repeat,
    matches,
    shown,
    table_of,
    tidy,
    whole,
)
from testbed.formats.cells.names import Names, folded, key_of, listed
from testbed.formats.cells.values import column_flags, column_lists, column_numbers
from testbed.formats.tables.batches import Batch, error_at
from testbed.identity.sources import path_of

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows that know where they came from. A column's name may be given in any case, with spaces or underscores."""

    data: pa.Table
    paths: Sequence[Path | None]
    files: np.ndarray  # for each row, a position in `paths`
    lines: np.ndarray
    timezone: str | None = None
    _texts: dict[str, pa.LargeStringArray] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, blocks: Iterable[Batch], names: Names, source: Any, timezone: str | None = None, empty: bool = False
    ) -> Self:
        """Parse blocks on all cores and join them. Each file must have the needed columns."""
        parts = list(in_threads(lambda block: (block.path, block.table(), block.lines()), blocks))
        columns: dict[Path | None, dict[str, None]] = {}
        for path, table, _ in parts:
            columns.setdefault(path, {}).update(dict.fromkeys(table.column_names))
        for path, found in columns.items():
            if found:
                names.check(list(found), path)
        if not any(len(table) for _, table, _ in parts):
            path = next(iter(columns), path_of(source))
            if not empty:
                raise InputError("there are no rows to read", path)
            header = [*columns.get(path, ()), *map(folded, names.need)]
            no_rows = np.zeros(0, np.int64)
            return cls(table_of(dict.fromkeys(header, strings([]))), [path], no_rows, no_rows, timezone)
        position = {path: place for place, path in enumerate(columns)}
        files = np.repeat(np.array([position[part[0]] for part in parts], np.int32), [len(part[1]) for part in parts])
        data = concatenated([table for _, table, _ in parts])
        return cls(data, list(columns), files, np.concatenate([lines for _, _, lines in parts]), timezone)

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in lower case."""
        return self.data.column_names

    def column(self, name: str) -> pa.Array:
        """Return a column as it was read: text from CSV, and any type from JSON, Parquet or a workbook."""
        spellings = [name] if name in self.columns else [own for own in self.columns if key_of(own) == key_of(name)]
        if not spellings:
            raise InputError(f"there is no column {name!r}; the columns are {listed(self.columns)}", self.paths[0])
        return whole(self.data[spellings[0]])

    def text(self, name: str) -> pa.LargeStringArray:
        """Return a column as text, trimmed and with composed accents. Blank is ""."""
        if name not in self._texts:
            self._texts[name] = tidy(self.column(name))
        return self._texts[name]

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as finite numbers, with NaN where it is blank."""
        return self._read(name, lambda column: column_numbers(column, self.data.columns))

    def times(self, name: str = "time", timezone: str | None = None) -> np.ndarray:
        """Return a column as Unix seconds, with NaN where it is blank. A time with no zone is in `timezone`, or UTC."""
        from testbed.formats.cells.times import column_times

        return self._read(name, lambda column: column_times(self._dated(column), timezone or self.timezone))

    def flags(self, name: str) -> np.ndarray:
        """Return a column of true and false, yes and no, or 1 and 0. Blank is false."""
        return self._read(name, column_flags)

    def lists(self, name: str) -> pa.LargeListArray:
        """Return a column as lists of text. Blank is the empty list."""
        return self._read(name, column_lists)

    def keys(self, name: str, *, spaces: bool = True, unique: bool = True) -> pa.LargeStringArray:
        """Return a column of ids as text. A blank one is an error, and so is one that comes twice."""
        ids = self._read(name, lambda column: as_ids(column, spaces=spaces))
        if unique and (repeat := first_repeat(to_numpy(pc.dictionary_encode(ids).indices))):
            raise self.repeated(*repeat, f"the id {shown(ids[repeat[1]].as_py())}")
        return ids

    def where(self, keep: np.ndarray) -> Self:
        """Return the rows for which `keep` is true."""
        data = self.data.filter(to_arrow(keep))
        return type(self)(data, self.paths, self.files[keep], self.lines[keep], self.timezone)

    def error(self, row: int, cause: str) -> InputError:
        """Return an error that names the file and the line of a row."""
        return error_at(cause, self.paths[self.files[row]], self.lines[row])

    def repeated(self, first: int, again: int, what: str) -> InputError:
        """Return an error that names both rows in which something stands."""
        path = self.paths[self.files[first]]
        file = f" of {path}" if self.files[first] != self.files[again] else ""
        return self.error(again, f"{what} is also {'on line' if path else 'in row'} {self.lines[first]}{file}")

    def _dated(self, times: pa.Array) -> pa.Array:
        """Put the column `date` before bare times of day."""
        if "date" in self and matches(tidy(times[:100]), r"^\d\d?:\d\d").any():
            return pc.binary_join_element_wise(self.text("date"), tidy(times), strings([" "])[0])
        return times

    def _read(self, name: str, convert: Callable[[pa.Array], T]) -> T:
        try:
            return convert(self.column(name))
        except BadCell as bad:
            raise self.error(bad.row, f"in the column {name!r}, {bad.cause}") from None

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: object) -> bool:
        return key_of(name) in map(key_of, self.columns)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} rows: {', '.join(self.columns)}>"


def read_table(
    source: Any,
    *,
    need: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    empty: bool = False,
    encoding: str = "utf-8",
) -> Table:
    """Read CSV with any usual separator, JSON Lines, JSON, Parquet, a workbook, a frame or records.

    `need` lists the columns that must be there. `rename` maps a standard name to the file's own, and `aliases` maps
    one to other names that it usually has. A table with no rows is an error, unless `empty`.
    """
    names = Names(need, aliases or {}, rename or {})
    return Table.of(Batch.all_of(source, names, encoding), names, source, empty=empty)
