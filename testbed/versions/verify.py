"""Compute a stored result again, and compare the outputs."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from testbed.core.errors import Error
from testbed.experiment.results import reported
from testbed.identity import cache
from testbed.store import tables
from testbed.store.outputs import Outputs
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.changes import version_changes
from testbed.versions.equivalence import equivalent, rankings_within
from testbed.versions.locate import Locator
from testbed.versions.replay import Replay, rerun

Status = Literal["identical", "equivalent", "unavailable", "changed"]
Ruling = tuple[Status, str]
SEVERITY: list[Status] = ["identical", "equivalent", "unavailable", "changed"]


@dataclass(frozen=True)
class Verdict:
    """What became of one system, its cells included."""

    experiment: str
    version: str
    system: str
    run: str
    status: Status
    reason: str = ""


def verify(found: Found, store: Store, locator: Locator, restore: bool = False) -> list[Verdict]:
    """Return a verdict on each system. With `restore`, identical outputs that the store lacks are put back."""
    with tempfile.TemporaryDirectory(prefix="testbed-") as folder, cache.distrusted():
        scratch = Store(folder)
        members = {m.version.id: m for own in (True, False) for m in found.members(store, own).values()}
        verdicts = [v for one in members.values() or [found] for v in _verdicts(one, store, scratch, locator, restore)]
        if members:
            verdicts += _of_the_mean(found, store, scratch, locator, verdicts)
    return verdicts


def _verdicts(found: Found, store: Store, scratch: Store, locator: Locator, restore: bool) -> Iterator[Verdict]:
    replay = Replay(found, store, locator, exact=True)
    version = replay.execute(scratch)
    for old in found.each_system():
        name = str(old.system)
        finding: Ruling = "unavailable", replay.skipped.get(name, "")
        if version is not None and name not in replay.skipped:
            new = Found(version).of(name)
            finding = _judge(_Side(old, store), _Side(new, scratch), _tolerance(replay, name))
            if restore and (saved := new.record(scratch).saved).output == old.record(store).saved.output:
                Outputs(store).saving(Outputs(scratch).need(saved).batches()).finish()
        yield Verdict(found.version.experiment, found.version.id, name, old.id, *finding)


def _of_the_mean(found: Found, store: Store, scratch: Store, locator: Locator, parts: list[Verdict]) -> list[Verdict]:
    """Choose and fit across the collections again, and take the mean. `scratch` has their runs by now."""
    version, skipped = rerun(found, store, locator, scratch)

    def ruling(old: Found, name: str) -> Ruling:
        if version is None or name in skipped:
            return "unavailable", skipped.get(name, "")
        new = Found(version).of(name)
        if any(part.status == "equivalent" for part in parts) and new.standing.chosen == old.standing.chosen:
            return max([(part.status, "") for part in parts if part.system == name], key=_severity)  # rounding moves it
        if not tables.close(*(np.array(list(side.scores.values()), float) for side in (old, new))).all():
            return "changed", f"the mean differs{_shift(old, new)}"
        now = new.members(scratch)
        pairs = ((_Side(was, store), _Side(now[at], scratch)) for at, was in old.members(store).items())
        return max((_judge(*pair, 0) for pair in pairs), key=_severity)

    return [
        Verdict(found.version.experiment, found.version.id, str(old.system), "mean", *ruling(old, str(old.system)))
        for old in found.each_system()
    ]


def _severity(ruling: Ruling) -> int:
    return SEVERITY.index(ruling[0])


def _shift(old: Found, new: Found) -> str:
    measure = next(iter(old.scores))
    was, now = old.scores[measure], new.scores.get(measure)
    return "" if was is None or now is None else f" ({measure} {was:.4f} → {now:.4f})"


def _tolerance(replay: Replay, name: str) -> float:
    cells = replay.experiment.systems[name].cells if replay.experiment else ()
    return max((method.tolerance for cell in cells for method in cell.system.methods()), default=0)


@dataclass(frozen=True)
class _Side:
    """A run, and the store that has it."""

    found: Found
    store: Store

    def cells(self) -> list[_Side]:
        return [_Side(cell, self.store) for cell in self.found.cells()]

    def scores(self, measures: list[str]) -> tuple[list[str], np.ndarray]:
        """Return the units, sorted; and the measures' values, overall and for each of those units."""
        units, rows = reported(self.found.version, self.found.id, self.store)
        order = sorted(range(len(units.ids)), key=units.ids.__getitem__)
        overall = np.array([self.found.scores.get(name) for name in measures], float)
        return sorted(units.ids), np.concatenate([overall, *(rows[name][order] for name in measures if name in rows)])


def _judge(old: _Side, new: _Side, tolerance: float) -> Ruling:
    try:
        findings = [_compare(*pair, tolerance) for pair in [(old, new), *zip(old.cells(), new.cells(), strict=True)]]
    except Error as error:
        return "unavailable", str(error)
    status, reason = max(findings, key=_severity)
    if status == "changed":
        changes = version_changes(old.found.version, new.found.version)
        causes = [str(change) for change in changes if change.kind in ("code", "library", "data")]
        reason += f"; {', '.join(causes)}" if causes else ", with the same code and libraries"
    return status, reason


def _compare(old: _Side, new: _Side, tolerance: float) -> Ruling:
    before, after = old.found.record(old.store).saved, new.found.record(new.store).saved
    digest, fingerprint = after.output, after.fingerprint
    if after.parts and not before.parts:  # format 1 kept even a large output whole
        whole = tables.canonical(Outputs(new.store).need(after).table)
        digest, fingerprint = tables.digest(whole), tables.fingerprint(whole)
    what = f"the output of cell {old.found.run}" if old.found.cell else "the output"
    if before.output == digest:
        return ("identical", "") if _same_scores(old, new) else ("changed", f"{what} scores otherwise")
    if kept := Outputs(old.store).load(before):
        table = Outputs(new.store).need(after).table
        close = equivalent(kept.table, table) or (tolerance > 0 and rankings_within(kept.table, table, tolerance))
    else:
        close = tables.fingerprints_agree(before.fingerprint, fingerprint)
    return ("equivalent", "") if close else ("changed", f"{what} differs{_shift(old.found, new.found)}")


def _same_scores(old: _Side, new: _Side) -> bool:
    (old_ids, before), (new_ids, after) = (side.scores(list(old.found.scores)) for side in (old, new))
    return old_ids == new_ids and before.shape == after.shape and bool(tables.close(before, after).all())
