"""Tasks: what an experiment asks. The store, statistics, sweeps and reports see only what is declared here."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from testbed.core.errors import Error
from testbed.core.method import Method, Parameters

if TYPE_CHECKING:
    import pyarrow as pa

    from testbed.core.exhibits import Exhibit

Rows = Mapping[str, np.ndarray]
"""Named columns of numbers, with one row for each unit, in the order of `Units.ids`."""

UNJUDGED, JUDGED_ONLY = "_unjudged", "_judged "
"""Columns that a task with incomplete truth may add: the share of a unit's top results that are unjudged and, with the
first measure's name after it, its value without the unjudged results. Columns that start with `_` are not exported."""


class Sensor(Method):
    """An estimator that turns posts into a measurement. Each sensing task has its own subclass."""

    kind: ClassVar[str] = "sensor"


class System(Parameters):
    """What one `[systems.NAME]` table says. A task subclasses it, with a field for each key.

    A field of type `Path` is found like the experiment's data, and enters the run's identity by its content.
    """

    input_keys: ClassVar[tuple[str, ...]] = ()
    """The fields that only name an input. Renaming that system then gives no new run."""

    @property
    def upstream(self) -> tuple[str, ...]:
        """The names of the systems whose outputs this one takes."""
        return ()

    @property
    def learns(self) -> bool:
        """Whether `Task.fit` must come before `Task.run`."""
        return any(method.learns for method in self.methods())

    @property
    def couples_units(self) -> bool:
        """Whether the result for one unit depends on which other units are asked with it."""
        return any(method.couples_units for method in self.methods())


@dataclass(frozen=True)
class Sources(Mapping[str, Any]):
    """The `[data]` table. A value is a path, a list of paths or an object in memory: all that a reader takes."""

    given: Mapping[str, Any]
    """The value of each key."""
    encoding: str = "utf-8"
    """That of the files."""
    seed: int = 0
    """The experiment's seed."""

    def __getitem__(self, key: str) -> Any:
        return self.given[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.given)

    def __len__(self) -> int:
        return len(self.given)

    def need(self, key: str) -> Any:
        """Return a source that the task cannot do without."""
        if key not in self.given:
            raise Error(f"[data] needs the key {key!r}")
        return self.given[key]


@dataclass(frozen=True)
class Units:
    """What is scored. Units of one group are not independent, so folds, intervals and tests keep them together."""

    ids: Sequence[str]
    groups: Sequence[str] | None = None


@dataclass(frozen=True)
class Output:
    """What a system produced. Every table has a text column `unit`, by which the core joins the folds' parts."""

    table: pa.Table
    """The output itself, with any number of rows for each unit."""
    extras: Mapping[str, pa.Table] = field(default_factory=dict)
    """Further tables by name, such as `queries`, which `export --what` writes."""

    @classmethod
    def joined(cls, batches: Output | Iterable[Output]) -> Output:
        """Return what `Task.run` gave as one output."""
        import pyarrow as pa

        def join(tables: list[pa.Table]) -> pa.Table:
            return pa.concat_tables([t for t in tables if t.num_rows] or tables[:1], promote_options="permissive")

        parts = [batches] if isinstance(batches, Output) else list(batches)
        names = sorted({name for part in parts for name in part.extras})
        extras = {name: join([part.extras[name] for part in parts if name in part.extras]) for name in names}
        return parts[0] if len(parts) == 1 else Output(join([part.table for part in parts]), extras)

    def parts(self) -> Iterator[pa.Table]:
        """Yield the table in pieces, each with whole units. A large stored output is then never all in memory."""
        yield self.table

    def batches(self) -> Iterator[Output]:
        """Yield the parts as outputs, of which the first has the extras."""
        return (Output(part, {} if at else self.extras) for at, part in enumerate(self.parts()))

    def by_unit(self, column: str) -> dict[str, Any]:
        """Return each unit's value in a column, from a table that has a row for each."""
        return dict(zip(self.table["unit"].to_pylist(), self.table[column].to_pylist(), strict=True))


@dataclass(frozen=True)
class Job:
    """One call of a system.

    For `Task.fit`, `units` are the training units: the only ones whose truth may be used. For `Task.run` they are the
    units that are wanted, or None for all; rows for others are allowed, and dropped. See `Task.asked`.
    """

    units: Sequence[str] | None = None
    """The ids of the units to fit on, or to answer."""
    seed: int = 0
    """The experiment's seed."""
    measure: str = ""
    """The name of the first measure, which a fit should aim at."""
    inputs: Mapping[str, Output] = field(default_factory=dict)
    """The outputs of the system's `upstream`, by name."""


