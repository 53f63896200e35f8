"""Top-m sensors: the time of a repeat, `bayes` against `uniform`, and how often the guarantees fail."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from testbed_sensing.top_m.task import TopM, Watching

GUARANTEED = ["uniform", "median-elimination", "halving", "enhanced-halving", "quantiling", "lucb", "lucb-batch"]
Table = Iterator[list[str]]


def scores(sensor: Any, data: dict[str, Any] | None = None, **settings: Any) -> testbed.Rows:
    """Return the rows that `testbed run` gives for one sensor."""
    task = TopM(**settings)
    population = task.load(testbed.Sources(data or {}))
    return task.score(task.run(Watching(sensor=sensor), population, testbed.Job()), population, []).rows


def seconds(sensor: Any, repeats: int = 1, **settings: Any) -> str:
    """Return the time of one repeat, with making the population and scoring."""
    start = time.perf_counter()
    scores(sensor, repeats=repeats, **settings)
    return f"{(time.perf_counter() - start) / repeats:.2f}"


def speed(_: Path) -> Table:
    scores("bayes", users=500, repeats=1)
    yield ["sensor", "full size, s", "to ε = 0.05, s", "exponent 0.2, s"]
    for name in [*GUARANTEED, "sar", "bayes"]:
        guarantee = seconds({"name": name, "epsilon": 0.05}) if name in GUARANTEED else ""
        yield [name, seconds(name, repeats=3), guarantee, seconds(name, exponent=0.2)]


def against_uniform(label: str, data: dict[str, Any] | None = None, **settings: Any) -> list[str]:
    """Return both strong errors, and their ratio with a paired bootstrap interval."""
    uniform, bayes = (scores(name, data, **settings)["StrongError"] for name in ("uniform", "bayes"))
    picks = np.random.default_rng(0).integers(len(bayes), size=(2000, len(bayes)))
    low, high = np.quantile(bayes[picks].mean(axis=1) / uniform[picks].mean(axis=1), [0.025, 0.975])
    ratio = f"{bayes.mean() / uniform.mean():.2f} [{low:.2f}, {high:.2f}]"
    return [label, str(len(bayes)), f"{uniform.mean():.4f}", f"{bayes.mean():.4f}", ratio]


def laws(_: Path) -> Table:
    yield ["exponent", "repeats", "uniform", "bayes", "ratio [95% interval]"]
    for exponent, repeats in [(0.5, 200), (0.3, 20), (0.7, 20), (0.8, 20), (1.0, 20)]:
        yield against_uniform(str(exponent), exponent=exponent, repeats=repeats)


def replays(data: Path) -> Table:
    log = {"activity": data / "activity" / "collegemsg.csv"}
    yield ["slots × length, m, batch", "repeats", "uniform", "bayes", "ratio [95% interval]"]
    for slots, slot, m, batch in [
        (194, "1d", 10, 50),
        (194, "1d", 20, 100),
        (194, "1d", 100, 300),
        (744, "6h", 20, 100),
        (744, "6h", 100, 500),
        (744, None, 100, None),
        (744, "1h", 10, 50),
        (744, "1h", 20, 200),
    ]:
        label = f"{slots} × {slot}, {m}, {batch}" if slot else "the defaults"
        yield against_uniform(label, log, slots=slots, slot=slot, m=m, batch=batch, repeats=20)


def guarantees(_: Path) -> Table:
    """Five users are just over ε above 95 others, so any wrong user in the answer is a failure."""
    arms = {"arms": [{"author": str(user), "p": 0.551 if user < 5 else 0.45} for user in range(100)]}
    yield ["sensor, ε = 0.1, δ = 0.1", "failures in 500 repeats", "pulls"]
    for name in GUARANTEED:
        rows = scores({"name": name, "epsilon": 0.1, "delta": 0.1}, arms, m=5, batch=20, repeats=500)
        yield [name, str(np.sum(rows["StrongError"] > 0.1)), f"{rows['Pulls'].mean():,.0f}"]


def main() -> None:
    parts = {part.__name__: part for part in (speed, laws, replays, guarantees)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--part", choices=parts, action="append", help="Repeatable. The default is speed.")
    arguments = parser.parse_args()
    for name in arguments.part or ["speed"]:
        for number, row in enumerate(parts[name](arguments.data)):
            print(f"| {' | '.join(row)} |" + ("" if number else "\n" + "|---" * len(row) + "|"), flush=True)
        print()


if __name__ == "__main__":
    main()
