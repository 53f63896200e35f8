"""Outputs: Parquet and JSON files under the digest of their content. They can be freed, and are not kept in git."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from testbed.core.errors import Error
from testbed.core.task import Output
from testbed.identity.content import bytes_digest
from testbed.store.records import Record, Store

if TYPE_CHECKING:
    import pyarrow as pa

_IGNORED = b"# Outputs are large and may quote the data. The records are enough to report and to verify.\n*\n"


class Outputs:
    """The `outputs` folder of a store. What is read is checked against its digest."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._written: set[str] = set()

    def save(self, output: Output) -> Record:
        """Write an output's tables, and return what its run's record says of them."""
        from testbed.store import tables

        table, named = tables.canonical(output.table), {"": output.table, **output.extras}
        return {
            "output": self._save_table(table),
            "rows": table.num_rows,
            "fingerprint": tables.fingerprint(table),
            "extras": {
                name: self._save_table(tables.canonical(extra)) for name, extra in sorted(output.extras.items())
            },
            "plain": {name: types for name, t in named.items() if (types := tables.plain_text(t))},
        }

    def load(self, run: Record) -> Output | None:
        """Return a run's output, or None if any of it was freed or is damaged."""
        from testbed.store import tables

        found = {}
        for name, digest in {"": run["output"], **run["extras"]}.items():
            if (table := self._table(digest)) is None:
                return None
            found[name] = tables.restored(table, run["plain"].get(name, {}))
        return Output(found.pop(""), found)

    def need(self, run: Record) -> Output:
        """Return the output of a run that has just been saved."""
        if output := self.load(run):
            return output
        raise Error(f"the output of run {run['id']} cannot be read back from {self.store.folder}")

    def _table(self, digest: str) -> pa.Table | None:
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
                return table
        except (pa.ArrowException, OSError, ValueError):
            pass
        self.store.distrust(path)
        self._written.discard(digest)
        return None

    def is_cut_short(self, run: Record) -> bool:
        """Say whether a run's output is there but lacks its end. This is the damage that shows without reading it."""
        if not (path := self.path(run["output"])).exists():
            return False
        with path.open("rb") as stream:
            stream.seek(max(stream.seek(0, os.SEEK_END) - 4, 0))
            if cut := stream.read() != b"PAR1":
                self.store.distrust(path)
        return cut

    def save_value(self, value: Any) -> str:
        """Write a JSON value that is too large or too private for a record, and return its digest."""
        data = json.dumps(value).encode()
        with self._writing(self.path(bytes_digest(data), ".json")) as temporary:
            temporary.write_bytes(data)
        return bytes_digest(data)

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

    def _writing(self, path: Path) -> AbstractContextManager[Path]:
        if not (ignore := path.with_name(".gitignore")).exists():
            with self.store.writing(ignore) as temporary:
                temporary.write_bytes(_IGNORED)
        return self.store.writing(path)

    def _save_table(self, table: pa.Table) -> str:
        import pyarrow.parquet as pq

        from testbed.store import tables

        digest = tables.digest(table)
        if digest not in self._written:
            with self._writing(self.path(digest)) as temporary:
                pq.write_table(table, temporary, **_layout(table))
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
