"""A corpus: the documents' ids and fields, with no tokenizer.

It is an artifact. The fields are kept as they were read, in `blocks`.
Documents are numbered by id descending, so nothing depends on the order of the input, and a tie needs no comparison
of strings. `origins[d]` is where document `d` arrived.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.errors import Error, InputError, blame
from testbed.core.runtime import in_threads, progress
from testbed.core.watch import Memo
from testbed.data import storage
from testbed.data.arrays import from_bytes, frozen, offsets_of, positions, strings, to_arrow, to_bytes, to_numpy
from testbed.data.run import Run
from testbed.formats.documents import DocumentBatch, document_blocks, document_field
from testbed.identity.artifacts import Artifact, artifact
from testbed.identity.sources import Source, path_of
from testbed.retrieval.blocks import TEXT, Field, as_text, read_block, write_block
from testbed.retrieval.importer import Importer, importer_of
from testbed.retrieval.unsearched import unsearched_field

DEFAULT_FIELDS = ("title", "text")
TERMS = "terms"
"""The field in which an imported document has its terms, a line each."""


def checked(docs: np.ndarray) -> np.ndarray:
    """Return the numbers of some documents, or raise where NumPy would take the -1 of `find_docs` for the last."""
    if np.min(docs, initial=0) < 0:
        raise IndexError("a document's number is negative, as find_docs gives for an unknown id")
    return docs


class Corpus:
    """The documents' ids and fields. `docs` is an array of documents' numbers, and `len` gives how many there are.

    `artifact` stands for it as an argument of another artifact.
    """

    ids: pa.LargeStringArray
    """The ids, sorted descending. A document's number is its position here."""
    fields: list[str]
    """The names of the fields that any document has."""

    def __init__(self, stored: Artifact, importer: Importer | None, chosen: Sequence[str] | None = None) -> None:
        self.artifact, self._importer, self._columns = stored, importer, Memo()
        layout, arrays = json.loads((stored.folder / "layout.json").read_bytes()), storage.load(stored.folder)
        self._blocks: int = layout["blocks"]
        self._origins = arrays["origins"]
        self.ids = from_bytes(arrays["id_data"], arrays["id_offsets"])
        self.fields = layout["fields"]
        self._chosen, self._unsearched = chosen, layout["unsearched"]

    @property
    def searched(self) -> list[str]:
        """The fields that make the text. Unless they were chosen, a longer text in another field is an error."""
        names = _stored_names(self._chosen or DEFAULT_FIELDS, self.fields)
        if self._chosen is None and self._unsearched:
            cause = f"the documents have a long text in the field {self._unsearched[0]!r}, which would not be searched"
            choices = f"{','.join(names + self._unsearched)} to search it" + f", or {','.join(names)} not to" * bool(
                names
            )
            raise InputError(f"{cause}. Choose doc_fields from: {', '.join(self.fields)}; give {choices}.")
        return names or [TERMS] * (self._importer is not None)

    def field(self, name: str, docs: np.ndarray | None = None) -> pa.Array:
        """Return a stored field of these documents, or of all; null where a document lacks it."""
        if name not in self.fields:
            raise Error(f"no document has the field {name!r}. They have: {', '.join(self.fields)}.")
        column = self._columns.get(name, lambda: Field(self.artifact.folder, self._blocks, name))
        return column.take(self._origins if docs is None else self._origins[checked(docs)])

    def texts(self, docs: np.ndarray | None = None) -> pa.Array:
        """Return the text of these documents, or of all: their `searched` fields, a line each."""
        table = pa.Table.from_arrays([self.field(name, docs) for name in self.searched], self.searched)
        return pa.chunked_array(joined(table, self.searched)).combine_chunks()

    @property
    def times(self) -> np.ndarray:
        """The field `time` of each document, in Unix seconds; NaN where it has none."""
        from testbed.formats.cells.times import column_times

        return self._columns.get(("times",), lambda: frozen(column_times(self.field("time"))))

    def find_docs(self, ids: Sequence[str] | pa.Array) -> np.ndarray:
        """Return the number of the document with each id, or -1."""
        return positions(ids.cast(TEXT) if isinstance(ids, pa.Array | pa.ChunkedArray) else strings(ids), self.ids)

    def numbered(self, run: Run) -> Run:
        """Return a run with these `ids`. A document that is not among them is an error."""
        if run.ids is self.ids:
            return run
        docs = self.find_docs(run.ids)[run.docs]
        if (docs < 0).any():
            at = int(np.argmax(docs < 0))
            doc, topic = run.ids[int(run.docs[at])].as_py(), run.topics[run.rows[at]]
            raise InputError(f"topic {topic!r} has the result {doc!r}, which is not among the documents")
        return replace(run, docs=docs, ids=self.ids)

    def _block(self, number: int) -> pa.Table:
        return read_block(self.artifact.folder, number)

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.artifact, self._importer, self._chosen)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} documents>"


