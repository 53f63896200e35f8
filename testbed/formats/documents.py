"""Collections of documents, streamed in blocks."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from testbed.core.errors import InputError
from testbed.formats.cells.columns import BadCell, as_ids, as_text, column_of, is_text, table_of, text_of
from testbed.formats.cells.names import Names
from testbed.formats.opening import limits
from testbed.formats.opening.compression import PIECE
from testbed.formats.opening.files import Input, files_of, names_files
from testbed.formats.opening.lines import Chunk, chunks
from testbed.formats.records.json_records import is_json, table_of_records
from testbed.formats.tables.batches import Batch, Parsed, error_at, parsers, parsers_in_memory
from testbed.formats.tables.delimited import Layout
from testbed.formats.tables.table import Table
from testbed.formats.trec.sgml import Element, elements, has_elements, text_in

NAMES = Names(
    need=("id",),
    aliases={
        "id": ("_id", "docno", "doc_id", "document_id", "corpus_id", "pid", "id_str", "tweet_id", "post_id"),
        "text": ("contents", "body", "content", "passage", "full_text", "document"),
        "title": ("headline",),
        "time": ("created_at", "timestamp"),
    },
    bare=("id", "text"),
)
_TITLE_TAGS = ("title", "headline", "hl", "head", "ttl", "ti", "doctitle")
_BODY_TAGS = ("", "text", "lp", "leadpara")
_HEADER_TAGS = ("docno", "docid", "id", "dochdr", "docoldno", "url", "urls", "date", "time", "author")
_NOT_BODY_TAGS = (*_HEADER_TAGS, *_TITLE_TAGS, "script", "style")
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
        return table_of(columns)


def document_blocks(source: Any, encoding: str = "utf-8") -> Iterator[DocumentBatch]:
    """Yield a collection in blocks of a few megabytes.

    It may be TREC SGML, any table, a folder of text files, a frame, records, or a mapping of id to text or to fields.
    """
    if isinstance(source, Mapping):
        yield from (DocumentBatch(None, NAMES, parse) for parse in _parsers_of_pairs(source.items()))
    elif not names_files(source):
        yield from (DocumentBatch(None, NAMES, parse) for parse in parsers_in_memory(source))
    else:
        paths = files_of(source)
        given = source[0] if isinstance(source, list | tuple) else source
        is_one_file = len(paths) == 1 and not Path(given).is_dir()
        if is_one_file or _hold_records(paths, encoding):
            for path in paths:
                yield from (DocumentBatch(path, NAMES, parse) for parse in _parsers(Input(path, encoding)))
        else:
            folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
            texts = _text_files(paths, folder, encoding)
            yield from (DocumentBatch(folder, NAMES, parse) for parse in _parsers_of_pairs(texts))


def read_documents(source: Any, encoding: str = "utf-8") -> pa.Table:
    """Return a whole collection as one Arrow table. An id that comes twice is an error."""
    table = Table.of(document_blocks(source, encoding), NAMES, source)
    table.keys("id")
    return table.data


def document_field(name: str) -> str:
    """Return the name under which a field is read: `Contents` and `body` become `text`, unless there is a `text`."""
    return NAMES.standard_name(name)


def _parsers(file: Input) -> Iterator[Callable[[], Parsed]]:
    if not has_elements(file, "doc"):
        return parsers(file, NAMES)
    return (partial(_parse_sgml, chunk) for chunk in chunks(file, _after_last_doc, "a document"))


def _after_last_doc(data: bytes) -> int:
    start = data.lower().rfind(b"</doc>")
    return start + len("</doc>") if start >= 0 else 0


def _parse_sgml(chunk: Chunk) -> Parsed:
    docs = list(elements(chunk.text(), ("doc",), chunk.path, chunk.first))
    records = [_fields_of(doc) for doc in docs]
    return table_of_records(records, chunk.path), np.array([doc.line for doc in docs], np.int64)


def _fields_of(doc: Element) -> dict[str, str]:
    """Return a document's fields. Its text is in <TEXT>; without that, it is all but the id, title and headers."""
    children = [
        (name if closed else "", text)
        for name, closed, parts in doc.children()
        if (text := text_in(parts)) or name == "text"
    ]
    fields: dict[str, list[str]] = {}
    for name, text in children:
        fields.setdefault(name, []).append(text)
    if "text" in fields:
        body = [text for name, text in children if name in _BODY_TAGS]
    else:
        body = [text for name, text in children if name not in _NOT_BODY_TAGS]
    record = doc.attributes | {name: "\n".join(texts) for name, texts in fields.items() if name not in ("", "html")}
    if titles := [text for name, text in children if name in _TITLE_TAGS] or _nested_title(doc):
        record["title"] = "\n".join(titles)
    ids = [record.pop(name) for name in ("id", "docno") if name in record] or [record.get("docid", "")]
    return record | {"id": ids[-1], "text": "\n".join(body)}


