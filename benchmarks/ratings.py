"""Rating prediction: repeated ten-fold cross-validation on real and planted data, the ranges, and the time."""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from testbed.analysis import assign_folds
from testbed.formats import read_toml
from testbed_ratings.forecast import forecast
from testbed_ratings.planted import BLAME, PRAISE, planted
from testbed_ratings.task import Data, Ratings, RatingSystem

ROOT = Path(__file__).parents[1]
TASK = Ratings()


def cross_validated(predictor: Any, data: Data, seed: int) -> list[float]:
    """Return each measure over ten folds."""
    system, units = RatingSystem.parse({"predictor": predictor}), TASK.units(data)
    folds, parts = assign_folds(units, 10, seed), []
    for fold in range(10):
        training = [unit for unit, own in zip(units.ids, folds, strict=True) if own != fold]
        fitted = TASK.fit(system, data, testbed.Job(training, seed))
        rows = TASK.score(TASK.run(fitted, data, testbed.Job()), data, ["Spearman"]).rows
        parts.append({name: column[folds == fold] for name, column in rows.items()})
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return [measure(rows) for measure in TASK.known_measures]


def compare(systems: dict[str, Any], data: Data, repeats: int) -> None:
    print("\n| System | MAE | Range over repeats | RMSE | Spearman |\n|---|---|---|---|---|")
    for name, predictor in systems.items():
        mae, rmse, rho = np.array([cross_validated(predictor, data, seed) for seed in range(repeats)]).T
        print(
            f"| {name} | {mae.mean():.3f} | {mae.min():.3f} to {mae.max():.3f} | {rmse.mean():.3f} | {rho.mean():.2f} |"
        )


def films(folder: Path, repeats: int) -> None:
    systems = read_toml(ROOT / "experiments" / "ratings.toml")["systems"]
    data = TASK.load(testbed.Sources({"items": folder / "films" / "csm.xlsx"}))
    compare({name: system["predictor"] for name, system in systems.items()}, data, repeats)


def critics(folder: Path, repeats: int) -> None:
    systems = read_toml(ROOT / "experiments" / "critics.toml")["systems"]
    files = {"items": folder / "critics" / "items.csv", "posts": folder / "critics" / "posts.csv.gz"}
    compare({name: system["predictor"] for name, system in systems.items()}, TASK.load(testbed.Sources(files)), repeats)


def ranges(folder: Path, repeats: int) -> None:
    """Take each fifth of the films as new, without some of their columns."""
    data = TASK.load(testbed.Sources({"items": folder / "films" / "csm.xlsx"}))
    print("\n| The new films lack | Within the range | Its half-width | MAE |\n|---|---|---|---|")
    for lacking in ([], ["dislikes"], ["budget", "screens"], list(data.items.numbers)):
        errors, margins = [], []
        for seed in range(repeats):
            for part in np.array_split(np.random.default_rng(seed).permutation(len(data.ratings)), 5):
                new = np.isin(np.arange(len(data.ratings)), part)
                blank = {name: np.where(new, np.nan, data.items.numbers[name]) for name in lacking}
                items = replace(data.items, numbers={**data.items.numbers, **blank})
                found = forecast(RatingSystem().predictor, Data(items, np.where(new, np.nan, data.ratings)))
                errors += np.abs(found.predicted - data.ratings)[new].tolist()
                margins += found.margin[new].tolist()
        name = "every number" if len(lacking) > 2 else ", ".join(lacking) or "nothing more"
        print(
            f"| {name} | {np.less_equal(errors, margins).mean():.0%} | {np.mean(margins):.2f} | {np.mean(errors):.3f} |"
        )


def comments(repeats: int) -> None:
    items, posts = planted(200, 100)
    data = TASK.load(testbed.Sources({"items": items, "posts": posts}))
    text = {"name": "kernel", "features": ["text"]}
    systems = {
        "mean": "mean",
        "surface": {"name": "kernel", "features": ["social", "attributes"]},
        "text": text,
        "text, chosen in youtube and counted in twitter": {**text, "select_in": "youtube", "count_in": "twitter"},
        "recommended": "kernel",
    }
    compare(systems, data, repeats)
    terms = RatingSystem().predictor.fit(data.items, data.ratings).chosen_terms()
    top = [term["term"] for term in terms if term["channel"] == "twitter"][:10]
    print(f"\nPlanted terms among the top ten: {len(set(top) & {*PRAISE, *BLAME})}. With shuffled ratings:")
    shuffled = Data(data.items, np.array(random.Random(0).sample(data.ratings.tolist(), len(items))))
    compare({"mean": "mean", "text": text, "recommended": "kernel"}, shuffled, repeats)


def speed() -> None:
    print("\n| Items | Posts | `testbed ratings` |\n|---|---|---|")
    for items, each in ((200, 0), (200, 100), (2000, 100), (20_000, 0)):
        with tempfile.TemporaryDirectory() as folder:
            tables, paths = planted(items, each), [Path(folder, "items.csv"), Path(folder, "posts.csv")]
            for path, records in zip(paths, tables, strict=True):
                with path.open("w", newline="") as stream:
                    csv.writer(stream).writerows([records[0], *(record.values() for record in records)])
            command = [
                sys.executable,
                "-m",
                "testbed",
                "ratings",
                str(paths[0]),
                *["--posts", str(paths[1])] * bool(each),
            ]
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            print(f"| {items:,} | {len(tables[1]) * bool(each):,} | {time.perf_counter() - start:.1f} s |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--only", choices=["films", "critics", "ranges", "comments", "speed"])
    options = parser.parse_args()
    for part in (films, critics, ranges):
        if options.only in (None, part.__name__):
            part(options.data, options.repeats)
    if options.only in (None, "comments"):
        comments(options.repeats)
    if options.only in (None, "speed"):
        speed()