def read_corpus(
    docs: Any, *, fields: Sequence[str] | None = None, encoding: str = "utf-8", skip_duplicates: bool = False
) -> Corpus:
    """Read documents: a file, a folder, a glob or a list of them, a mapping of id to text, or a frame.

    `fields` make their text; by default, those of `title` and `text` that exist. The corpus is kept in the cache. A
    folder may also be an index that a plugin imports. `skip_duplicates` leaves out exact copies of a document.
    """
    importer = importer_of(docs)
    return with_fields(Corpus(_stored(Source(docs), encoding, importer, skip_duplicates), importer), fields, docs)


def with_fields(corpus: Corpus, fields: Sequence[str] | None, docs: Any) -> Corpus:
    """Return the corpus with these fields as its text. Errors name `docs`."""
    if not fields:
        return corpus
    fields = [field.lower() for field in ([fields] if isinstance(fields, str) else fields)]
    if corpus._importer and fields != list(DEFAULT_FIELDS):
        raise InputError("an index has its searched text already, so doc_fields cannot choose it", path_of(docs))
    missing = [repr(field) for field in fields if not _stored_names([field], corpus.fields)]
    if missing and fields != list(DEFAULT_FIELDS):
        cause = f"no document has the field {missing[0]}"
        raise InputError(f"{cause}. Choose doc_fields from: {', '.join(corpus.fields)}.", path_of(docs))
    return Corpus(corpus.artifact, corpus._importer, fields)


@artifact
def _stored(folder: Path, docs: Source, encoding: str, importer: Importer | None, skip_duplicates: bool) -> None:
    unsearched: set[str | None] = set()

    def write(numbered: tuple[int, DocumentBatch]) -> tuple[Path | None, np.ndarray, list[str], pa.Array]:
        write_block(folder, numbered[0], table := numbered[1].table())
        unsearched.add(None if importer else unsearched_field(table))
        ids = pa.concat_arrays([strings([]), *table["id"].cast(TEXT).chunks])
        return numbered[1].path, numbered[1].lines(), table.column_names, ids

    batches = document_blocks(
        _imported(importer, Path(docs.value)) if importer else docs.value, encoding, skip_duplicates
    )
    blocks = list(progress(in_threads(write, enumerate(batches)), "Reading the documents"))
    if not len(ids := pa.concat_arrays([strings([]), *(block[3] for block in blocks)])):
        raise InputError("there are no documents", path_of(docs.value))
    origins = to_numpy(pc.array_sort_indices(ids, order="descending")).astype(np.int64)
    ids = ids.take(to_arrow(origins))
    if len(twice := np.flatnonzero(to_numpy(pc.equal(ids[1:], ids[:-1])))):
        at = int(twice[np.argmin(origins[twice + 1])])
        (first_path, first_line), (path, line) = (_place(blocks, int(origin)) for origin in origins[at : at + 2])
        first = f"line {first_line}" if first_path == path else f"{first_path}, line {first_line}"
        hint = ", with other fields" if skip_duplicates else "; `skip_duplicates` leaves out exact copies"
        raise InputError(f"the document id {ids[at].as_py()!r} is also at {first}{hint}", path, line)
    data, bounds = to_bytes(ids)
    storage.save(folder, id_data=data, id_offsets=bounds, origins=origins)
    layout = {"blocks": len(blocks), "fields": sorted({field for block in blocks for field in block[2]})}
    layout["unsearched"] = sorted(filter(None, unsearched))
    (folder / "layout.json").write_text(json.dumps(layout), "utf-8")


def _imported(importer: Importer, folder: Path) -> Iterator[dict[str, Any]]:
    with blame(importer):
        for record in importer.documents(folder):
            yield record | {TERMS: "".join(f"{term}\n" * count for term, count in record["terms"].items())}


def _place(blocks: Sequence[Any], origin: int) -> tuple[Path | None, int]:
    starts = offsets_of(np.array([len(block[3]) for block in blocks]))
    path, lines, *_ = blocks[number := int(np.searchsorted(starts, origin, "right")) - 1]
    return path, int(lines[origin - starts[number]])


def _stored_names(fields: Sequence[str], present: Collection[str]) -> list[str]:
    """Return those of the fields that are present, under the names that the readers gave them."""
    names = (field if field in present else document_field(field) for field in fields)
    return [name for name in dict.fromkeys(names) if name in present]


def joined(table: pa.Table, fields: Sequence[str]) -> pa.ChunkedArray | pa.Array:
    """Return the text that is searched: the fields, a line each."""
    empty, newline = strings(["", "\n"])
    columns = [pc.coalesce(as_text(table[name], name), empty) for name in _stored_names(fields, table.column_names)]
    if len(columns) > 1:
        return pc.binary_join_element_wise(*columns, newline)
    return columns[0] if columns else pa.repeat(empty, len(table))
