"""The `top-m` task: in each seeded repeat a sensor names m users, and is scored against their true rates."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

import testbed
from testbed import formats
from testbed_sensing.top_m import populations
from testbed_sensing.top_m.environments import Activity, Found, Replay, Simulation
from testbed_sensing.top_m.populations import MOST_SLOTS, MOST_USERS, Population
from testbed_sensing.top_m.watcher import Guaranteed, Problem, Watcher

_PLOTTED_RANKS = 200
_USUAL_BATCH = 5000


class Watching(testbed.System):
    """A system of the top-m task."""

    sensor: Watcher = testbed.named("bayes", "How to choose whom to watch.")


class TopM(testbed.Task[Population, Watching]):
    """Find the m users who post most often, watching only a batch of users in each time slot."""

    system = Watching
    unit = "repeat"
    data_keys: ClassVar[Mapping[str, str]] = {
        "arms": "A table of `author` and `p`, the chance of a post in a slot. It replaces the power law.",
        "activity": "A log of `author` and `time`, which is replayed. It replaces the power law.",
    }
    known_measures = (
        testbed.Measure("StrongError", higher_is_better=False, bounds=(0, np.inf)),
        testbed.Measure("WeakError", higher_is_better=False, bounds=(0, np.inf)),
        testbed.Measure("Recall", bounds=(0, 1)),
        testbed.Measure("Slots", higher_is_better=False, bounds=(0, np.inf)),
        testbed.Measure("Pulls", higher_is_better=False, bounds=(0, np.inf)),
    )

    m: int = Field(default=100, ge=1, le=MOST_USERS, description="How many users to find.")
    slots: int = Field(default=744, ge=1, le=MOST_SLOTS, description="The budget, in time slots.")
    batch: int | None = Field(
        default=None,
        ge=1,
        le=MOST_USERS,
        description="How many users can be watched in one slot. By default 5,000, or a tenth of fewer than 50,000.",
    )
    repeats: int = Field(default=30, ge=1, le=100_000, description="How many seeded repeats to run.")
    users: int = Field(default=522_062, ge=1, le=MOST_USERS, description="The number of users of the power law.")
    peak: float = Field(default=0.5, gt=0, le=1, description="The power law's highest p.")
    exponent: float = Field(default=0.5, ge=0, le=10, description="The power law: p = peak · rank^(-exponent).")
    slot: str | float | None = Field(
        default=None, description='The length of a replayed slot, such as "6h". Without it, the log fills the budget.'
    )
    timezone: str = Field(default="UTC", description="The time zone of a log's times that have no offset.")
    columns: dict[str, str] = Field(default={}, description='Other names of columns, such as { author = "sender" }.')

    def load(self, sources: testbed.Sources) -> Population:
        if "arms" in sources and "activity" in sources:
            raise testbed.Error("[data] has both `arms` and `activity`; give one of them")
        if "arms" in sources:
            return populations.read_arms(sources["arms"], rename=self.columns, encoding=sources.encoding)
        if "activity" in sources:
            return populations.read_activity(
                sources["activity"],
                slot=populations.slot_seconds(self.slot),
                slots=self.slots,
                rename=self.columns,
                timezone=self.timezone,
                encoding=sources.encoding,
            )
        return populations.power_law(self.users, self.peak, self.exponent)

    def units(self, data: Population) -> testbed.Units:
        return testbed.Units([str(repeat) for repeat in range(1, self.repeats + 1)])

    def default_measures(self, keys: Sequence[str]) -> list[str]:
        return ["StrongError", "WeakError"]

    def check(self, system: Watching, data: Population) -> None:
        self._problem(data)
        if data.activity and isinstance(system.sensor, Guaranteed) and system.sensor.epsilon is not None:
            raise testbed.Error(f"the {system.sensor} cannot run to a guarantee on a log, which ends; drop `epsilon`")

    def run(self, system: Watching, data: Population, job: testbed.Job) -> testbed.Output:
        units = list(job.units or self.units(data).ids)
        repeat = functools.partial(_repeat, system.sensor, data.activity or data.means, self._problem(data), job.seed)
        found = testbed.spread(repeat, [int(unit) for unit in units], f"Repeating {system.sensor.name}")
        of_repeat = np.repeat(np.arange(len(units)), self.m)
        columns = {
            "unit": formats.strings(units).take(formats.to_arrow(of_repeat)),
            "rank": formats.to_arrow(np.tile(np.arange(1, self.m + 1), len(units))),
            "author": data.names.take(formats.to_arrow(np.concatenate([one.users for one in found]))),
            "slots": formats.to_arrow(np.array([float(one.slots) for one in found])[of_repeat]),
            "pulls": formats.to_arrow(np.array([float(one.pulls) for one in found])[of_repeat]),
        }
        return testbed.Output(pa.table(columns))

    def score(self, output: testbed.Output, data: Population, measures: Sequence[str]) -> testbed.Scores:
        table = _by_repeat(output)
        best, found = self._best(data), self._rates(table, data)
        rows = {
            "StrongError": (best - found).max(axis=1),
            "WeakError": best[-1] - found[:, -1],
            "Recall": (found >= best[-1]).mean(axis=1),
            "Slots": formats.to_numpy(table["slots"])[:: self.m],
            "Pulls": formats.to_numpy(table["pulls"])[:: self.m],
        }
        batch, users = self._problem(data).batch, len(data.means)
        if batch >= users:
            return testbed.Scores(rows, [f"A batch of {batch:,} holds all {users:,} users, so a sensor has no choice."])
        scaled = f"A slot holds {batch:,} users, a tenth of the {users:,}. `batch` sets another number."
        return testbed.Scores(rows, [scaled] if self.batch is None and batch < _USUAL_BATCH else [])

    def exhibits(
        self, data: Population, outcomes: Mapping[str, testbed.ScoredSystem], measure: str
    ) -> list[testbed.Exhibit]:
        best, series = self._best(data), {}
        ranks = np.unique(np.geomspace(1, self.m, _PLOTTED_RANKS).round().astype(int))
        for name, outcome in outcomes.items():
            if output := outcome.output():
                shortfall = (best - self._rates(_by_repeat(output), data)).mean(axis=0)
                series[name] = testbed.Series(x=ranks.tolist(), y=shortfall[ranks - 1].tolist())
        if not series or self.m == 1:
            return []
        note = "The true rate at each rank, less that of the user found for it: the mean over the repeats."
        title = "Where the error lies"
        return [testbed.Curves(title=title, note=note, x_label="rank", y_label="error", series=series, log_x=True)]

    def _problem(self, data: Population) -> Problem:
        batch = self.batch or min(_USUAL_BATCH, -(-len(data.means) // 10))
        return Problem(len(data.means), self.m, batch, data.activity.slots if data.activity else self.slots)

    def _best(self, data: Population) -> np.ndarray:
        return np.sort(data.means)[::-1][: self.m]

    def _rates(self, table: pa.Table, data: Population) -> np.ndarray:
        """Return the true rates of each repeat's answer, highest first."""
        authors = table["author"].cast(data.names.type)
        named = pc.indices_nonzero(pc.is_in(data.names, value_set=authors))  # far fewer names to hash
        users = formats.to_numpy(named.take(pc.index_in(authors, value_set=data.names.take(named))))
        return np.sort(data.means[users].reshape(-1, self.m))[:, ::-1]


def _by_repeat(output: testbed.Output) -> pa.Table:
    return output.table.take(pc.sort_indices(output.table["unit"].cast(pa.int64())))


def _repeat(sensor: Watcher, truth: Activity | np.ndarray, problem: Problem, seed: int, repeat: int) -> Found:
    random = np.random.default_rng([seed, repeat])
    environment = Replay(truth, problem, random) if isinstance(truth, Activity) else Simulation(truth, problem, random)
    with testbed.blame(sensor):
        return environment.run(sensor)
