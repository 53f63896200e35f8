"""Run an experiment in one call."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from testbed.analysis import Result
from testbed.core import registry
from testbed.experiment.config.collections import read_experiment
from testbed.experiment.config.spec import Suite
from testbed.experiment.results import complete
from testbed.experiment.version import execute
from testbed.store.records import Version
from testbed.store.store import Store

Where = str | os.PathLike[str]


def compare(
    experiment: Where | Mapping[str, Any],
    *,
    data: Where | None = None,
    set: Mapping[str, Any] | Iterable[str] = (),
    runs: Where = "runs",
    force: bool = False,
    scheduler: str | None = None,
) -> Result:
    """Run an experiment, or as much of it as `runs` does not hold yet, and return the comparison.

    `experiment` is a TOML file, or a dictionary with the same keys, which may also hold methods and data in memory.
    `data` is the folder of the data files. `set` overrides dotted keys, as a mapping or as `KEY=VALUE` texts.
    `force` computes everything again, and `scheduler` is the address of a Dask cluster.
    """
    store = Store(runs)
    with registry.current().copy().active():  # so that its local plugins are read anew, and do not outlast it
        version, result = run_experiment(experiment, store, data, set, force, scheduler)
    return complete(result, version, store)


def run_experiment(
    given: Where | Mapping[str, Any],
    store: Store,
    data: Where | None,
    overrides: Mapping[str, Any] | Iterable[str],
    force: bool,
    scheduler: str | None,
) -> tuple[Version, Result]:
    """Return the version's record, and its result without what only a report needs."""
    experiment = read_experiment(given, None if data is None else Path(data), overrides)
    with contextlib.ExitStack() as stack:
        if scheduler:
            from testbed.experiment.cluster import connected

            each = experiment.collections.values() if isinstance(experiment, Suite) else [experiment]
            stack.enter_context(connected(scheduler, *each))
        if isinstance(experiment, Suite):
            from testbed.experiment.suite import execute_suite

            return execute_suite(experiment, store, force)
        return execute(experiment, store, force)