@dataclass(frozen=True)
class Scores:
    """An evaluation: the rows, and remarks for the reader, such as how many units had no result."""

    rows: Rows
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Measure:
    """A function of the rows: the mean of the column `name`, unless `function` is given.

    `function` also gets resampled rows, in which a unit may be missing or repeated. Intervals stay within `bounds`,
    the least and the greatest value that the measure can have. `defined_by` has any other classes and functions that
    compute it, whose code is then part of a score's identity. A `descriptive` measure is not one of quality, so it is
    shown but not tested.
    """

    name: str
    higher_is_better: bool = True
    function: Callable[[Rows], float] | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    defined_by: tuple[Any, ...] = ()
    descriptive: bool = False

    def __call__(self, rows: Rows) -> float:
        return float(np.mean(rows[self.name]) if self.function is None else self.function(rows))


@dataclass(frozen=True)
class ScoredSystem:
    """One system's result, as `Task.exhibits` sees it. `output()` reads the output, or gives None if it was freed."""

    system: System
    rows: Rows
    output: Callable[[], Output | None]
    is_baseline: bool = False
    fitted: Callable[[], Mapping[str, Any]] = dict
    """Gives the system's keys as fitted on all training units, as JSON values; nothing if it learns nothing."""


D = TypeVar("D")
S = TypeVar("S", bound=System)


class Task(Method, Generic[D, S]):
    """A kind of experiment. Its fields are top-level keys of the experiment file; so are its system's, as defaults."""

    kind: ClassVar[str] = "task"

    system: ClassVar[type[System]]
    """What a system of this task names."""
    data_keys: ClassVar[Mapping[str, str]]
    """Each `[data]` key, and what it holds."""
    truth_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that only `score` and `fit` read. Changing one scores stored outputs again without a new run."""
    known_measures: ClassVar[tuple[Measure, ...]] = ()
    """The measures, the deciding one first."""
    unit: ClassVar[str] = "unit"
    """What reports call a unit."""
    units_quote_data: ClassVar[bool] = False
    """Whether a unit's id is text of the data, such as a title. If so, records hold only digests of ids and fits."""

    @abstractmethod
    def load(self, sources: Sources) -> D:
        """Read and check the data. This is called at most once for an experiment, and not if all is stored."""

    @abstractmethod
    def units(self, data: D) -> Units:
        """Return the units that have ground truth."""

    @abstractmethod
    def run(self, system: S, data: D, job: Job) -> Output | Iterable[Output]:
        """Apply a system. It must not see the truth. Batches of units, if it yields those, stream to the store."""

    @abstractmethod
    def score(self, output: Output, data: D, measures: Sequence[str]) -> Scores:
        """Return a row for each of `units(data)`, with the columns that the measures need."""

    def fit(self, system: S, data: D, job: Job) -> S:
        """Return a copy of a system that learns, fitted to `job.units`, with what it learned in its fields."""
        raise Error(f"the {self} cannot fit a system")

    def fit_pooled(self, parts: Sequence[tuple[S, D, Job]]) -> S | None:
        """Return the first system as fitted to several collections at once. With None, the best single fit is lent."""
        return None

    def asked(self, data: D) -> Sequence[str] | None:
        """Return every unit that a run covers, with truth or without. A fitted system then runs only on `job.units`."""
        return None

    def check(self, system: S, data: D) -> None:
        """Raise `Error` if the system cannot run on this data. This is called before the long work starts."""

    def reads(self, system: S, keys: Sequence[str]) -> tuple[str, ...]:
        """Return those of the given `[data]` keys on which the system's output depends, apart from what it learns."""
        return tuple(key for key in keys if key not in self.truth_keys)

    def default_measures(self, keys: Sequence[str]) -> list[str]:
        """Return the measures of an experiment that names none and has these `[data]` keys."""
        return [measure.name for measure in self.known_measures]

    def measure(self, name: str) -> Measure:
        """Return the measure with this name, in any letter case. Its own `name` is the standard spelling."""
        for measure in self.known_measures:
            if measure.name.lower() == name.lower():
                return measure
        known = ", ".join(measure.name for measure in self.known_measures)
        raise Error(f"the {self} has no measure {name!r}. Choose from: {known}.")

    def exhibits(self, data: D, outcomes: Mapping[str, ScoredSystem], measure: str) -> list[Exhibit]:
        """Return the task's own tables and plots for the report. They are stored with the version."""
        return []

    def export(self, table: pa.Table, name: str) -> Iterator[bytes] | None:
        """Return an output in the task's usual file format, or None for CSV."""
        return None
