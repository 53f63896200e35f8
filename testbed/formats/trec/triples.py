"""What qrels and runs share: rows of a topic, a document and a value, from TREC's lines or from anything else.

TREC's lines are split with no loop and no copy. The bytes at which white space starts or ends cut a chunk into one
Arrow array of fields and gaps in turn, so field `k` of a line whose first field is at `start` is at `start + 2 * k`.
"""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import InputError
from testbed.data.arrays import from_bytes, to_arrow, to_bytes
from testbed.formats.cells.columns import BadCell, as_ids, column_of, floats, matches, shown, table_of, text_of, tidy
from testbed.formats.cells.names import Names
from testbed.formats.cells.values import column_numbers
from testbed.formats.opening.files import Input
from testbed.formats.opening.lines import Chunk, chunks
from testbed.formats.opening.sniffing import format_of
from testbed.formats.records.parsers import Parsed, Parser
from testbed.formats.tables.batches import Batch, error_at, table_parsers
from testbed.formats.tables.table import Table
from testbed.identity.sources import files_of, names_files

TOPIC_NAMES = ("qid", "query_id", "topic_id", "unit", "query", "article")
DOC_NAMES = ("docno", "pid", "passage_id", "doc_id", "corpus_id", "document_id", "document", "post", "post_id")
_PIECE = 1 << 19  # splitting lines takes ten times their memory
_LINE = re.compile(rb"(?m)^[ \t]*+([^#\s].{0,1000})")
_TELLING_LINES = 100
# A long line of a run has a rank and a score in their places, and no such pair further on, unless an id has a space.
_HAS_RANK, _HAS_LATER_RANK = r"^\s*(?:\S+\s+){3}-?[\d.]+\s", r"^\s*(?:\S+\s+){4,}\d+\s+[+-]?\.?\d[\d.,eE+-]*\s+\S"
_RESULT = re.compile(r"\s*(\S+)\s+\S+\s+\S+\s+(\d{1,9})\s+(-?\d+\.?\d*(?:[eE][+-]?\d+)?)\s")
_SWAPPED = r"\s*(?:\S+\s+){3}-?\d*\.\d\S*\s+\d+\s"


class Shape(NamedTuple):
    """One layout of lines: their number of fields, and the places of the document and the value."""

    fields: str
    width: int
    doc: int
    value: int | None  # None where each line is a relevant pair
    pattern: str = ""  # what every line matches, where the width is not enough to tell
    runs_on: bool = False  # whether a line may have more fields
    mark: str = ""  # a further column that gets the value too, for a reader that must look at the whole file


@dataclass(frozen=True)
class Form:
    """One kind of file. Its lines have the first of the `shapes` that fits them, or else the last."""

    value: str
    other_names: tuple[str, ...]
    shapes: tuple[Shape, ...]
    has_subtopics: bool = False  # whether to keep the second of four fields, as the column `subtopic`

    @property
    def names(self) -> Names:
        """The columns, where there is a header."""
        aliases = {"topic": TOPIC_NAMES, "doc": DOC_NAMES, self.value: self.other_names}
        optional = {"subtopic": ("subtopic_id", "iteration")} if self.has_subtopics else {}
        return Names(need=tuple(aliases), aliases=aliases | optional, bare=tuple(aliases))


class _TripleBatch(Batch):
    def table(self) -> pa.Table:
        table = super().table()
        if not table.num_columns:
            return table
        value = self.names.need[2]
        if is_ranked := value == "score" and value not in table.column_names and "rank" in table.column_names:
            table = table.append_column(value, table["rank"])
        self.names.check(table.column_names, self.path)
        try:
            topics, docs = _ids(table["topic"], "topic id"), _ids(table["doc"], "document id")
            triples = _triples(topics, docs, table[value], value, "rank" * is_ranked)
            has_subtopics = "subtopic" in table.column_names
            return triples.append_column("subtopic", tidy(table["subtopic"])) if has_subtopics else triples
        except BadCell as bad:
            raise error_at(bad.cause, self.path, self.lines()[bad.row]) from None


