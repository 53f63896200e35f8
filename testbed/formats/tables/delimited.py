"""CSV and its relatives: which separator, where the header is, and the rows as text.

Each separator is tried on the top of the file, and the one that shows the wanted columns wins. The file is then cut
only between rows, never within quotes. Arrow parses a chunk whose rows are all regular; Python's `csv` parses any
other, to forgive what is harmless and to name the line of what is not. Both give the same cells, all as text.
"""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from testbed.core.errors import InputError
from testbed.data.arrays import offsets_of, strings, to_arrow, to_numpy
from testbed.formats.cells.columns import lengths, matches
from testbed.formats.cells.names import Names
from testbed.formats.opening import limits
from testbed.formats.opening.files import Input, decode
from testbed.formats.opening.lines import Chunk, after_last_line, chunks
from testbed.formats.records.parsers import Parsed, Parser
from testbed.formats.tables.margins import TOP_ROWS, check_bare, find_header, is_comment, without_margins

SEPARATORS = "\t,;|"
BARE_SEPARATORS = "\t:,;| "
csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD))


def delimited_parsers(file: Input, names: Names) -> Iterator[Parser]:
    """Yield a parser for each chunk of whole rows. A file with no rows has one too, which gives its columns."""
    bare = next((columns for start, columns in names.layouts.items() if re.match(start, file.head)), names.bare)
    layout = Layout.of(file, replace(names, bare=bare))
    if layout.is_bare and names.bare:
        check_bare(layout.top_rows(file.head), bare, names, file.path)
    names.standard(layout.header, file.path, layout.skip or None)  # a bad header fails before any row is read
    parts = chunks(file, layout.after_last_row, "a row (is a quote left open?)", layout.skip)
    first = next(parts, Chunk(b"\n", file.path, layout.skip + 1))
    yield from (partial(layout.parse, chunk) for chunk in itertools.chain([first], parts))


def _starts_with_id(row: Sequence[str], separator: str) -> bool:
    """Tell an id and what follows it from a line of prose."""
    if separator == ":":
        return len(row) > 1 and bool(re.fullmatch(r"(?=.*\d)[\w.-]{1,40}", row[0]))
    if len(row) < 2 or (separator == " " and not re.search(r"\d", row[0]) and not row[1].isdigit()):
        return False
    return len(row[0].split()) == 1 or (len(row) == 2 and row[1].strip().isdigit())


