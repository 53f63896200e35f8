"""Join what the folds gave on their held-out units."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.core.task import Output
from testbed.data.arrays import one_piece, strings, to_arrow, to_numpy


def part_of(output: Output, units: Sequence[str], inside: bool = True) -> Output:
    """Return the rows of these units or, if not `inside`, those of all others."""
    wanted = strings(units)

    def keep(table: pa.Table) -> pa.Table:
        return table.filter(to_arrow((_positions(table, wanted) < len(wanted)) == inside))

    return Output(keep(output.table), {name: keep(extra) for name, extra in output.extras.items()})


def joined(parts: Sequence[Output], units: Sequence[str]) -> Output:
    """Return the parts as one output, in the order of `units`. Other units come last."""
    order = strings(units)

    def ordered(table: pa.Table) -> pa.Table:
        table = pa.Table.from_arrays([one_piece(column) for column in table.columns], table.column_names)
        return table.take(to_arrow(np.argsort(_positions(table, order), kind="stable")))

    output = Output.joined(parts)
    return Output(ordered(output.table), {name: ordered(extra) for name, extra in output.extras.items()})


def _positions(table: pa.Table, units: pa.Array) -> np.ndarray:
    """Return the position of each row's unit among `units`, or their number if it is not there."""
    if not table.num_rows:
        return np.zeros(0, np.int64)
    coded = pc.dictionary_encode(one_piece(table["unit"]))
    found = pc.index_in(coded.dictionary.cast(pa.large_string()), units)
    return to_numpy(found.fill_null(to_arrow(np.array([len(units)], np.int32))[0]))[to_numpy(coded.indices)]
