"""Join what the folds gave on their held-out units."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.task import Output
from testbed.data.arrays import strings, to_arrow, to_numpy
from testbed.store.tables import whole


def part_of(output: Output, units: Sequence[str], inside: bool = True) -> Output:
    """Return the rows of these units or, if not `inside`, those of all others."""
    wanted = strings(units)

    def keep(table: pa.Table) -> pa.Table:
        return table.filter(to_arrow((_positions(table, wanted) < len(wanted)) == inside))

    return Output(keep(output.table), {name: keep(extra) for name, extra in output.extras.items()})


def joined(parts: Sequence[Output], units: Sequence[str]) -> Output:
    """Return the parts as one output, in the order of `units`. Other units come last."""
    order = strings(units)

    def join(tables: list[pa.Table]) -> pa.Table:
        table = pa.concat_tables([t for t in tables if t.num_rows] or tables[:1], promote_options="permissive")
        table = pa.Table.from_arrays([whole(column) for column in table.columns], table.column_names)
        return table.take(to_arrow(np.argsort(_positions(table, order), kind="stable")))

    extras = sorted({name for part in parts for name in part.extras})
    return Output(
        join([part.table for part in parts]),
        {name: join([part.extras[name] for part in parts if name in part.extras]) for name in extras},
    )


def _positions(table: pa.Table, units: pa.Array) -> np.ndarray:
    """Return the position of each row's unit among `units`, or their number if it is not there."""
    if not table.num_rows:
        return np.zeros(0, np.int64)
    coded = pc.dictionary_encode(whole(table["unit"]))
    found = pc.index_in(coded.dictionary.cast(pa.large_string()), units)
    return to_numpy(found.fill_null(to_arrow(np.array([len(units)], np.int32))[0]))[to_numpy(coded.indices)]
