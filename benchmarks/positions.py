"""What positions add to the time and the size of an index, and the time of `bm25f` over two fields beside `bm25`.

`--data` holds `news/`, as for `engines.py`. For `bm25f`, an article's first line is its title. Each time is the best
of three, taken in turn, and each index is built in an empty cache.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import testbed
from testbed import formats

TRIES = 3


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def indexing(docs: Any, rankers: list[str], announced: bool) -> tuple[float, float]:
    """Return the seconds from the files to the first results of some rankers, and the megabytes that this leaves."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TESTBED_CACHE"] = cache
        start, index = time.perf_counter(), testbed.build_index(docs, positions=announced)
        for ranker in rankers:
            testbed.search(index, {"1": "supreme court"}, ranker)
        return time.perf_counter() - start, sum(path.stat().st_size for path in Path(cache).rglob("*")) / 1e6


def positions(docs: Path) -> None:
    ways = {
        "An index": (["bm25"], False),
        "With positions": (["sdm"], True),
        "With positions that are asked for later": (["bm25", "sdm"], False),
    }
    indexing({"a": "supreme court"}, ["bm25", "sdm"], True)
    tries = zip(*([indexing(docs, *way) for way in ways.values()] for _ in range(TRIES)), strict=True)
    best = dict(zip(ways, map(min, tries), strict=True))
    least, smallest = best["An index"]
    print("| | Seconds | Added | MB | Added |\n|---|--:|--:|--:|--:|")
    for label, (taken, size) in best.items():
        print(f"| {label} | {taken:.2f} | {taken / least - 1:.0%} | {size:.0f} | {size / smallest - 1:.0%} |")


def fields(docs: Path, topics: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TESTBED_CACHE"] = cache
        corpus, titles = testbed.read_corpus(docs), formats.read_topics(topics)
        lines = (text.partition("\n") for text in corpus.texts().to_pylist())
        records = ({"title": title, "text": rest} for title, _, rest in lines)
        index = testbed.build_index(dict(zip(corpus.ids.to_pylist(), records, strict=True)))
        times = [[seconds(testbed.search, index, titles, name) for name in ("bm25", "bm25f")] for _ in range(1 + TRIES)]
    plain, by_field = map(min, zip(*times, strict=True))
    print("| Seconds | `bm25` | `bm25f` | Ratio |\n|---|--:|--:|--:|")
    print(f"| Titles, on two fields | {plain:.3f} | {by_field:.3f} | {by_field / plain:.1f}× |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", choices=["positions", "fields"])
    given = parser.parse_args()
    if given.only != "fields":
        positions(given.data / "news" / "docs")
        print()
    if given.only != "positions":
        fields(given.data / "news" / "docs", given.data / "news" / "titles.tsv")


if __name__ == "__main__":
    main()
