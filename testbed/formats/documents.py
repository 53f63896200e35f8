"""Collections of documents, streamed in batches.

Several files are either parts of one collection or a document each. The first that is not empty tells which, and a
folder that mixes the two is an error. The batches check each id alone; whoever joins them checks that none repeats.
"""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from testbed.core.errors import InputError
from testbed.data.arrays import to_arrow
from testbed.formats.cells.columns import BadCell, as_ids, as_text, column_of, is_text, table_of
from testbed.formats.cells.names import Names
from testbed.formats.opening import limits
from testbed.formats.opening.files import Input
from testbed.formats.opening.sniffing import format_of
from testbed.formats.records.parsers import Parsed, Parser, counted, parse_records, records_of
from testbed.formats.repeats import each_post_once
from testbed.formats.tables.batches import Batch, error_at, table_parsers
from testbed.formats.tables.table import Table
from testbed.identity.sources import files_of, names_files

_DOCUMENTS = Names(
    need=("id",),
    aliases={
        "id": ("_id", "docno", *"pid passage_id doc_id document_id corpus_id id_str tweet_id post_id".split()),
        "text": ("contents", "body", "content", "passage", "full_text", "document", "segment"),
        "title": ("headline",),
        "time": ("created_at", "timestamp"),
    },
    bare=("id", "text"),
    layouts={rb"(?i)\S+\t\W?https?://[^\t\n]*\t[^\t\n]*\t": ("id", "url", "title", "text")},  # MS MARCO's documents
)
_SUFFIXES = re.compile(r"(?i)(?<=[^/])(\.[a-z]{1,4}|\.html?\d)?(\.(gz|bz2|xz|zst|lz4|zip))?$")


class DocumentBatch(Batch):
    """Some documents. Reading them is done; `table` parses them, and may be called on any thread."""

    def table(self) -> pa.Table:
        """Return the documents: `id`, `text` and `title` as text, and other fields as they were read."""
        table = super().table()
        if len(table) == 0:
            return table_of(dict.fromkeys(("id", "text"), as_text(pa.nulls(0))))
        self.names.check(table.column_names, self.path)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        try:
            columns["id"] = as_ids(columns["id"])
        except BadCell as bad:
            raise error_at(bad.cause, self.path, self.lines()[bad.row]) from None
        for name in columns.keys() & {"text", "title"}:
            if not is_text(columns[name].type):
                columns[name] = as_text(columns[name])
        for name in _DOCUMENTS.aliases["text"]:  # some records may call their text by another name than the rest
            if name in columns and is_text(columns[name].type) and columns["text"].null_count:
                columns["text"] = pc.coalesce(
                    columns["text"].cast(pa.large_string()), columns[name].cast(pa.large_string())
                )
        return table_of(columns)


def document_blocks(source: Any, encoding: str = "utf-8", skip_duplicates: bool = False) -> Iterator[DocumentBatch]:
    """Yield a collection in batches of a few megabytes, from any source that `read_documents` takes."""
    if skip_duplicates:
        return _without_duplicates(document_blocks(source, encoding))
    if isinstance(source, Mapping):
        return _batches_of_pairs(source.items(), None)
    if names_files(source):
        paths, given = files_of(source), source[0] if isinstance(source, list | tuple) else source
        if len(paths) > 1 or Path(given).is_dir():
            return _batches_of_files(paths, encoding)
    return each_post_once(DocumentBatch.all_of(source, _DOCUMENTS, encoding, _collection_parsers))


def read_documents(source: Any, encoding: str = "utf-8", *, skip_duplicates: bool = False) -> pa.Table:
    """Read TREC SGML, SMART, any table, a folder of text files, or data in memory, as one Arrow table.

    `id`, `text` and `title` are text, and other fields are as they were read. An id that comes twice is an error,
    but `skip_duplicates` leaves out a document whose id and fields are all those of an earlier one.
    """
    table = Table.of(document_blocks(source, encoding, skip_duplicates), _DOCUMENTS, source)
    table.keys("id")
    return table.data


def document_field(name: str) -> str:
    """Return the name under which a field is read: `Contents` and `body` become `text`, unless there is a `text`."""
    return _DOCUMENTS.standard_name(name)


