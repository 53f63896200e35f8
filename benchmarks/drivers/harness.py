"""What the drivers share. A driver runs in its engine's own environment: `python DRIVER DATA WORK TASK...`.

It prints one line of JSON, with seconds for each task that its engine can do, and the peak memory.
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

    def searcher(self, model: str) -> Search | None:
        """Return a search with `bm25`, `ql` or another model, or None if the engine lacks it."""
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


def drive(kind: type[Engine]) -> None:
    """Time the tasks: `TOPICS/MODEL` is the best of five searches after one to warm up, `TOPICS/sweep` a sweep."""
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # native code logs to standard output
    engine = kind(Path(sys.argv[1]), Path(sys.argv[2]))
    engine.warm_up()
    figures: dict[str, float | None] = {"index": seconds(engine.index), "memory": peak_megabytes()}
    for task in sorted(sys.argv[3:], key=lambda task: task.partition("/")[2] not in PLAIN):
        topics, model = task.split("/")
        if model == "sweep":
            figures[task] = engine.sweep(topics)
            continue
        if search := engine.searcher(model):
            queries = engine.topics(topics)
            search(queries)
            figures[task] = min(seconds(search, queries) for _ in range(5))
        if model in PLAIN:
            figures["memory"] = peak_megabytes()
    print(json.dumps(figures), file=results, flush=True)
