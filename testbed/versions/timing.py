"""Measure what a version's systems cost: each alone, as finally chosen and fitted, with all that it takes."""

import os
import platform
import time
from collections.abc import Mapping, Sequence

import numpy as np

from testbed.analysis.result import Cost
from testbed.core import runtime, watch
from testbed.core.errors import Error
from testbed.core.task import Output, System
from testbed.experiment.config.spec import Experiment
from testbed.experiment.version import now
from testbed.experiment.work import Work
from testbed.identity.artifacts import empty_cache
from testbed.store.records import CostRecord, Version
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.export import final_systems
from testbed.versions.locate import Locator
from testbed.versions.replay import Replay

UNITS_TIMED = 200


def time_systems(version: Version, store: Store) -> None:
    """Time every system, on each of the version's collections, and store the costs."""
    members = Found(version).members(store).values() or [Found(version)]
    for run in runtime.progress([run for member in members for run in member.each_system()], "Timing"):
        replay = Replay(run, store, Locator(store.folder, None), exact=True)
        if replay.experiment is None:
            raise Error(f"{run.system} cannot be timed: {replay.skipped[str(run.system)]}")
        systems = {name: replay.system(replay.experiment.task, one) for name, one in final_systems(run, store).items()}
        with watch.unobserved():
            cost = _measure(replay.experiment, systems)
        store.put(CostRecord(id=run.id, created=now(), cost=cost.model_dump()))


def _measure(experiment: Experiment, systems: Mapping[str, System]) -> Cost:
    """The first answer from an empty cache takes as long as indexing and one more answer."""
    rehearsal = Work(experiment)
    asked = experiment.task.asked(rehearsal.data)
    count = max(1, len(asked or rehearsal.units.ids))
    whole = not asked or len(asked) < 2 or any(system.couples_units for system in systems.values())
    spaced = np.unique(np.linspace(0, count - 1, UNITS_TIMED + 1).astype(int))
    jobs: list[Sequence[str] | None] = [None, None] if whole or not asked else [[asked[at]] for at in spaced]
    _seconds(rehearsal, systems, jobs[0])  # so that imports and compiling are not timed
    with empty_cache() as folder:
        work = Work(experiment)
        first = _seconds(work, systems, jobs[0])
        work = Work(experiment) if whole else work  # which has kept nothing of the units that it is asked again
        _ = work.data
        times = np.array([_seconds(work, systems, job) for job in jobs[1:]])
        size = sum(path.stat().st_size for path in folder.glob("artifacts/**/*") if path.is_file())
    return Cost(
        index_seconds=max(0.0, first - float(np.median(times))),
        query_seconds=float(np.median(times)) / (count if whole else 1),
        query_seconds_95=None if whole else float(np.percentile(times, 95)),
        disk_bytes=size,
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    )


def _seconds(work: Work, systems: Mapping[str, System], units: Sequence[str] | None) -> float:
    """`systems` has each one after those that it takes."""
    outputs, start = dict[str, Output](), time.perf_counter()
    for name, system in systems.items():
        outputs[name] = Output.joined(
            work.run(name, system, {taken: outputs[taken] for taken in system.upstream}, units)
        )
    return time.perf_counter() - start
