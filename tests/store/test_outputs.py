"""Outputs are known by their logical content."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed import Output
from testbed.store import outputs as kept
from testbed.store import tables
from testbed.store.outputs import Outputs
from testbed.store.store import Store
from testbed.versions.equivalence import equivalent

TEXT = st.sampled_from(["", "a", "b", "ab", "é", "007", "7"])
SCHEMA = pa.schema(
    {
        "unit": pa.string(),
        "label": pa.string(),
        "x": pa.float64(),
        "n": pa.int16(),
        "flag": pa.bool_(),
        "many": pa.list_(pa.string()),
    }
)
ROW = st.tuples(
    TEXT,
    st.none() | TEXT,
    st.none() | st.floats(-9, 9),
    st.none() | st.integers(0, 3),
    st.booleans(),
    st.lists(TEXT, max_size=2),
)


def table_of(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def digest(table):
    return tables.digest(tables.canonical(table))


def agree(old, new):
    return tables.fingerprints_agree(*(tables.fingerprint(tables.canonical(table)) for table in (old, new)))


def ranking(docs, scores):
    return pa.table({"unit": np.repeat(["1", "2"], len(docs) // 2), "doc": docs, "score": scores})


@given(st.lists(ROW, max_size=6))
def test_any_table_comes_back_as_it_was(tmp_path_factory, rows):
    outputs, table = Outputs(Store(tmp_path_factory.mktemp("runs"))), table_of(rows)
    back = outputs.load(outputs.saving([Output(table, {"extra": table.slice(1)})]).finish())
    assert back.table.to_pylist() == table.to_pylist() and back.table["unit"].type == pa.string()
    assert back.extras["extra"].to_pylist() == table.to_pylist()[1:]
    assert equivalent(table, back.table) and agree(table, back.table)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=8), st.sets(st.integers(1, 20)))
def test_a_long_output_is_kept_in_parts_of_whole_units_whatever_its_batches(tmp_path_factory, sizes, cuts):
    units = np.repeat([f"u{n}" for n in range(len(sizes))], sizes)
    table, outputs = (
        pa.table({"unit": units, "x": np.arange(len(units)) / 3}),
        Outputs(Store(tmp_path_factory.mktemp("runs"))),
    )
    bounds = [0, *sorted(cut for cut in cuts if cut < len(units)), len(units)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kept, "PART_ROWS", 5)
        batches = [Output(table[a:b], {"extra": table[a:b]}) for a, b in itertools.pairwise(bounds)]
        saved = outputs.saving(batches).finish()
        assert saved == outputs.saving([Output(table, {"extra": table})]).finish()
    back = outputs.load(saved)
    assert back.table.to_pylist() == back.extras["extra"].to_pylist() == table.to_pylist()
    assert sum(len(set(part["unit"].to_pylist())) for part in back.parts()) == len(sizes)
    assert all(part.num_rows < 5 + 4 for part in back.parts())


@given(st.lists(ROW, min_size=1, max_size=6), st.lists(ROW, min_size=1, max_size=3))
def test_the_digest_follows_the_rows_and_not_their_layout(rows, others):
    longer = table_of(others + rows)
    coded = longer.set_column(0, "unit", longer["unit"].dictionary_encode()).slice(len(others))
    assert digest(pa.concat_tables([coded.slice(0, 1), coded.slice(1)])) == digest(table_of(rows))
    assert (digest(table_of(rows)) == digest(table_of(others))) == (repr(rows) == repr(others))


@pytest.mark.parametrize("same", [equivalent, agree])
def test_rounding_is_equivalent_and_any_other_change_is_not(same):
    docs, scores = np.tile([f"d{n}" for n in range(500)], 2), np.tile(np.linspace(20, 1, 500), 2)
    scores[8] = scores[7]
    flipped, swapped, bumped = docs.copy(), docs.copy(), scores.copy()
    flipped[[7, 8]], swapped[[20, 21]], bumped[3] = docs[[8, 7]], docs[[21, 20]], scores[3] + 1e-4
    old = ranking(docs, scores)
    assert same(old, ranking(flipped, scores * (1 + 1e-12)))
    for new in (ranking(swapped, scores), ranking(docs, bumped), ranking(docs, scores + 1e-6), old.slice(1)):
        assert not same(old, new)


def test_which_of_several_tied_documents_makes_the_cut_is_rounding():
    old = ranking(["a", "b", "a", "b"], [2.0, 1.0, 2.0, 1.0])
    assert equivalent(old, ranking(["a", "c", "a", "b"], [2.0, 1.0 + 1e-15, 2.0, 1.0]))
    assert not equivalent(old, ranking(["c", "b", "a", "b"], [2.0, 1.0, 2.0, 1.0]))
