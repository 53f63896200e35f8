"""How the scores moved from one run to another, on the units that both report."""

import contextlib
from dataclasses import dataclass

import numpy as np

from testbed import analysis
from testbed.analysis.folds import TRAINING
from testbed.analysis.result import Contrast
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
    (old_units, before), (new_units, after) = (reported(found.version, found.id, store) for found in (old, new))
    known = set(old_units.ids)
    shared = [id for id in new_units.ids if id in known]
    measures = _measures(new.version, names, before.keys() & after.keys())
    tests: dict[str, Contrast | None] = {}
    by, movers = None, []
    if shared and measures:
        groups = new_units.groups and list(_pick({"": np.array(new_units.groups)}, new_units, shared)[""])
        entries = {"old": _entry(old, store, shared), "new": _entry(new, store, shared)}
        folds = _folds(new, store, shared) if new.version.folds else _folds(old, store, shared)
        result = analysis.compare(
            Units(shared, groups),
            measures,
            entries,
            baselines="old",
            folds=folds,
            test=new.version.outline.test,  # type: ignore[arg-type]
        )
        tests = {measure.name: result.contrast("new", measure.name) for measure in measures}
        if by := next((measure.name for measure in measures if measure.function is None), None):
            ids = unit_names(store, new.version.units, shared)
            movers = _movers(ids, entries["old"].rows[by], entries["new"].rows[by])
    moves = {name: _move(old.scores[name], new.scores[name], tests.get(name)) for name in names}
    return Movement(moves, len(shared), by, movers, old.version.runs[old.id].output == new.version.runs[new.id].output)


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