def _ids(column: pa.ChunkedArray, what: str) -> pa.Array:
    """Return ids, without the apostrophe that `write_csv` puts before what looks like a formula."""
    ids = as_ids(column, what, spaces=True)
    return pc.replace_substring_regex(ids, "^'([=+@-])", r"\1") if pc.any(pc.starts_with(ids, "'")).as_py() else ids


def read_triples(source: Any, form: Form, encoding: str) -> Table:
    """Return the columns `topic` and `doc`, as text, and the form's value, as finite numbers."""
    return Table.of(_triple_batches(source, form, encoding), form.names, source)


def _triple_batches(source: Any, form: Form, encoding: str) -> Iterator[Batch]:
    names = form.names
    if isinstance(source, Mapping) and not {"topic", "doc"} <= names.positions(list(map(str, source))).keys():
        yield _TripleBatch(None, names, partial(_parse_nested, source, form, None))
    elif not names_files(source):
        yield from _TripleBatch.all_of(source, names, encoding)
    else:
        for path in files_of(source):
            file = Input(path, encoding, _PIECE)
            if form.value == "grade" and b'{"judging":' in file.head[:200]:
                from testbed.formats.trec.journal import Journal

                yield _TripleBatch(path, names, partial(_parse_nested, Journal(path).grades(), form, path))
            elif (kind := format_of(file)) in ("json", "jsonl"):
                yield from (_TripleBatch(path, names, parse) for parse in _json_parsers(file, form))
            elif kind != "text" or _has_header(file, names):
                yield from (_TripleBatch(path, names, parse) for parse in table_parsers(file, names))
            else:
                shape = _shape_of(file, form)
                yield from (Batch(path, names, partial(_parse_lines, chunk, form, *shape)) for chunk in chunks(file))


def _has_header(file: Input, names: Names) -> bool:
    if not re.search(rb"(?i)topic|query|qid|unit|article", file.head[:2000]):
        return False
    from testbed.formats.tables.delimited import Layout

    return not Layout.of(file, names).is_bare


def _json_parsers(file: Input, form: Form) -> Iterator[Parser]:
    from testbed.formats.records.json_records import object_parsers, values_in

    values = values_in(file.text(), file.path)
    for first in itertools.islice(values, 1):
        if isinstance(first[0], dict) and all(isinstance(value, dict) for value in first[0].values()):
            yield from (partial(_parse_nested, own, form, file.path) for own, _ in itertools.chain([first], values))
        else:
            yield from object_parsers(itertools.chain([first], values), file.path)


def _parse_nested(topics: Any, form: Form, path: Path | None) -> Parsed:
    """Flatten the dictionaries of ranx and ir-measures."""
    if not isinstance(topics, Mapping) or not all(isinstance(docs, Mapping) for docs in topics.values()):
        raise InputError(f"each topic must map to a dictionary of document ids and {form.value}s", path)
    rows = np.repeat(np.arange(len(topics)), [len(docs) for docs in topics.values()])
    columns = {
        "topic": column_of([text_of(topic) for topic in topics]).take(to_arrow(rows)),
        "doc": column_of([doc for docs in topics.values() for doc in docs]),
        form.value: column_of([value for docs in topics.values() for value in docs.values()]),
    }
    return table_of(columns), np.ones(len(rows), np.int64) if path else np.arange(1, len(rows) + 1)


def _shape_of(file: Input, form: Form) -> tuple[bytes, Shape]:
    """Return the separator and the layout, from the first lines. Spreadsheets put commas for spaces."""
    lines = [found[1] for found in itertools.islice(_LINE.finditer(file.head), _TELLING_LINES)] or [b""]
    is_spaced = len(first := lines[0].split()) >= 3 and first[0][-1] not in b";,|"
    space = b"\t" if lines[0].startswith(b'"') else b" "  # any separator but a space has quotes taken off
    for separator in (space,) if is_spaced else (b";", b",", b"|"):
        rows = [_spaced(line, separator).decode(errors="replace") for line in lines]
        if form.value == "score" and all(re.match(_SWAPPED, row) for row in rows):
            raise InputError(
                "the ranks have a decimal point and the scores have none; the rank must come first", file.path
            )
        if form.value == "score" and _scores_oppose_ranks(rows):
            cause = "the scores do not fall as the ranks rise, and the scores alone give the order"
            logging.getLogger("testbed").warning("%s: %s. If they are distances, negate them.", file.path, cause)
        for shape in form.shapes:
            if len(rows[0].split()) == shape.width and all(re.match(shape.pattern, row) for row in rows):
                return separator, shape
    return b" ", form.shapes[-1]