def _nested_title(doc: Element) -> list[str]:
    """Find the title of FBIS, which lies deep in a header."""
    tags = doc.parts[1::2]
    return [text_in([doc.parts[2 * tags.index("ti") + 2]])] if "ti" in tags and "header" in tags else []


def _hold_records(paths: list[Path], encoding: str) -> bool:
    """Say whether files are parts of a collection, and not a document each. The first that is not empty tells."""
    if not all(path.is_file() for path in paths[:2]):
        return True  # a pipe cannot be read twice
    file = next((file for path in paths if (file := Input(path, encoding)).head.strip()), None)
    if file is None or _is_structured(file):
        return True
    layout = Layout.of(file, NAMES)
    if not layout.is_bare:
        return layout.separator != " " and "id" in NAMES.positions(layout.header)
    lines = [line for line in file.head[: 1 << 16].split(b"\n")[:20] if line.strip() and not line.startswith(b"#")]
    return all(re.match(rb"\S+\t", line) for line in lines)


def _is_structured(file: Input) -> bool:
    is_table = re.search(r"(?i)\.[ct]sv(\.\w+)?$", file.path.name)
    return bool(is_table) or not file.is_text or is_json(file) or has_elements(file, "doc")


def _text_files(paths: list[Path], folder: Path, encoding: str) -> Iterator[tuple[str, str]]:
    """Yield each file's id, which is its path in the folder without the suffix, and its text."""
    seen: dict[str, Path] = {}
    for path in paths:
        file = Input(path, encoding)
        if _is_structured(file):
            mixed = f"this file holds records, but {paths[0]} is plain text"
            raise InputError(f"{mixed}; choose one kind with a pattern such as *{path.suffix}", path)
        name = "_".join(_SUFFIXES.sub("", path.absolute().relative_to(folder).as_posix()).split())
        if seen.setdefault(name, path) != path:
            raise InputError(f"the id {name!r} is also that of {seen[name]}", path)
        yield name, file.text(limits.RECORD)


def _parsers_of_pairs(pairs: Iterable[tuple[Any, Any]]) -> Iterator[Callable[[], Parsed]]:
    """Batch ids with their texts, or with their fields."""
    batch, size, first = [], 0, 1
    for pair in pairs:
        batch.append(pair)
        size += len(pair[1]) + 16 if isinstance(pair[1], str) else 2048
        if size >= PIECE:
            yield partial(_parse_pairs, batch, first)
            batch, size, first = [], 0, first + len(batch)
    if batch:
        yield partial(_parse_pairs, batch, first)


def _parse_pairs(pairs: list[tuple[Any, Any]], first: int) -> Parsed:
    ids, values = zip(*pairs, strict=True)
    if all(isinstance(value, str) for value in values):
        table = table_of({"id": column_of(ids), "text": column_of(values)})
    else:
        fields = [value if isinstance(value, Mapping) else {"text": value} for value in values]
        table = table_of_records([{**own, "id": text_of(key)} for key, own in zip(ids, fields, strict=True)], None)
    return table, first + np.arange(len(pairs))
