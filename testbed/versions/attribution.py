"""Share a difference among several changed parameters, by changing one at a time."""

import tempfile
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from testbed.core.errors import Error
from testbed.experiment.config.overrides import with_value
from testbed.experiment.version import execute
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.changes import ABSENT, differences, parameters
from testbed.versions.locate import Locator
from testbed.versions.replay import Replay

INTERACTION, OTHER = "interaction", "data, code and inputs"


@dataclass(frozen=True)
class Share:
    """What one cause did to a measure, and that as a fraction of the whole difference."""

    cause: str
    effect: float
    share: float | None


def attribute(old: Found, new: Found, store: Store, locator: Locator) -> dict[str, list[Share]]:
    """Return the shares for each measure, if several parameters differ. Raise `Error` if they cannot be computed.

    Each variant runs on the new run's data and inputs, with today's code. A sweep's list of values is one parameter.
    """
    before, after = parameters(old, store), parameters(new, store)
    changed = list(differences(before, after))
    if len(changed) < 2:
        return {}
    if new.version.collections:
        raise new.choose_collection("they are found for one collection")
    variants = [before, after, *(_without_absent(with_value(before, path, value)) for path, _, value in changed)]
    files = old.version.files + new.version.files
    replay = Replay(Found(msgspec.structs.replace(new.version, files=files)), store, locator, exact=True)
    base, full, *singles = _scores(variants, old, new, replay)
    shares = {}
    for measure, now in new.scores.items():
        if now is None or (was := old.scores.get(measure)) is None:
            continue
        total = now - was
        effects = {
            ".".join(path): one[measure] - base[measure] for (path, _, _), one in zip(changed, singles, strict=True)
        }
        effects[INTERACTION] = full[measure] - base[measure] - sum(effects.values())
        if abs(rest := total - (full[measure] - base[measure])) > 1e-9:
            effects[OTHER] = rest
        shares[measure] = [Share(cause, e, e / total if abs(total) > 1e-12 else None) for cause, e in effects.items()]
    return shares


def _scores(variants: list[dict[str, Any]], old: Found, new: Found, replay: Replay) -> list[dict[str, Any]]:
    """Return the scores of each variant. The first two are `old` and `new` themselves."""
    if replay.experiment is None:
        raise Error(next(iter(replay.skipped.values())))
    experiment, prefix = replay.experiment, f"{new.system} ({new.id}), variant"
    added = {f"{prefix} {n}": replay.contender(experiment.task, v) for n, v in enumerate(variants)}
    for found, contender in zip((old, new), added.values(), strict=False):
        if len(contender.cells) != max(1, len(found.cells())):
            raise Error("the cells of its sweep are no full grid, so a parameter cannot be changed alone")
    experiment = replace(experiment, systems={**experiment.systems, **added}, baselines=[], all_pairs=False)
    try:
        needed = {name: experiment.systems[name] for name in experiment.with_upstream(list(added))}
    except KeyError as lacking:
        raise Error(replay.skipped.get(lacking.args[0], f"the newer version has no system {lacking}")) from None
    with tempfile.TemporaryDirectory(prefix="testbed-") as folder:
        _, result = execute(replace(experiment, systems=needed), Store(folder))
    return [result.systems[name].scores for name in added]


def _without_absent(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_absent(item) for key, item in value.items() if item != ABSENT}
    return list(map(_without_absent, value)) if isinstance(value, list) else value
