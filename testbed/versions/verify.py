"""Compute a stored result again, and compare the outputs."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from testbed.errors import Error
from testbed.store import Evaluation, Outputs, Record, Store, tables
from testbed.store.evaluations import load_units
from testbed.versions.catalogue import Found
from testbed.versions.changes import version_changes
from testbed.versions.equivalence import equivalent
from testbed.versions.locate import Locator
from testbed.versions.replay import Replay

Status = Literal["identical", "equivalent", "unavailable", "changed"]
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
    replay, verdicts = Replay(found, store, locator, exact=True), []
    with tempfile.TemporaryDirectory(prefix="testbed-") as folder:
        scratch = Store(folder)
        version = replay.execute(scratch)
        for old in found.each_system():
            name = str(old.system)
            if version is None or name in replay.skipped:
                status, reason = "unavailable", replay.skipped[name]
            else:
                status, reason = _judge(old, store, Found(version).of(name), scratch)
                if (
                    restore
                    and status == "identical"
                    and (output := Outputs(scratch).load(Found(version).of(name).record(scratch)))
                ):
                    Outputs(store).save(output)
            verdicts.append(Verdict(found.version["experiment"], found.version["id"], name, old.id, status, reason))  # type: ignore[arg-type]
    return verdicts


def _judge(old: Found, store: Store, new: Found, scratch: Store) -> tuple[Status, str]:
    try:
        findings = [_compare(before, store, after, scratch) for before, after in _paired(old, new)]
    except Error as error:
        return "unavailable", str(error)
    status, reason = max(findings, key=lambda finding: SEVERITY.index(finding[0]))
    if status == "changed":
        causes = [str(c) for c in version_changes(old.version, new.version) if c.kind in ("code", "library")]
        reason += f"; {', '.join(causes)}" if causes else ", with the same code and libraries"
    return status, reason


def _paired(old: Found, new: Found) -> Iterator[tuple[Found, Found]]:
    yield old, new
    cells = (found.systems[str(found.system)].get("cells", []) for found in (old, new))
    for before, after in zip(*cells, strict=False):
        yield replace(old, run=before["run"]), replace(new, run=after["run"])


def _compare(old: Found, store: Store, new: Found, scratch: Store) -> tuple[Status, str]:
    before, after = old.record(store), new.record(scratch)
    what = f"the output of cell {old.run}" if old.cell else "the output"
    if before["output"] == after["output"]:
        return ("identical", "") if _same_scores(old, store, new, scratch) else ("changed", f"{what} scores otherwise")
    if _close(before, store, after, scratch):
        return "equivalent", ""
    measure = next(iter(old.scores))
    was, now = old.scores[measure], new.scores.get(measure)
    return "changed", f"{what} differs" + ("" if was is None or now is None else f" ({measure} {was:.4f} → {now:.4f})")


def _close(before: Record, store: Store, after: Record, scratch: Store) -> bool:
    if (old := Outputs(store).load(before)) and (new := Outputs(scratch).load(after)):
        return equivalent(old.table, new.table)
    return tables.fingerprints_agree(before["fingerprint"], after["fingerprint"])


def _same_scores(old: Found, store: Store, new: Found, scratch: Store) -> bool:
    sides = [
        (Evaluation.of(s.need("scores", f.version["runs"][f.run][1])), s) for f, s in ((old, store), (new, scratch))
    ]
    (before, _), (after, _) = sides
    old_ids, new_ids = (load_units(s, evaluation.units).ids for evaluation, s in sides)
    if sorted(old_ids) != sorted(new_ids):
        return False
    place = {id: at for at, id in enumerate(new_ids)}
    order, columns = [place[id] for id in old_ids], before.rows.keys() & after.rows.keys() & old.scores.keys()
    means = ([found.scores[name] or 0.0 for name in old.scores] for found in (old, new))
    return tables.close(*means).all() and all(tables.close(before.rows[c], after.rows[c][order]).all() for c in columns)  # type: ignore[arg-type,return-value]
