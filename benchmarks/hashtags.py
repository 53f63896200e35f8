"""Hashtags: merged pairs and topics on real streams, translations on a planted one, and the time of the command.

`hashtag_pairs.txt` says which tags are one tag. It is model-labelled.
"""

import argparse
import itertools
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
from testbed.formats import HASHTAG, read_posts, read_toml
from testbed_hashtags import hashtags
from testbed_hashtags.planted import Planted
from testbed_hashtags.task import Hashtags, HashtagSystem

ROOT = Path(__file__).parents[1]
TASK = Hashtags()
SYSTEMS = read_toml(ROOT / "experiments" / "hashtags.toml")["systems"]
STREAMS = ("crisis", "iberia")
PAIR_SYSTEMS = {
    "spelling": "spelling",
    "spelling, threshold = 0.7": {"name": "spelling", "threshold": 0.7},
    "joint": "joint",
}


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
    posts = read_posts(stream_of(folder, "crisis"))
    texts, times, events = (
        posts.text("text").to_pylist(),
        posts.times("time"),
        np.array(posts.text("event").to_pylist()),
    )
    names, codes = np.unique(events, return_inverse=True)
    at_once = times - np.array([np.median(times[events == name]) for name in names])[codes] + np.median(times)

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
        "13 events at the same time": (13, 1, at_once),
    }
    seeds = range(100, 100 + samples)
    show("BCubedF1", {name: np.mean([sample(seed, *case) for seed in seeds], 0) for name, case in cases.items()})


def stream_of(folder: Path, name: str) -> Path:
    return folder / name / "posts.jsonl.gz"


def labelled_pairs() -> set[frozenset[str]]:
    """Return the right pairs. Any other pair counts as wrong."""
    lines = Path(__file__).with_name("hashtag_pairs.txt").read_text(encoding="utf-8").splitlines()
    groups = (line.split() for line in lines if not line.startswith("#"))
    return {frozenset(pair) for group in groups for pair in itertools.combinations(group, 2)}


def pairs(folder: Path) -> None:
    """Judge every pair that is merged or shown as a translation, and name the default's wrong ones."""
    right = labelled_pairs()
    print("\n| Stream | Translator | Pairs | Right | Precision | Recall | Wrong |\n" + "|---" * 7 + "|")
    for name, (label, translator) in itertools.product(STREAMS, PAIR_SYSTEMS.items()):
        trends = hashtags(stream_of(folder, name), translator=translator)
        found = {frozenset((tag["tag"], other["tag"])) for tag in trends.tags() for other in tag["translations"]}
        found |= {frozenset(pair) for c in trends.clusters() for pair in itertools.combinations(c["tags"], 2)}
        known, good = [pair for pair in right if pair <= set(trends.stream.tags)], len(found & right)
        wrong = sorted("/".join(sorted(pair)) for pair in found - right) if label == "joint" else []
        figures = f"{len(found)} | {good} | {good / max(len(found), 1):.2f} | {good / len(known):.2f}"
        print(f"| {name} | {label} | {figures} | {' '.join(wrong)} |")


def shuffled(folder: Path, samples: int) -> None:
    """Count the topics after each post's tags move to another post, together or one by one."""
    print("\n| Stream | Tags | Topics of `spelling` | Topics of `joint` |\n|---|---|---|---|")
    for name in STREAMS:
        posts = read_posts(stream_of(folder, name))
        texts, times = [HASHTAG.sub(" ", text) for text in posts.text("text").to_pylist()], posts.times("time")
        tags = posts.hashtags().to_pylist()

        def topics(moved: list[list[str]], texts: list[str] = texts, times: np.ndarray = times) -> list[int]:
            records = [
                {"text": " #".join([text, *own]), "time": int(time)}
                for text, own, time in zip(texts, moved, times, strict=True)
            ]
            return [len(hashtags(records, translator=translator).topics()) for translator in ("spelling", "joint")]

        cases = {"in place": [tags]}
        for label, shuffle in (("moved together", together), ("moved one by one", one_by_one)):
            cases[label] = [shuffle(tags, np.random.default_rng(seed)) for seed in range(samples)]
        for label, versions in cases.items():
            baseline, joint = np.mean([topics(version) for version in versions], axis=0)
            print(f"| {name} | {label} | {baseline:.1f} | {joint:.1f} |")


def together(tags: list[list[str]], random: np.random.Generator) -> list[list[str]]:
    return [tags[post] for post in random.permutation(len(tags))]


def one_by_one(tags: list[list[str]], random: np.random.Generator) -> list[list[str]]:
    pool = iter(random.permutation([tag for own in tags for tag in own]).tolist())
    return [[next(pool) for _ in own] for own in tags]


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
    parser.add_argument("--only", choices=["pairs", "shuffled", "parts", "translations", "speed"])
    options = parser.parse_args()
    if options.only in (None, "pairs"):
        pairs(options.data)
    if options.only in (None, "shuffled"):
        shuffled(options.data, options.samples)
    if options.only in (None, "parts"):
        parts(options.data, options.samples)
    if options.only in (None, "translations"):
        translations()
    if options.only in (None, "speed"):
        speed(options.posts)
