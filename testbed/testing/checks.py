"""Named checks for every kind of method. A check raises `AssertionError` with what to change."""

import functools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.core.errors import Error
from testbed.core.method import Method
from testbed.testing import retrieval
from testbed.testing.retrieval import require
from testbed.testing.trial import Trial, kit_experiment


@dataclass(frozen=True)
class Finding:
    """The outcome of one check. `problem` says what to change, or is None if the check passed."""

    check: str
    problem: str | None = None


def check(method: Method | type[Method], experiment: str | Path | None = None) -> list[Finding]:
    """Run every check that applies to a method, or to a class with its defaults.

    A task needs a small `experiment` with no sweeps, whose last system is tried. Other kinds have a kit's by default.
    """
    method = method.of({}) if isinstance(method, type) else method
    file = Path(experiment) if experiment else kit_experiment(method)
    if file is None:
        raise Error(f"no kit has an experiment for the {method}; give a small one with --experiment")
    return [Finding(name, _problem_of(run)) for name, run in _checks(method, file)]


def assert_passes(method: Method | type[Method], experiment: str | Path | None = None) -> None:
    """Raise `AssertionError` if any check fails. This is for a plugin's own tests."""
    problems = [f"{finding.check}: {finding.problem}" for finding in check(method, experiment) if finding.problem]
    require(not problems, "\n".join(problems))


def _checks(method: Method, file: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    yield "parameters-round-trip", lambda: parameters_round_trip(method)
    trial = functools.cache(lambda _copy: Trial.of(file, method))
    yield "finite-scores", lambda: finite_scores(trial(1))
    yield "inputs-unchanged", lambda: inputs_unchanged(trial(2))
    yield "repeatable", lambda: repeatable(trial(1), trial(2))
    yield "empty-input", lambda: empty_input(trial(1))
    yield from retrieval.checks(method)


def _problem_of(run: Callable[[], None]) -> str | None:
    try:
        run()
    except AssertionError as failure:
        return str(failure)
    except Exception as error:
        if "read-only" in str(error):
            return f"{error}. It writes into an array that it was given: write `a = a + b`, not `a += b`."
        return str(error) if isinstance(error, Error) else f"it raised {type(error).__name__}: {error}"
    return None


def parameters_round_trip(method: Method) -> None:
    described = json.loads(json.dumps(method.describe(), allow_nan=False))
    again = type(method).parse({key: value for key, value in described.items() if key != "name"})
    require(
        again.describe() == described,
        "its parameters change when they are stored and read back. Use JSON values, and validators that accept their "
        "own result.",
    )


def finite_scores(trial: Trial) -> None:
    output, units = trial.output(), trial.task.units(trial.data).ids
    require("unit" in output.table.column_names, "the output has no column `unit`. Give each row its unit's id.")
    rows = trial.task.score(output, trial.data, trial.measures).rows
    for name, column in rows.items():
        require(len(column) == len(units), f"score() gave {len(column)} values of {name}. Give one for each unit.")
    for name in trial.measures:
        require(bool(np.isfinite(trial.task.measure(name)(rows))), f"{name} is not finite. Guard divisions and logs.")


def repeatable(trial: Trial, again: Trial) -> None:
    require(
        trial.output().table.equals(again.output().table),
        "two runs gave different outputs. Seed any randomness from the job or a parameter, and keep no state.",
    )


def inputs_unchanged(trial: Trial) -> None:
    first = next(iter(trial.systems))
    before, parameters = trial.output(first).table, [system.key() for system in trial.systems.values()]
    trial.output()
    require(
        before.equals(trial.output(first).table) and parameters == [system.key() for system in trial.systems.values()],
        "it changed its parameters, or data that other systems use. Work on a copy.",
    )


def empty_input(trial: Trial) -> None:
    """The kits' data also has an empty text, and a topic that finds nothing."""
    require("unit" in trial.output(units=[]).table.column_names, "asked for no units, it must still give a table")
