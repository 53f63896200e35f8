"""How the scores moved from one run to another, on the units that both report."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from testbed import analysis
from testbed.analysis.collections import Collection, compare_collections
from testbed.analysis.folds import TRAINING
from testbed.analysis.result import Contrast, Result
from testbed.core.errors import Error
from testbed.core.task import Measure, Rows, Units
from testbed.experiment.results import recorded_task, reported, stored_folds
from testbed.store.evaluations import unit_names
from testbed.store.records import Version
from testbed.store.store import Store
from testbed.versions.catalogue import Found

_MOVERS = 10


@dataclass(frozen=True)
class Move:
    """One measure before and after. The difference, its interval and `p` are on the shared units."""

    old: float | None
    new: float | None
    difference: float | None
    interval: tuple[float, float] | None = None
    p: float | None = None


@dataclass(frozen=True)
class Mover:
    """A unit whose score changed."""

    unit: str
    old: float
    new: float


@dataclass(frozen=True)
class Movement:
    """`movers` are the units that moved most on the measure `by`."""

    measures: dict[str, Move]
    shared_units: int
    by: str | None
    movers: list[Mover]
    identical: bool
    """Whether the two outputs are equal."""


def movement(old: Found, new: Found, store: Store) -> Movement:
    """Pair the units by id, and test each measure that both runs have."""
    names = [name for name in new.scores if name in old.scores]
    before, after = (found.members(store) or {"": found} for found in (old, new))
    pairs = {name: (before[name], after[name]) for name in after if name in before}
    paired = {name: both for name, pair in pairs.items() if (both := _paired(*pair, store))}
    rows = [set(entry.rows) for both in paired.values() for entry in both.systems.values()]
    measures = _measures(new.version, names, set(names).intersection(*rows))
    tests: dict[str, Contrast | None] = {}
    by, movers = None, []
    if paired and measures:
        result = _compared(old, new, paired, measures)
        tests = {measure.name: result.contrast("new", measure.name) for measure in measures}
        if by := next((measure.name for measure in measures if measure.function is None), None):
            ids = [
                f"{name}: {id}" if name else id
                for name, both in paired.items()
                for id in unit_names(store, after[name].version.units, both.units.ids)
            ]
            sides = (
                np.concatenate([both.systems[side].rows[by] for both in paired.values()]) for side in ("old", "new")
            )
            movers = _movers(ids, *sides)
    moves = {name: _move(old.scores[name], new.scores[name], tests.get(name)) for name in names}
    outputs = [{name: run.version.runs[run.id].output for name, run in side.items()} for side in (before, after)]
    return Movement(moves, sum(len(both.units.ids) for both in paired.values()), by, movers, outputs[0] == outputs[1])


def _paired(old: Found, new: Found, store: Store) -> Collection | None:
    """Return two runs on the units that both report, if there are any."""
    old_units, new_units = (reported(found.version, found.id, store)[0] for found in (old, new))
    known = set(old_units.ids)
    if not (shared := [id for id in new_units.ids if id in known]):
        return None
    groups = new_units.groups and list(_pick({"": np.array(new_units.groups)}, new_units, shared)[""])
    entries = {"old": _entry(old, store, shared), "new": _entry(new, store, shared)}
    return Collection(Units(shared, groups), entries, _folds(new if new.version.folds else old, store, shared))


def _compared(old: Found, new: Found, paired: dict[str, Collection], measures: list[Measure]) -> Result:
    """Parameters that collections lent each other are allowed for as a fit would be, which is the stricter way."""
    test: Any = new.version.outline.test
    if not new.version.collections:
        both = paired[""]
        return analysis.compare(both.units, measures, both.systems, baselines="old", folds=both.folds, test=test)
    tuned = [found.version.tuning for found in (old, new) if found.standing.cells or found.standing.learned]
    lent, parts = any("by" in tuning and "train" not in tuning for tuning in tuned), {}
    for name, both in paired.items():
        systems = {side: replace(entry, learned=entry.learned or lent) for side, entry in both.systems.items()}
        parts[name] = replace(both, systems=systems, part_of=new.version.collections[name].part_of)
    return compare_collections(parts, measures, baselines=["old"], test=test, tuned="others" if lent else "within")


def _move(old: float | None, new: float | None, test: Contrast | None) -> Move:
    difference = None if old is None or new is None else new - old
    return Move(old, new, test.difference, test.interval, test.p) if test else Move(old, new, difference)


def _measures(version: Version, names: list[str], columns: set[str]) -> list[Measure]:
    """A measure that is no mean needs its task. Without that, it is shown but not tested."""
    with contextlib.suppress(Error):
        task = recorded_task(version)
        return [task.measure(name) for name in names]
    return [Measure(name, name not in version.outline.lower_is_better) for name in names if name in columns]


def _entry(found: Found, store: Store, shared: list[str]) -> analysis.Entry:
    """Return a run with its cells, so that the test allows for its tuning."""

    def rows(run: str) -> Rows:
        units, all_rows = reported(found.version, run, store)
        return _pick(all_rows, units, shared)

    cells = [analysis.Entry(rows(cell.id)) for cell in found.cells()]
    return analysis.Entry(rows(found.id), cells, learned=found.standing.learned)


def _folds(found: Found, store: Store, shared: list[str]) -> np.ndarray | None:
    if (folds := stored_folds(found.version, store)) is None:
        return None
    return _pick({"": folds[folds != TRAINING]}, reported(found.version, found.id, store)[0], shared)[""]


def _pick(rows: Rows, units: Units, wanted: list[str]) -> Rows:
    place = {id: at for at, id in enumerate(units.ids)}
    order = [place[id] for id in wanted]
    return {name: column[order] for name, column in rows.items()}


def _movers(ids: list[str], before: np.ndarray, after: np.ndarray) -> list[Mover]:
    sizes = np.abs(after.astype(float) - before)
    largest = np.argsort(-sizes, kind="stable")[:_MOVERS]
    return [Mover(ids[at], float(before[at]), float(after[at])) for at in largest if sizes[at] > 1e-12]
