"""What the drivers share. A driver runs in its engine's own environment: `python DRIVER DATA WORK TASK...`.

It prints one line of JSON, with the seconds and the number of results of each task that its engine can do, and the
peak memory. An index that is in WORK already is opened, and then neither indexing nor memory is reported.
"""

import gzip
import json
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

THREADS = len(os.sched_getaffinity(0))
DEPTH, K1, B, MU = 1000, 0.9, 0.4, 1000.0
SWEEP = [float(100 * step) for step in range(1, 25)]
PLAIN = ("bm25", "ql")  # the peak memory is that of indexing and of these
TRIED_ON, REPEATS, PATIENCE = 200, 5, 4.0  # queries, times and seconds
Search = Callable[[dict[str, str]], Any]


class Engine:
    """`index` goes from files to an index that can be searched; a search, from query text to ranked ids and scores."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        self.files = sorted(data.glob("docs/*.jsonl*"))

    def documents(self) -> Iterator[dict[str, str]]:
        for file in self.files:
            with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
                yield from map(json.loads, lines)

    def topics(self, name: str) -> dict[str, str]:
        with (self.data / f"{name}.tsv").open(encoding="utf-8") as lines:
            return dict(line.rstrip("\n").split("\t", 1) for line in lines)

    def warm_up(self) -> None:
        """Load whatever is not part of indexing, such as compiled code."""

    def index(self) -> None:
        raise NotImplementedError

    def save(self) -> None:
        """Write whatever `open` needs and `index` did not write."""

    def open(self) -> None:
        """Open the index that an earlier run left."""

    def megabytes(self) -> float | None:
        """Return the size on disk of the index with its text."""
        return None

    def searchers(self, model: str, depth: int) -> list[Search]:
        """Return each way to search with `bm25`, `ql` or another model that may be the fastest; none if it lacks it."""
        raise NotImplementedError

    def count(self, found: Any) -> int:
        """Return the number of results in what a search gave."""
        raise NotImplementedError

    def sweep(self, topics: str) -> float | None:
        """Return the seconds to search and score with each μ of `SWEEP`."""
        return None


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    _held = function(*arguments)  # freeing the result is not timed
    return time.perf_counter() - start


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def fastest(searches: list[Search], queries: dict[str, str]) -> Search:
    """Try each way on a sample of the queries, after a search to warm it up."""
    sample = dict(list(queries.items())[:: max(len(queries) // TRIED_ON, 1)])
    for search in searches:
        search(sample)
    return searches[0] if len(searches) == 1 else min(searches, key=lambda search: seconds(search, sample))


def timed(engine: Engine, search: Search, queries: dict[str, str]) -> tuple[float, int]:
    """Return the best time of a few searches, or of fewer if they are slow, and their one number of results."""
    times, counts = list[float](), set[int]()
    while len(times) < REPEATS and sum(times) < PATIENCE:
        start = time.perf_counter()
        found = search(queries)
        times.append(time.perf_counter() - start)
        counts.add(engine.count(found))
        del found
    assert len(counts) == 1, f"equal searches gave {counts} results"
    return min(times), counts.pop()


def drive(kind: type[Engine]) -> None:
    """Time the tasks: `TOPICS/MODEL` and `TOPICS/MODEL@DEPTH` are searches, and `TOPICS/sweep` is a sweep."""
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # native code logs to standard output
    engine, figures = kind(Path(sys.argv[1]), Path(sys.argv[2])), dict[str, float | None]()
    engine.warm_up()
    if (engine.work / "built").exists():
        engine.open()
    else:
        figures |= {"index": seconds(engine.index), "memory": peak_megabytes()}
        engine.save()
        (engine.work / "built").touch()
    tasks = [(task, *f"{task}@{DEPTH}".replace("@", "/").split("/")[:3]) for task in sys.argv[3:]]
    figures["disk"] = engine.megabytes()
    for task, topics, model, depth in sorted(tasks, key=lambda task: task[2] not in PLAIN):
        if model == "sweep":
            figures[task] = engine.sweep(topics)
        elif searches := engine.searchers(model, int(depth)):
            queries = engine.topics(topics)
            figures[task], figures[f"{task} results"] = timed(engine, fastest(searches, queries), queries)
        if model in PLAIN and "index" in figures:
            figures |= {"memory": peak_megabytes(), "disk": engine.megabytes()}
    print(json.dumps(figures), file=results, flush=True)
