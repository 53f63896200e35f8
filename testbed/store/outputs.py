"""Outputs: Parquet and JSON files under the digest of their content. They can be freed, and are not kept in git."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from testbed.core.errors import Error
from testbed.core.task import Output
from testbed.core.watch import unobserved
from testbed.identity.digests import bytes_digest, value_digest
from testbed.store.records import Saved
from testbed.store.store import Store

if TYPE_CHECKING:
    import pyarrow as pa

PART_ROWS = 1 << 22
"""A longer table is kept in parts. Each ends with the unit that has this row, so batches do not show in a digest."""
_IGNORED = b"# Outputs are large and may quote the data. The records are enough to report and to verify.\n*\n"


class Saver:
    """Takes an output batch by batch, and writes each part as it fills. `rest` is what has not been written."""

    def __init__(self, outputs: Outputs) -> None:
        self.outputs, self.rest = outputs, list[Output]()
        self.parts: list[tuple[str, int, dict[str, Any]]] = []

    def add(self, batch: Output) -> None:
        from testbed.store import tables

        self.rest.append(batch)
        while sum(part.table.num_rows for part in self.rest) > PART_ROWS:
            table = Output.joined(Output(part.table) for part in self.rest).table
            if (end := tables.end_of_unit(table, PART_ROWS - 1)) == table.num_rows:
                return
            self._write(table.slice(0, end))
            extras = [Output(table.schema.empty_table(), part.extras) for part in self.rest]
            self.rest = [*extras, Output(table.slice(end))]

    def finish(self) -> Saved:
        """Write the rest, and return what the run's record says of the output."""
        from testbed.store import tables

        rest = Output.joined(self.rest)
        self._write(rest.table)
        digests, rows, prints = map(list, zip(*self.parts, strict=True))
        extras = {name: self.outputs.save_table(tables.canonical(table)) for name, table in sorted(rest.extras.items())}
        plain = {name: types for name, t in {"": rest.table, **rest.extras}.items() if (types := tables.plain_text(t))}
        if len(digests) == 1:
            return Saved(digests[0], rows[0], prints[0], extras, plain)
        sums, sizes = ([value for each in prints for value in each[name]] for name in ("sums", "sizes"))
        fingerprint = {"keys": value_digest([each["keys"] for each in prints])[:12], "sums": sums, "sizes": sizes}
        return Saved(value_digest(digests), sum(rows), fingerprint, extras, plain, digests)

    def _write(self, table: pa.Table) -> None:
        from testbed.store import tables

        table = tables.canonical(table)
        self.parts.append((self.outputs.save_table(table), table.num_rows, tables.fingerprint(table)))


class _InParts(Output):
    """A large output, whose table is read only when it is asked for."""

    def __init__(self, outputs: Outputs, saved: Saved, extras: Mapping[str, pa.Table]) -> None:
        vars(self).update(_outputs=outputs, _saved=saved, extras=extras)

    @cached_property
    def table(self) -> pa.Table:
        return Output.joined(map(Output, self.parts())).table

    def parts(self) -> Iterator[pa.Table]:
        outputs, saved = vars(self)["_outputs"], vars(self)["_saved"]
        for digest in saved.parts:
            if (table := outputs.table(digest, saved.plain.get("", {}))) is None:
                outputs.path(digest).unlink(missing_ok=True)
                raise Error(f"{outputs.path(digest)} cannot be read. Run again, which computes it anew.")
            yield table


class Outputs:
    """The `outputs` folder of a store. What is read is checked against its digest."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._written: set[str] = set()

    def saving(self, batches: Iterable[Output]) -> Saver:
        """Write all the full parts of an output. `finish` on the result writes the rest."""
        saver = Saver(self)
        for batch in batches:
            saver.add(batch)
        return saver

    def load(self, saved: Saved) -> Output | None:
        """Return an output, or None if any of it was freed or is damaged."""
        digests = saved.extras if saved.parts else {"": saved.output, **saved.extras}
        found = {name: self.table(digest, saved.plain.get(name, {})) for name, digest in digests.items()}
        if any(table is None for table in found.values()) or not all(self.path(part).exists() for part in saved.parts):
            return None
        return _InParts(self, saved, found) if saved.parts else Output(found.pop(""), found)

    def need(self, saved: Saved) -> Output:
        """Return an output that has just been saved."""
        if output := self.load(saved):
            return output
        raise Error(f"the output {saved.output} cannot be read back from {self.store.folder}")

    @unobserved()  # an output counts by its digest, also when a plugin asks for it
    def table(self, digest: str, plain: Mapping[str, str]) -> pa.Table | None:
        """Return one table as its task made it, if it is whole."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        from testbed.store import tables

        if not (path := self.path(digest)).exists():
            return None
        try:
            with pq.ParquetFile(path) as file:
                table = file.read()
            table.validate(full=True)
            if tables.digest(table := tables.canonical(table)) == digest:
                return tables.restored(table, plain)
        except (pa.ArrowException, OSError, ValueError):
            pass
        self.store.distrust(path)
        self._written.discard(digest)
        return None

    def is_cut_short(self, saved: Saved) -> bool:
        """Say whether an output is there but lacks its end. This is the damage that shows without reading it."""
        for path in filter(Path.exists, map(self.path, saved.parts or [saved.output])):
            with path.open("rb") as stream:
                stream.seek(max(stream.seek(0, os.SEEK_END) - 4, 0))
                if stream.read() != b"PAR1":
                    self.store.distrust(path)
                    return True
        return False

    def save_value(self, value: Any) -> str:
        """Write a JSON value that is too large or too private for a record, and return its digest."""
        data = json.dumps(value).encode()
        with self._writing(self.path(bytes_digest(data), ".json")) as stream:
            stream.write(data)
        return bytes_digest(data)

    @unobserved()
    def value(self, digest: str) -> Any:
        """Return what `save_value` wrote, or None."""
        if not (path := self.path(digest, ".json")).exists():
            return None
        if bytes_digest(data := path.read_bytes()) == digest:
            return json.loads(data)
        self.store.distrust(path)
        return None

    def path(self, digest: str, suffix: str = ".parquet") -> Path:
        """Return where content with this digest is kept."""
        if not re.fullmatch("[0-9a-f]+", digest):
            raise Error(f"a record in {self.store.folder} has {digest!r} in place of a digest")
        return self.store.folder / "outputs" / f"{digest}{suffix}"

    def _writing(self, path: Path) -> AbstractContextManager[BinaryIO]:
        if not (ignore := path.with_name(".gitignore")).exists():
            with self.store.writing(ignore) as stream:
                stream.write(_IGNORED)
        return self.store.writing(path)

    def save_table(self, table: pa.Table) -> str:
        """Write a canonical table, and return its digest."""
        import pyarrow.parquet as pq

        from testbed.store import tables

        digest = tables.digest(table)
        if digest not in self._written:
            with self._writing(self.path(digest)) as stream:
                pq.write_table(table, stream, **_layout(table))
            self._written.add(digest)
        return digest


def _layout(table: pa.Table) -> Mapping[str, Any]:
    """One row group, so that each dictionary is written once."""
    import pyarrow as pa

    return {
        "compression": "zstd",
        "compression_level": 1,
        "use_dictionary": [field.name for field in table.schema if pa.types.is_dictionary(field.type)],
        "use_byte_stream_split": [field.name for field in table.schema if field.type in (pa.float32(), pa.float64())],
        "write_statistics": False,
        "row_group_size": max(table.num_rows, 1),
        "dictionary_pagesize_limit": 1 << 30,
        "max_rows_per_page": 1 << 17,
        "write_batch_size": 1 << 16,
    }
