"""Evaluations: the rows that one output scored, kept apart from the output itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbed.core.task import Rows, Units
from testbed.identity.content import bytes_digest
from testbed.store.outputs import Outputs
from testbed.store.records import Record, Store


@dataclass(frozen=True)
class Evaluation:
    """One row for each unit. `units` is the id of the shared record that lists them."""

    id: str
    units: str
    rows: Rows
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, record: Record) -> Evaluation:
        """Return the evaluation that a record holds."""
        rows = {name: np.array(values, record["types"][name]) for name, values in record["rows"].items()}
        return cls(record["id"], record["units"], rows, record["notes"])

    def save(self, store: Store, **about: object) -> None:
        """Write the record. `about` says what was scored."""
        types = {name: column.dtype.name for name, column in self.rows.items()}
        rows = {name: _short(column) for name, column in self.rows.items()}
        body = {**about, "units": self.units, "notes": list(self.notes), "types": types, "rows": rows}
        store.put("scores", self.id, body)


def save_units(store: Store, units: Units, quote_data: bool) -> str:
    """Keep a list of units, and return its id.

    Groups, which may be people, are numbered. Ids that quote the data go with the outputs, and leave their digests.
    """
    numbers = {group: str(number) for number, group in enumerate(dict.fromkeys(units.groups or ()))}
    record: Record = {"units": list(units.ids), "groups": units.groups and [numbers[group] for group in units.groups]}
    if quote_data:
        record["units"] = [bytes_digest(id.encode(errors="backslashreplace"))[:12] for id in units.ids]
        record["names"] = Outputs(store).save_value(list(units.ids))
    return store.share(record)


def load_units(store: Store, id: str) -> Units:
    """Return the units that `save_units` kept, as their record has them."""
    record = store.need("shared", id)
    return Units(record["units"], record["groups"])


def unit_names(store: Store, id: str, ids: Sequence[str]) -> list[str]:
    """Return what a reader calls these of the recorded units. Without the outputs, a digest stays one."""
    record = store.need("shared", id)
    if not (names := "names" in record and Outputs(store).value(record["names"])):
        return list(ids)
    return list(map(dict(zip(record["units"], names, strict=True)).__getitem__, ids))


def _short(column: np.ndarray) -> list[object]:
    """Return exact JSON values: whole numbers without a point, and what JSON lacks as text that NumPy reads."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    values = column.astype(object)
    whole = (column == np.trunc(column)) & (np.abs(column) < 2**53)
    values[whole] = column[whole].astype(np.int64)
    values[~np.isfinite(column)] = column[~np.isfinite(column)].astype(str)
    return list(values.tolist())
