"""Calls into a task. What comes back is checked, and what goes wrong is named with its system."""

import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from testbed.core.errors import Error, PluginError, blame, origin
from testbed.core.task import Job, Output, Scores, Sources, System, Units
from testbed.core.watch import Memo
from testbed.experiment.config.spec import Experiment


class Failed(Error):
    """One system cannot be run."""

    def __init__(self, system: str, cause: str) -> None:
        super().__init__(system, cause)
        self.system, self.cause = system, cause

    def __str__(self) -> str:
        return f"system {self.system!r}: {self.cause}"


class _PluginFailed(Failed, PluginError):
    pass


class Work:
    """A task with its data, which is loaded when first needed. It pickles without the data."""

    def __init__(self, experiment: Experiment) -> None:
        self.task, self.seed, self.measures = experiment.task, experiment.seed, experiment.measures
        given = {key: source.value for key, source in experiment.data.items()}
        self.sources = Sources(given, experiment.encoding, experiment.seed)
        self.token, self._kept = secrets.token_hex(8), Memo()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": Memo()}

    @property
    def data(self) -> Any:
        with blame(f"the {self.task}"):
            return self._kept.get("data", lambda: self.task.load(self.sources))

    @property
    def units(self) -> Units:
        return self._kept.get("units", self._units)

    def _units(self) -> Units:
        with blame(f"the {self.task}"):
            units = self.task.units(self.data)
            units = Units(list(map(str, units.ids)), None if units.groups is None else list(map(str, units.groups)))
        if len(set(units.ids)) < len(units.ids):
            raise Error(f"the {self.task.unit} {Counter(units.ids).most_common(1)[0][0]!r} comes more than once")
        if units.groups is not None and len(units.groups) != len(units.ids):
            raise PluginError(f"the {self.task} gave {len(units.groups)} groups for {len(units.ids)} units")
        return units

    def check(self, name: str, system: System) -> None:
        data = self.data
        with naming(name):
            self.task.check(system, data)

    def fit(self, name: str, system: System, inputs: Mapping[str, Output], training: Sequence[str]) -> System:
        with naming(name):
            fitted: System = self.task.fit(system, self.data, Job(training, self.seed, self.measures[0].name, inputs))
            if not isinstance(fitted, System):
                raise PluginError(f"fit returned {type(fitted).__name__}, not a system")
        return fitted

    def run(
        self, name: str, system: System, inputs: Mapping[str, Output], units: Sequence[str] | None = None
    ) -> Iterator[Output]:
        """Yield a system's output, in the batches that the task gives."""
        import pyarrow as pa

        with naming(name):
            given = self.task.run(system, self.data, Job(units, self.seed, self.measures[0].name, inputs))
            for output in given if isinstance(given, Iterator | list) else [given]:
                if not isinstance(output, Output):
                    raise PluginError(f"the {self.task} returned {type(output).__name__}, not an Output")
                for table in (output.table, *output.extras.values()):
                    if not isinstance(table, pa.Table) or "unit" not in table.column_names:
                        raise PluginError(f"the {self.task} returned no Arrow table with a column `unit`")
                    if table.num_rows and ("string" not in str(table["unit"].type) or table["unit"].null_count):
                        raise PluginError(f"the {self.task} returned a column `unit` that is not all text")
                yield output

    def score(self, name: str, output: Output) -> Scores:
        ids = self.units.ids
        if not ids:
            return Scores({})
        with naming(name):
            scores = self.task.score(output, self.data, [measure.name for measure in self.measures])
            rows = {column: np.asarray(values) for column, values in scores.rows.items()}
            for column, values in rows.items():
                if values.shape[:1] != (len(ids),) or values.dtype.kind not in "biuf":
                    raise PluginError(f"its {column} is not a number for each of the {len(ids)} units")
            for column in (measure.name for measure in self.measures if measure.function is None):
                if column not in rows or rows[column].ndim != 1:
                    raise PluginError(f"the {self.task} gave no {column} for each unit")
                if not (finite := np.isfinite(rows[column])).all():
                    at = int(np.argmin(finite))
                    raise PluginError(f"its {column} is {rows[column][at]} for {self.task.unit} {ids[at]!r}")
            return Scores(rows, list(scores.notes))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which system an error belongs to."""
    try:
        with blame("it"):
            yield
    except SystemExit as stop:
        raise _PluginFailed(name, f"it called exit({stop.code!r})") from stop
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise Failed(name, cause + origin(error)) from error
    except Error as error:
        raise (_PluginFailed if isinstance(error, PluginError) else Failed)(name, str(error)) from error
