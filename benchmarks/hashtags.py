"""Hashtags: clusters on parts of the crisis tweets, translations on a planted stream, and the time of the command."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import testbed
from testbed.formats import read_posts, read_toml
from testbed_hashtags.planted import Planted
from testbed_hashtags.task import Hashtags, HashtagSystem

ROOT = Path(__file__).parents[1]
TASK = Hashtags()
SYSTEMS = read_toml(ROOT / "experiments" / "hashtags.toml")["systems"]


def scores(sources: dict[str, Any], measure: str) -> list[float]:
    """Return a measure for each system of the reference experiment."""
    data = TASK.load(testbed.Sources(sources))
    outputs = (TASK.run(HashtagSystem.parse(system), data, testbed.Job()) for system in SYSTEMS.values())
    return [TASK.measure(measure)(TASK.score(output, data, [measure]).rows) for output in outputs]


def show(title: str, rows: dict[str, Any]) -> None:
    print(f"\n| {title} | {' | '.join(SYSTEMS)} |\n{'|---' * (len(SYSTEMS) + 1)}|")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in values)} |")


def parts(folder: Path, samples: int) -> None:
    """Score random parts of the data. In the last, each event is moved so that all peak at once."""
    posts = read_posts(folder / "crisis" / "posts.jsonl.gz")
    texts, times, events = (
        posts.text("text").to_pylist(),
        posts.times("time"),
        np.array(posts.text("event").to_pylist()),
    )
    names, codes = np.unique(events, return_inverse=True)
    together = times - np.array([np.median(times[events == name]) for name in names])[codes] + np.median(times)

    def sample(seed: int, count: int, share: float, when: np.ndarray) -> list[float]:
        random = np.random.default_rng(seed)
        keep = np.isin(events, random.permutation(names)[:count]) & (random.random(len(events)) < share)
        records = [
            {"text": texts[row], "time": int(when[row]), "event": str(events[row])} for row in np.flatnonzero(keep)
        ]
        return scores({"posts": records}, "BCubedF1")

    cases = {
        "half of the posts": (len(names), 0.5, times),
        "13 events": (13, 1, times),
        "6 events": (6, 1, times),
        "3 events": (3, 1, times),
        "13 events at the same time": (13, 1, together),
    }
    seeds = range(100, 100 + samples)
    show("BCubedF1", {name: np.mean([sample(seed, *case) for seed in seeds], 0) for name, case in cases.items()})


def translations() -> None:
    stream = Planted(100)
    sources = {"posts": list(stream.posts(20_000)), "truth": stream.truth()}
    show("Planted", {measure: scores(sources, measure) for measure in ("TranslationAccuracy", "BCubedF1")})


def speed(sizes: list[int]) -> None:
    print("\n| Posts | Tags | `testbed hashtags` | Peak memory |\n|---|---|---|---|")
    for size in sorted(sizes):
        with tempfile.TemporaryDirectory() as folder:
            path, stream = Path(folder, "posts.jsonl"), Planted(size // 100)
            with path.open("w") as file:
                file.writelines(json.dumps(post) + "\n" for post in stream.posts(size))
            start = time.perf_counter()
            command = [sys.executable, "-m", "testbed", "hashtags", str(path), "--json"]
            answer = subprocess.run(command, check=True, capture_output=True).stdout
            seconds, memory = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            print(f"| {size:,} | {len(json.loads(answer)['tags']):,} | {seconds:.1f} s | {memory / 1024:,.0f} MB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--posts", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--only", choices=["parts", "translations", "speed"])
    options = parser.parse_args()
    if options.only in (None, "parts"):
        parts(options.data, options.samples)
    if options.only in (None, "translations"):
        translations()
    if options.only in (None, "speed"):
        speed(options.posts)
