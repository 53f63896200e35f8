"""A small task for the tests: guess a number `y` from a number `x`. It is loaded as a local plugin."""

import os
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

import testbed


def trace(*words):
    """Note a call in the file that the test names."""
    if file := os.environ.get("TOY_TRACE"):
        with Path(file).open("a") as stream:
            print(*words, file=stream)


class Guesser(testbed.Sensor):
    def fit(self, x, y):
        return self


class Line(Guesser):
    slope: float | Literal["learn"] = 1.0
    shift: float = Field(default=0.0, ge=-100)

    @property
    def learns(self):
        return self.slope == "learn"

    def guess(self, x):
        return self.slope * x + self.shift

    def fit(self, x, y):
        return self.model_copy(update={"slope": float(x @ (y - self.shift) / (x @ x))})


class Memory(Guesser):
    """Recalls what it was trained on, and otherwise guesses `otherwise`."""

    otherwise: float = 0.0
    recalls: bool = True
    seen: dict[str, float] | None = None

    @property
    def learns(self):
        return self.seen is None

    def guess(self, x):
        return np.array([self.seen.get(str(value), self.otherwise) for value in x])

    def fit(self, x, y):
        return self.model_copy(update={"seen": dict(zip(map(str, x), y, strict=True)) if self.recalls else {}})


class Faulty(Guesser):
    fault: Literal["raise", "nan", "shape", "interrupt", "exit", "file"]

    def guess(self, x):
        if self.fault in ("exit", "file"):
            raise SystemExit(0) if self.fault == "exit" else FileNotFoundError(2, "No such file", "weights")
        if self.fault in ("raise", "interrupt"):
            raise ZeroDivisionError("boom") if self.fault == "raise" else KeyboardInterrupt
        return x * np.nan if self.fault == "nan" else x[1:]


class ToySystem(testbed.System):
    guesser: Guesser = testbed.named("line", "Applied to x, or to the mean of the inputs.")
    then: tuple[Guesser, ...] = ()
    mean_of: tuple[str, ...] = ()
    run: Path | None = None

    @property
    def upstream(self):
        return self.mean_of


def read(source):
    if isinstance(source, dict):
        return source
    return {line.split()[0]: float(line.split()[1]) for line in Path(source).read_text().splitlines()}


def column(output):
    return dict(zip(output.table["unit"].to_pylist(), output.table["guess"].to_pylist(), strict=True))


class Toy(testbed.Task):
    system: ClassVar = ToySystem
    data_keys: ClassVar = {"x": "unit and x", "y": "unit and y"}
    truth_keys: ClassVar = ("y",)
    known_measures: ClassVar = (
        testbed.Measure("MAE", higher_is_better=False),
        testbed.Measure("RMSE", False, lambda rows: np.sqrt(np.mean(rows["MAE"] ** 2))),
    )

    grouped: bool = False

    def load(self, sources):
        trace("load")
        return read(sources.need("x")), read(sources.get("y", {}))

    def units(self, data):
        return testbed.Units(list(data[1]), [unit[:-1] for unit in data[1]] if self.grouped else None)

    def check(self, system, data):
        if getattr(system.guesser, "shift", 0) == 99:
            raise testbed.Error("a shift of 99 does not suit this data")

    def given(self, system, data, job, units):
        inputs = [column(job.inputs[name]) for name in system.mean_of] or [read(system.run) if system.run else data[0]]
        return np.mean([[values[unit] for unit in units] for values in inputs], axis=0)

    def fit(self, system, data, job):
        trace("fit", len(job.units))
        y = np.array([data[1][unit] for unit in job.units])
        return system.model_copy(update={"guesser": system.guesser.fit(self.given(system, data, job, job.units), y)})

    def run(self, system, data, job):
        trace("run", os.getpid())
        guess = self.given(system, data, job, data[0])
        for guesser in (system.guesser, *system.then):
            guess = guesser.guess(guess)
        inputs = pa.table({"unit": list(data[0]), "x": list(data[0].values())})
        return testbed.Output(pa.table({"unit": list(data[0]), "guess": guess}), {"inputs": inputs})

    def score(self, output, data, measures):
        trace("score")
        guesses = column(output)
        return testbed.Scores({"MAE": np.array([abs(guesses[unit] - y) for unit, y in data[1].items()])})

    def exhibits(self, data, outcomes, measure):
        return [
            testbed.Listing(title="Systems", columns=["system"], rows=[[name] for name in sorted(outcomes)]),
            testbed.Listing(title="Quoted", columns=["text"], rows=[["private words"]], quotes_data=True),
        ]


@testbed.hookimpl
def testbed_tasks():
    return {"toy": Toy}


@testbed.hookimpl
def testbed_sensors():
    return {"line": Line, "memory": Memory, "faulty": Faulty}
