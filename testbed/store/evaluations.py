"""Evaluations: the rows that one output scored, kept apart from the output itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbed.methods import Rows, Units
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


def save_units(store: Store, units: Units) -> str:
    """Keep a list of units, and return its id."""
    groups = None if units.groups is None else list(map(str, units.groups))
    return store.share({"units": list(map(str, units.ids)), "groups": groups})


def load_units(store: Store, id: str) -> Units:
    """Return the units that `save_units` kept."""
    record = store.need("shared", id)
    return Units(record["units"], record["groups"])


def _short(column: np.ndarray) -> list[object]:
    """Return exact JSON values: whole numbers without a point, and what JSON lacks as text that NumPy reads."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    values = column.astype(object)
    whole = (column == np.trunc(column)) & (np.abs(column) < 2**53)
    values[whole] = column[whole].astype(np.int64)
    values[~np.isfinite(column)] = column[~np.isfinite(column)].astype(str)
    return list(values.tolist())