@dataclass(frozen=True)
class Layout:
    """How a file writes its table. `skip` lines come before the first row."""

    separator: str
    header: Sequence[str]
    skip: int
    is_bare: bool  # with no header, the last column takes the rest of the line

    @classmethod
    def of(cls, file: Input, names: Names) -> Self:
        """Choose the separator that shows the wanted columns, or else the one that gives regular rows."""
        end = file.head.find(b"\n", 1 << 16) + 1 or after_last_line(file.head)
        decode(file.head[:end], file.path)
        top = file.head[: end if end > 1 << 16 else 1 << 20].decode(errors="ignore")  # perhaps cut within a character
        if declared := re.match(r'"?sep=([^\n"])"?\n', top, re.IGNORECASE | re.ASCII):
            return cls._tried("\n" + top[declared.end() :], declared[1] if declared[1].isascii() else ",", names)[1]
        separators = [
            separator for separator in (BARE_SEPARATORS if names.bare else SEPARATORS) if separator in top + "\t"
        ]
        return max((cls._tried(top, separator, names) for separator in separators), key=lambda tried: tried[0])[1]

    @classmethod
    def _tried(cls, top: str, separator: str, names: Names) -> tuple[tuple[float, ...], Self]:
        reader = csv.reader(io.StringIO(top), delimiter=separator, skipinitialspace=True)
        ends, rows = [0], []
        filled = (row for row in reader if "".join(row).strip())
        if names.bare:  # as in TREC's files, any line that starts with # is a comment, but for a column called #
            filled = (row for row in filled if not row[0].startswith("#") or (row[0] == "#" and separator != " "))
        for row in itertools.islice(filled, TOP_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
        if not rows:
            return (), cls(separator, names.bare or names.need or [""], 0, True)
        at, hits = find_header(rows[:1] if separator == " " else rows, names)
        is_header = hits > 1 or (
            hits and len(rows[at]) > 1 and names.positions(rows[at][:1]).keys() == {*names.bare[:1]}
        )
        if names.bare and (not is_header or separator == ":" or (separator == " " and 2 * hits < len(rows[at]))):
            split = fmean(_starts_with_id(row, separator) for row in rows)
            preferred = 1 if len(rows[0]) > 1 else 0.99 if any(len(row) > 1 for row in rows) else 0.5
            return (0, preferred if separator == "\t" else split), cls(separator, names.bare, 0, True)
        regular = fmean(len(row) == len(rows[at]) for row in rows[at:]) if len(rows[at]) > 1 else 0
        if len(rows[at]) == 1 and separator == "\t":  # one column, whose text may hold commas
            regular = 0.01
        return (hits, regular, len(rows[at]) * (regular > 0.5)), cls(separator, rows[at], ends[at + 1], False)

    def top_rows(self, head: bytes) -> list[list[str]]:
        """Return the first rows of a file with no header. A separator within a sentence starts no further column."""
        lines = head[: 1 << 18].decode(errors="ignore").split("\n", TOP_ROWS)[:TOP_ROWS]
        lines = [line.strip(" ") for line in lines if line.strip() and not line.startswith("#")]
        rows = list(csv.reader(lines, delimiter=self.separator))
        is_prose = self.separator == " " or len(set(map(len, rows))) > 1 or len(rows) == 1
        if self.separator != "\t" and (is_prose or any(cell.startswith(" ") for row in rows for cell in row)):
            return [line.split(self.separator, len(self.header) - 1) for line in lines]
        return rows

    def after_last_row(self, data: bytes) -> int:
        """Return where the last whole row ends."""
        end = after_last_line(data)
        if b'"' not in data or self._is_plain(data, end):
            return end
        rows = self._after_sound_rows(data)
        still_open = re.compile(self._row_start() + rb'"(?:[^"]++|"")*+\Z').match(data, rows, end)
        return rows if still_open else end

    def _row_start(self) -> bytes:
        inside = rb"[^\n" + re.escape(self.separator.encode()) + rb"]"
        return rb'(?:[^"\n]++|(?<=%b)"|"(?:[^"]++|"")*+"(?!%b))*+' % (inside, inside)

    def _after_sound_rows(self, data: bytes) -> int:
        """Return where the rows end in which every quoted cell is closed properly."""
        found = re.match(rb"(?:%b\n)*+" % self._row_start(), data)
        return found.end() if found else 0

    def _is_plain(self, data: bytes, end: int) -> bool:
        """Say whether each line is a row of tabs, empty or a comment. A quote then never joins lines."""
        if self.separator == ":":
            return True
        if self.separator != "\t" or not (tabs := len(self.header) - 1):
            return False
        if 0 < data.count(b"\t", 0, end) == tabs * data.count(b"\n", 0, end):
            return True
        row = rb"(?:[^\t\n]*+\t){%d}%b" % (tabs, rb".*" if self.is_bare else rb"[^\t\n]*+\t*")
        return bool(re.compile(rb'(?:(?:%b|[ \t]*|#[^"\n]*)\n)++' % row).fullmatch(data, 0, end))

    def parse(self, chunk: Chunk) -> Parsed:
        """Return a chunk's rows and their lines, without empty rows, units and totals."""
        if self.is_bare and len(self.header) > 1:
            chunk.check_comments()
        columns, lines = self._cells(chunk)
        parsed = pa.Table.from_arrays(columns, list(self.header)), lines
        return parsed if self.is_bare else without_margins(*parsed, chunk.path, is_top=chunk.first == self.skip + 1)

    def _cells(self, chunk: Chunk) -> tuple[list[pa.Array], np.ndarray]:
        line_count = len(chunk.lines())
        plain = self._is_plain(chunk.data, len(chunk.data))
        sound = plain or b'"' not in chunk.data or self._after_sound_rows(chunk.data) == len(chunk.data)
        if sound and self._suits_arrow(chunk.data, plain, line_count):
            with contextlib.suppress(pa.ArrowInvalid):
                return self._regular(chunk, not plain, line_count)
        return self._irregular(chunk, quoted=self.separator not in "\t :" or (sound and not plain))

    def _suits_arrow(self, data: bytes, plain: bool, line_count: int) -> bool:
        """Arrow knows no comments and no space before a quote, and makes a full row of every empty line."""
        separator = re.escape(self.separator.encode())
        if self.separator == " " or (not plain and re.search(rb'%b "[^"\n%b]' % (separator, separator), data)):
            return False
        has_comments = self.is_bare and (data.startswith(b"#") or b"\n#" in data)
        return not has_comments and line_count * len(self.header) <= 4 * len(data)

    def _regular(self, chunk: Chunk, quoted: bool, line_count: int) -> tuple[list[pa.Array], np.ndarray]:
        labels = [str(place) for place in range(len(self.header))]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(chunk.data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(chunk.data) + 1, column_names=labels),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, quote_char=quoted and '"', newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(labels, pa.large_string())),
        )
        columns = [column.combine_chunks() if quoted else _unquoted(column.combine_chunks()) for column in table]
        lines = chunk.first + np.arange(len(table))
        if len(table) != line_count:
            lines += offsets_of(np.sum([to_numpy(pc.count_substring(column, "\n")) for column in columns], 0))[:-1]
        empty = np.ones(len(table), bool)
        for column in columns:
            empty = empty & (lengths(pc.utf8_trim_whitespace(column)) == 0)
            if not empty.any():
                return columns, lines
        return [column.filter(to_arrow(~empty)) for column in columns], lines[~empty]

    def _irregular(self, chunk: Chunk, quoted: bool) -> tuple[list[pa.Array], np.ndarray]:
        text, width = chunk.text(), len(self.header)
        if quoted:
            text = re.sub(r'(?m)(?<=")[ ]+$', "", text)
        if self.separator == " ":  # columns may be aligned
            text = re.sub(r"(?m)^ +" if self.is_bare else r"(?m)^ +|(?<= ) +", "", text)
        spaced = quoted and not self.is_bare
        reader = csv.reader(
            io.StringIO(text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
            skipinitialspace=spaced,
        )
        rows, lines, line = [], [], chunk.first
        try:
            for row in reader:
                is_note = row[0].startswith("#") if row and self.is_bare else is_comment(row) and len(row) < width
                if not is_note and "".join(row).strip():
                    rows.append(row if len(row) == width else self._fitted(row, chunk, line))
                    lines.append(line)
                line = chunk.first + reader.line_num
        except csv.Error:
            cause = 'a quoted cell is not closed properly; inside one, write a quote twice ("")'
            raise InputError(cause, chunk.path, line) from None
        columns = [strings([row[place] for row in rows]) for place in range(width)]
        return columns if quoted else [_unquoted(column) for column in columns], np.array(lines, np.int64)

    def _fitted(self, row: list[str], chunk: Chunk, line: int) -> list[str]:
        width = len(self.header)
        while len(row) > width and not row[-1].strip():
            row.pop()
        if len(row) > width and (self.is_bare or width == 1):
            return [*row[: width - 1], self.separator.join(row[width - 1 :])]
        if len(row) == width or (len(row) < width and not "".join(self.header[len(row) :]).strip()):
            return row + [""] * (width - len(row))
        between = {"\t": "tabs", " ": "spaces"}.get(self.separator, repr(self.separator))
        wanted = " and ".join(self.header) if self.is_bare else f"{width} cells, as in the header,"
        fix = "; put quotes around a cell that holds the separator" * (len(row) > width)
        raise InputError(f"expected {wanted} separated by {between}, but found {len(row)}{fix}", chunk.path, line)


def _unquoted(cells: pa.Array) -> pa.Array:
    """Take the quotes off the cells that are wholly and properly quoted."""
    if not to_numpy(pc.starts_with(cells, '"')).any():
        return cells
    quoted = to_arrow(matches(cells, r'^"(?:[^"]|"")*"$'))
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells.filter(quoted), 1, -1), '""', '"')
    return pc.replace_with_mask(cells, quoted, inner)
