"""What differs between two runs or versions, and what it did to the scores."""

from dataclasses import dataclass, field, replace

from testbed.analysis import holm
from testbed.core.errors import Error
from testbed.store.store import Store
from testbed.versions.attribution import Share, attribute
from testbed.versions.catalogue import Found
from testbed.versions.changes import Change, run_changes, version_changes, with_edits
from testbed.versions.locate import Locator
from testbed.versions.movement import Movement, movement


@dataclass(frozen=True)
class Diff:
    """`systems` and `shares` are keyed by system. Each measure's p-values are corrected over the systems that moved."""

    old: str
    new: str
    changes: list[Change]
    systems: dict[str, Movement]
    shares: dict[str, dict[str, list[Share]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def diff(old: Found, new: Found, store: Store, locator: Locator) -> Diff:
    """Compare two runs, or two versions system by system."""
    if bool(old.version.collections) != bool(new.version.collections):
        raise (old if old.version.collections else new).choose_collection("the other side is one collection")
    if old.system or new.system:
        old, new = _as_run(old, new), _as_run(new, old)
        label = str(new.system) if old.system == new.system else f"{old.system} → {new.system}"
        pairs, changes = {label: (old, new)}, run_changes(old, new, store)
    else:
        pairs = {name: (old.of(name), new.of(name)) for name in new.systems if name in old.systems}
        changes = version_changes(old.version, new.version)
    found = Diff(old.id, new.id, with_edits(changes, old.version, new.version, store), movements(pairs, store))
    for name, pair in pairs.items():
        try:
            if shares := attribute(*pair, store, locator):
                found.shares[name] = shares
        except Error as error:
            found.notes.append(f"{name}: the parameters' shares are unknown: {error}")
    sizes = [found.version.outline.units for found in (old, new)]
    for shared in {moved.shared_units for moved in found.systems.values()} - ({sizes[0]} & {sizes[1]}):
        found.notes.append(
            f"The differences and the tests are on the {shared} units that both have, of {sizes[0]} and {sizes[1]}."
        )
    return found


def movements(pairs: dict[str, tuple[Found, Found]], store: Store) -> dict[str, Movement]:
    """Return how each pair moved, with Holm's correction over those that did."""
    found = {name: movement(*pair, store) for name, pair in pairs.items()}
    for measure in {measure for moved in found.values() for measure in moved.measures}:
        tested = [
            m.measures for m in found.values() if m.measures[measure].p is not None and m.measures[measure].difference
        ]
        for moves, p in zip(tested, holm([moves[measure].p or 0.0 for moves in tested]), strict=True):
            moves[measure] = replace(moves[measure], p=p)
    return found


def _as_run(found: Found, other: Found) -> Found:
    """Against a run, a version stands for its only system, or for the one with that run's name."""
    return (
        found if found.system else found.of(next(iter(found.systems)) if len(found.systems) == 1 else str(other.system))
    )
