"""Carry stored results to today's code, and say what moved and why."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from testbed.analysis.inference import holm
from testbed.analysis.result import Result
from testbed.core.errors import Error
from testbed.experiment.results import result_of
from testbed.identity import code
from testbed.store.records import Json
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.changes import Change, run_changes, version_changes, with_edits
from testbed.versions.diff import movements
from testbed.versions.locate import Locator
from testbed.versions.movement import Movement
from testbed.versions.replay import rerun

Pairs = list[tuple[float, float]]


@dataclass(frozen=True)
class Finding:
    """A significant difference that `appeared`, `vanished` or `reversed`."""

    system: str
    baseline: str
    measure: str
    fate: str
    old_p: float
    new_p: float


@dataclass(frozen=True)
class Estimate:
    """A score mapped by `intercept + slope * old`, fitted to `points` reruns. `error` is its leave-one-out RMSE."""

    system: str
    measure: str
    old: float
    estimate: float
    error: float | None
    intercept: float
    slope: float
    points: int


@dataclass
class Glue:
    """One version beside its port. `new` is None if nothing could be run."""

    experiment: str
    old: str
    new: str | None
    not_rerun: dict[str, str]
    causes: list[Change] = field(default_factory=list)
    systems: dict[str, Movement] = field(default_factory=dict)
    kendall_tau: dict[str, float | None] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)


def port(chosen: Sequence[Found], store: Store, locator: Locator) -> list[Glue]:
    """Run versions again with their recorded parameters, and store the new ones beside them."""
    ported = [_port(found, store, locator) for found in chosen]
    for found, (glue, own) in zip(chosen, ported, strict=True):
        alike = [pairs for other, (_, pairs) in zip(chosen, ported, strict=True) if _task(other) == _task(found)]
        for name in glue.not_rerun:
            edited = _edited(lost := found if name == found.system else found.of(name), glue, store)
            glue.causes += [change for change in edited if change.name not in {cause.name for cause in glue.causes}]
            for measure, old in () if edited else lost.scores.items():  # other systems say nothing of its own edit
                pairs = own.get(measure, [])
                pairs = pairs if len(pairs) >= 3 else [pair for other in alike for pair in other.get(measure, [])]
                if pairs and old is not None:
                    glue.estimates.append(_estimate(name, measure, old, pairs))
    return [glue for glue, _ in ported]


def _task(found: Found) -> str:
    return str(found.version.task["name"])


def _edited(lost: Found, glue: Glue, store: Store) -> list[Change]:
    """Return the edited plugins of a system that cannot be run, but for the code that other systems ran again."""

    def parts(found: Found) -> set[tuple[str, str]]:
        return {part for run in (found, *found.cells()) for part in store.trace(run.record(store))["code"].items()}

    gone, before = set(), lost.version.code
    with contextlib.suppress(Error):
        own = parts(lost).difference(*(parts(lost.of(name)) for name in glue.systems))
        gone = {part.partition(":")[0] for part, was in own if not code.find(part, was)}
    files = {label: code.find(label) for label in sorted(gone & before.keys()) if not label.startswith("testbed/")}
    return [Change("code", label, before[label], file.digest) for label, file in files.items() if file]


def _port(found: Found, store: Store, locator: Locator) -> tuple[Glue, dict[str, Pairs]]:
    """Return the glue, and each measure's old and new scores of all that was run again."""
    version, skipped = rerun(found, store, locator)
    glue = Glue(found.version.experiment, found.id, version.id if version else None, skipped)
    if version is None:
        return glue, {}
    new = Found(version)
    pairs = {
        str(old.system): (old, new.of(str(old.system))) for old in found.each_system() if old.system in new.systems
    }
    if found.run:
        glue.causes = [change for pair in pairs.values() for change in run_changes(*pair, store)]
    else:
        changes = version_changes(found.version, version)
        glue.causes = [change for change in changes if change.kind != "system" and change.name != "baselines"]
    glue.causes = with_edits(glue.causes, found.version, version, store)
    glue.systems = movements(pairs, store)
    scores: dict[str, Pairs] = {}
    for measure in version.outline.measures:
        glue.kendall_tau[measure] = _kendall(_known([(a.scores, b.scores) for a, b in pairs.values()], measure))
        scores[measure] = _known([tables for pair in pairs.values() for tables in _score_tables(*pair)], measure)
    glue.findings = list(_findings(result_of(found.version), result_of(version)))
    return glue, scores


def _score_tables(old: Found, new: Found) -> list[tuple[Json, Json]]:
    return [(a.scores, b.scores) for a, b in list(zip(old.cells(), new.cells(), strict=True)) or [(old, new)]]


def _known(tables: list[tuple[Json, Json]], measure: str) -> Pairs:
    return [(old[measure], new[measure]) for old, new in tables if None not in (old.get(measure), new.get(measure))]


def _kendall(pairs: Pairs) -> float | None:
    if len(pairs) < 2:
        return None
    if all(old == new for old, new in pairs):
        return 1.0
    from scipy.stats import kendalltau

    tau = float(kendalltau(*np.round(pairs, 12).T).statistic)
    return None if math.isnan(tau) else tau


def _findings(old: Result, new: Result) -> Iterator[Finding]:
    """Both sides are corrected over the same tests, or a system that is left out would make findings appear."""
    for measure in new.measures:
        tests = [(old.contrast(c.system, measure, c.baseline), c) for c in new.contrasts if c.measure == measure]
        both = [(a, b) for a, b in tests if a and a.p_raw is not None and b.p_raw is not None]
        old_ps, new_ps = (holm([pair[side].p_raw or 0.0 for pair in both]) for side in (0, 1))
        for (before, after), old_p, new_p in zip(both, old_ps, new_ps, strict=True):
            was, now = (test.model_copy(update={"p": p}).significant for test, p in ((before, old_p), (after, new_p)))
            if was != now or (now and old.improves(before) != new.improves(after)):
                fate = "reversed" if was and now else "appeared" if now else "vanished"
                yield Finding(after.system, after.baseline, measure, fate, old_p, new_p)


def _estimate(system: str, measure: str, old: float, pairs: Pairs) -> Estimate:
    """Fit a line if enough distinct scores were run again, and otherwise a shift."""
    points = np.array(pairs)
    sloped = len(np.unique(points[:, 0].round(9))) >= 4
    intercept, slope = _line(points, sloped)
    error = None
    if len(points) > 1:
        lines = np.array([_line(np.delete(points, at, 0), sloped) for at in range(len(points))])
        error = float(np.sqrt(np.mean((lines[:, 0] + lines[:, 1] * points[:, 0] - points[:, 1]) ** 2)))
    return Estimate(system, measure, old, intercept + slope * old, error, intercept, slope, len(points))


def _line(points: np.ndarray, sloped: bool) -> tuple[float, float]:
    slope = float(np.cov(points.T)[0, 1] / np.var(points[:, 0], ddof=1)) if sloped else 1.0
    return float(np.mean(points[:, 1] - slope * points[:, 0])), slope
