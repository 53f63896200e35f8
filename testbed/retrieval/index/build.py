"""Build an index, or find it in the cache."""

from __future__ import annotations

import functools
import hashlib
import itertools
import json
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from testbed.core import runtime
from testbed.core.errors import InputError, blame
from testbed.core.method import Method
from testbed.formats.documents import document_blocks
from testbed.identity.code import core_digest, method_digest, source_digest
from testbed.retrieval.fields import DEFAULT_FIELDS, stored_names
from testbed.retrieval.importer import Importer, importer_of
from testbed.retrieval.index.encoding import check_fast_path
from testbed.retrieval.index.index import Index, is_whole
from testbed.retrieval.index.merge import merge
from testbed.retrieval.index.parts import Part, count_part
from testbed.retrieval.tokenizer import DerivedTokenizer, Tokenizer

_BLOCKS_IN_A_PART, _PARTS_AT_ONCE = 8, 32
_PROBE = "The fox is not in New York.\nThe fox has 2 dens!"


def build_index(
    docs: Any, tokenizer: Any = "english", *, fields: Sequence[str] | None = None, encoding: str = "utf-8"
) -> Index:
    """Index documents: a file, a folder, a glob or a list of them, a mapping of id to text, or a frame.

    `fields` are searched; by default, those of `title` and `text` that exist. The index is kept in the cache, where
    the same documents, tokenizer and code find it again. A folder may also be an index that a plugin imports.
    """
    tokenizer = Tokenizer.of(tokenizer)
    fields = None if fields is None else [field.lower() for field in ([fields] if isinstance(fields, str) else fields)]
    fields = None if fields == list(DEFAULT_FIELDS) else fields  # the default, written out
    if importer := importer_of(docs):
        return _imported(importer, Path(docs), tokenizer, fields)
    build = functools.partial(_build, docs, tokenizer, fields, encoding)
    return _cached(
        build, docs, tokenizer, [fields, encoding], lambda home: Index(home, tokenizer, fields or DEFAULT_FIELDS)
    )


def _cached(
    build: Callable[[Path], Index], docs: Any, method: Method, settings: list[Any], reopen: Callable[[Path], Index]
) -> Index:
    indexes = runtime.cache_folder() / "indexes"
    indexes.mkdir(parents=True, exist_ok=True)
    if (code := method_digest(method)) is None:  # its code cannot be hashed, so the index is not shared
        home = Path(tempfile.mkdtemp(dir=indexes, prefix="private-"))
        index = build(home)
        weakref.finalize(index, shutil.rmtree, home, ignore_errors=True)
        return index
    identity = [source_digest(docs), code, *settings, core_digest("core", "formats", "retrieval")]
    home = indexes / hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
    if not is_whole(home):
        with FileLock(home.with_suffix(".lock")):
            if not is_whole(home):
                shutil.rmtree(home, ignore_errors=True)
                home.mkdir()
                return build(home)
    return reopen(home)


class _Lines(Tokenizer):
    """Takes the terms of an imported document, a line each."""

    def tokenize(self, text: str) -> list[str]:
        return [term for term in text.split("\n") if term]


def _imported(importer: Importer, folder: Path, tokenizer: Tokenizer, fields: Sequence[str] | None) -> Index:
    """Copy another engine's terms and counts as they are. Only the queries are tokenized."""
    if fields is not None:
        raise InputError("an index has its searched text already, so doc_fields cannot choose it", folder)

    def records() -> Iterator[dict[str, Any]]:
        for record in importer.documents(folder):
            yield record | {"terms": "".join(f"{term}\n" * count for term, count in record["terms"].items())}

    with blame(importer):
        build = functools.partial(_build, records(), _Lines(), ["terms"], "utf-8")
        index = _cached(build, folder, importer, [], lambda home: Index(home, _Lines(), ["terms"]))
        index.tokenizer = importer.tokenizer(index, None if tokenizer.name == "english" else tokenizer)
    index.searched = stored_names(DEFAULT_FIELDS, index.fields) or index.searched
    return index


def _build(docs: Any, tokenizer: Tokenizer, fields: Sequence[str] | None, encoding: str, home: Path) -> Index:
    try:
        if tokenizer.by_word or isinstance(tokenizer, DerivedTokenizer):
            check_fast_path(tokenizer, [_PROBE])
        parts = _count(docs, tokenizer, fields or DEFAULT_FIELDS, encoding, home)
        _check(parts, fields, docs if isinstance(docs, str | Path) else None)
        merge(parts, home)
    except BaseException:
        shutil.rmtree(home, ignore_errors=True)
        raise
    return Index(home, tokenizer, fields or DEFAULT_FIELDS)


def _count(docs: Any, tokenizer: Tokenizer, fields: Sequence[str], encoding: str, home: Path) -> list[Part]:
    blocks = enumerate(document_blocks(docs, encoding=encoding))
    count = functools.partial(count_part, tokenizer=tokenizer, fields=fields, home=home)
    if runtime.cluster.get() is None:
        return [count(blocks)]
    groups, parts = iter(lambda: list(itertools.islice(blocks, _BLOCKS_IN_A_PART)), []), []
    while wave := list(itertools.islice(groups, _PARTS_AT_ONCE)):
        parts += runtime.spread(count, wave)
    return parts


def _check(parts: Sequence[Part], fields: Sequence[str] | None, path: str | Path | None) -> None:
    if not sum(part.documents for part in parts):
        raise InputError("there are no documents", path)
    present = {field for part in parts for block in part.blocks for field in block.fields}
    missing = [field for field in fields or () if not stored_names([field], present)]
    if missing or (fields is None and present.isdisjoint(DEFAULT_FIELDS)):
        wanted = repr(missing[0]) if missing else "'title' or 'text'"
        have = ", ".join(sorted(present))
        raise InputError(f"no document has the field {wanted}. Choose doc_fields from: {have}.", path)
