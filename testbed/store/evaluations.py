"""Evaluations: the rows that one output scored, kept apart from the output itself."""

from collections.abc import Sequence

import numpy as np

from testbed.core.task import Scores, Units
from testbed.identity.digests import bytes_digest
from testbed.store.outputs import Outputs
from testbed.store.records import ScoresRecord, Shared
from testbed.store.store import Store


def scores_of(record: ScoresRecord) -> Scores:
    """Return the evaluation that a record holds."""
    return Scores({name: np.array(values, record.types[name]) for name, values in record.rows.items()}, record.notes)


def scores_record(scores: Scores, key: str, output: str, measures: list[str], units: str) -> ScoresRecord:
    """Return the record of an evaluation."""
    types = {name: column.dtype.name for name, column in scores.rows.items()}
    rows = {name: _short(column) for name, column in scores.rows.items()}
    return ScoresRecord(
        key=key, output=output, measures=measures, units=units, notes=list(scores.notes), types=types, rows=rows
    )


def save_units(store: Store, units: Units, quote_data: bool) -> str:
    """Keep a list of units, and return its id.

    Groups, which may be people, are numbered. Ids that quote the data go with the outputs, and leave their digests.
    """
    numbers = {group: str(number) for number, group in enumerate(dict.fromkeys(units.groups or ()))}
    record = Shared(units=list(units.ids), groups=[numbers[group] for group in units.groups] if units.groups else None)
    if quote_data:
        record.names = Outputs(store).save_value(record.units)
        record.units = [bytes_digest(id.encode(errors="backslashreplace"))[:12] for id in units.ids]
    return store.share(record)


def unit_names(store: Store, id: str, ids: Sequence[str]) -> list[str]:
    """Return what a reader calls these of the recorded units. Without the outputs, a digest stays one."""
    record = store.need(Shared, id)
    if not (names := record.names and Outputs(store).value(record.names)):
        return list(ids)
    return list(map(dict(zip(record.units, names, strict=True)).__getitem__, ids))


def _short(column: np.ndarray) -> list[object]:
    """Return exact JSON values: whole numbers without a point, and what JSON lacks as text that NumPy reads."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    values = column.astype(object)
    whole = (column == np.trunc(column)) & (np.abs(column) < 2**53)
    values[whole] = column[whole].astype(np.int64)
    values[~np.isfinite(column)] = column[~np.isfinite(column)].astype(str)
    return list(values.tolist())