def _without_duplicates(batches: Iterable[DocumentBatch]) -> Iterator[DocumentBatch]:
    seen, count = set(), 0
    for batch in batches:
        table = batch.table()
        keep = np.ones(len(table), bool)
        for row, record in enumerate(table.to_pylist()):
            fields = sorted(field for field in record.items() if field[1] not in (None, ""))
            keep[row] = (digest := xxhash.xxh3_128_intdigest(repr(fields).encode())) not in seen
            seen.add(digest)
        count += len(table)
        yield DocumentBatch(batch.path, _DOCUMENTS, partial(tuple, (table.filter(to_arrow(keep)), batch.lines()[keep])))  # type: ignore[arg-type]
    if count > len(seen):
        logging.getLogger("testbed").info("exact duplicates of a document are left out: %s", f"{count - len(seen):,}")


def _collection_parsers(file: Input, names: Names) -> Iterator[Parser]:
    match format_of(file, "doc"):
        case "sgml":
            from testbed.formats.trec.sgml import document_parsers
        case "smart":
            from testbed.formats.smart import document_parsers
        case _:
            return table_parsers(file, names)
    return document_parsers(file)


def _batches_of_files(paths: list[Path], encoding: str) -> Iterator[DocumentBatch]:
    def parsers(file: Input, names: Names) -> Iterator[Parser]:
        if file.head.strip() and file.path.is_file() and not _holds_records(file):
            raise _mixed(paths[0], file.path)
        return _collection_parsers(file, names)

    if all(path.is_file() for path in paths[:2]):  # and no pipe, which cannot be read twice
        first = next((file for path in paths if (file := Input(path, encoding)).head.strip()), None)
        if first and not _holds_records(first):
            folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
            return _batches_of_pairs(_text_files(paths, folder, encoding), folder)
    return each_post_once(DocumentBatch.all_of(paths, _DOCUMENTS, encoding, parsers))


def _mixed(records: Path, text: Path) -> InputError:
    fix = f"choose one kind with a pattern such as *{records.suffix}"
    return InputError(f"this file holds records, but {text} is plain text; {fix}", records)


def _holds_records(file: Input) -> bool:
    """Say whether one of several files is part of a collection, and not a document itself."""
    if _is_structured(file):
        return True
    from testbed.formats.tables.delimited import Layout

    layout = Layout.of(file, _DOCUMENTS)
    if not layout.is_bare:
        return layout.separator != " " and "id" in _DOCUMENTS.positions(layout.header)
    lines = [line for line in file.head[: 1 << 16].split(b"\n")[:20] if line.strip() and not line.startswith(b"#")]
    return all(re.match(rb"\S+\t", line) for line in lines)


def _is_structured(file: Input) -> bool:
    return bool(re.search(r"(?i)\.[ct]sv(\.\w+)?$", file.path.name)) or format_of(file, "doc") != "text"


def _text_files(paths: list[Path], folder: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """Yield each file's id, which is its path in the folder without the suffix, and its text or fields."""
    seen: dict[str, Path] = {}
    for path in paths:
        file = Input(path, encoding)
        if _is_structured(file):
            raise _mixed(path, paths[0])
        name = "_".join(_SUFFIXES.sub("", path.absolute().relative_to(folder).as_posix()).split())
        if seen.setdefault(name, path) != path:
            raise InputError(f"the id {name!r} is also that of {seen[name]}", path)
        text = file.text(limits.RECORD)
        if re.search(r"(?i)\.x?html?(\.\w+)?$", path.name) or re.match(r"(?i)\s*<(!doctype html|html)", text):
            from testbed.formats.pages import page_fields

            yield name, page_fields(text, path)
        else:
            yield name, text


def _batches_of_pairs(pairs: Iterable[tuple[Any, Any]], path: Path | None) -> Iterator[DocumentBatch]:
    """Batch ids with their texts, or with their fields."""
    batch, size, first = [], 0, 1
    for pair in pairs:
        batch.append(pair)
        size += len(pair[1]) + 16 if isinstance(pair[1], str) else 2048
        if size >= limits.PIECE:
            yield DocumentBatch(path, _DOCUMENTS, partial(_parse_pairs, batch, first))
            batch, size, first = [], 0, first + len(batch)
    if batch:
        yield DocumentBatch(path, _DOCUMENTS, partial(_parse_pairs, batch, first))


def _parse_pairs(pairs: list[tuple[Any, Any]], first: int) -> Parsed:
    ids, values = zip(*pairs, strict=True)
    if all(isinstance(value, str) for value in values):
        return counted(table_of({"id": column_of(ids), "text": column_of(values)}), first)
    return parse_records(list(records_of(pairs)), range(first, first + len(pairs)), None)