def _scores_oppose_ranks(rows: list[str]) -> bool:
    """Say whether, in these lines of a run, no later rank of a topic has a lower score."""
    lines = [(found[1], int(found[2]), float(found[3])) for row in rows if (found := _RESULT.match(row))]
    steps = [(b[1] - a[1]) * (b[2] - a[2]) for a, b in itertools.pairwise(lines) if a[0] == b[0] and a[1] != b[1]]
    return len(steps) >= 9 and min(steps) >= 0


def _spaced(data: bytes, separator: bytes) -> bytes:
    return data if separator == b" " else data.replace(separator, b" ").replace(b'"', b"")


def _parse_lines(chunk: Chunk, form: Form, separator: bytes, shape: Shape) -> Parsed:
    """Split lines at white space, with no quoting, in a few passes over their bytes."""
    chunk.check_comments()
    lines = Chunk(_spaced(chunk.data, separator), chunk.path, chunk.first).lines()
    data, line_starts = to_bytes(lines)
    blank = (data == 32) | (data - np.uint8(9) < 5)
    edges = np.flatnonzero(np.diff(blank, prepend=True))
    pieces = from_bytes(data, edges if len(edges) else np.zeros(1, np.int64))  # fields and the gaps between them
    bounds = 2 * np.searchsorted(edges[::2], line_starts)
    rows = np.flatnonzero(np.diff(bounds))
    rows = rows[data[edges[bounds[rows]]] != ord("#")]
    starts, widths = bounds[rows], np.diff(bounds)[rows] // 2
    wrong = widths < shape.width if shape.runs_on else widths != shape.width
    if shape.pattern:
        wrong |= ~matches(lines, shape.pattern)[rows]
    if len(long := np.flatnonzero((widths > shape.width) & ~wrong)):
        written = lines.take(to_arrow(rows[long]))
        wrong[long] = ~matches(written, _HAS_RANK) | matches(written, _HAS_LATER_RANK)
    try:
        if wrong.any():
            width, line = widths[wrong.argmax()], shown(lines[int(rows[wrong.argmax()])].as_py().strip())
            hint = "; an id may not hold a space" * int(width > shape.width)
            raise BadCell(wrong.argmax(), f"expected {shape.fields}, but found {width} fields: {line}{hint}")
        topics, docs, values = (pieces.take(to_arrow(starts + 2 * at)) for at in (0, shape.doc, shape.value or 0))
        if shape.pattern:
            values = pc.ascii_ltrim(values, "L") if shape.value else to_arrow(np.ones(len(rows)))
        if b"\xef\xbb\xbf" in chunk.data:  # the marks of files that were joined
            topics = pc.utf8_ltrim(topics, "\ufeff")
        table = _triples(tidy(topics), tidy(docs), values, form.value, shape.mark)
        if form.has_subtopics and shape.doc == 2:
            table = table.append_column("subtopic", pieces.take(to_arrow(starts + 2)))
        return table, (chunk.first + rows).astype(np.uint32)
    except BadCell as bad:
        raise error_at(bad.cause, chunk.path, chunk.first + rows[bad.row]) from None


def _triples(topics: pa.Array, docs: pa.Array, written: pa.Array, name: str, mark: str) -> pa.Table:
    def bad(row: int, cause: str) -> BadCell:
        return BadCell(row, f"topic {shown(topics[row].as_py())}, document {shown(docs[row].as_py())}: {cause}")

    try:
        values = floats(written)
    except pa.ArrowException:
        try:
            values = column_numbers(written)
        except BadCell as cell:
            raise bad(cell.row, f"the {name} {cell.cause}") from None
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        raise bad(row, f"the {name} must be a finite number, not {text_of(written[row].as_py()) or 'nan'}")
    return table_of(
        {"topic": pc.dictionary_encode(topics), "doc": docs} | dict.fromkeys((name, mark or name), to_arrow(values))
    )
