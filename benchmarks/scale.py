"""Time indexing on ten times the news collection, and title queries on two million passages beside the peers.

Both collections are made from `news/`, and kept in `--work`. In each copy of an article, one word in a hundred gets a
suffix of that copy's own, so that the vocabulary grows as it would with new text.
"""

import argparse
import itertools
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from engines import ENGINES, compare, measure
from isal import igzip

PASSAGES, WORDS_IN_A_PASSAGE = 2_000_000, 55
ROWS = [
    ("Index", "index", "index", None),
    ("Titles, BM25", "titles/bm25", "titles/bm25", 1),
    ("Titles, query likelihood", "titles/ql", "titles/ql", 2),
]


def copies(news: Path) -> Iterator[tuple[int, list[str]]]:
    for copy in itertools.count():
        for file in sorted(news.glob("docs/*.jsonl.gz")):
            with igzip.open(file) as lines:
                for line in lines:
                    words = json.loads(line)["text"].split(" ")
                    words[copy::100] = [f"{word}x{copy}" for word in words[copy::100]]
                    yield copy, words


def passages(news: Path) -> Iterator[list[str]]:
    for copy, words in copies(news):
        for start in range(7 * copy, len(words), WORDS_IN_A_PASSAGE):
            yield words[start : start + WORDS_IN_A_PASSAGE]


def write(folder: Path, news: Path, documents: Iterator[list[str]]) -> Path:
    if not (folder / "titles.tsv").exists():
        (folder / "docs").mkdir(parents=True, exist_ok=True)
        with igzip.open(folder / "docs" / "all.jsonl.gz", "wb") as file:
            for number, words in enumerate(documents):
                file.write(
                    f"{json.dumps({'id': f'd{number}', 'text': ' '.join(words)}, ensure_ascii=False)}\n".encode()
                )
        shutil.copyfile(news / "titles.tsv", folder / "titles.tsv")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "ir-testbed-scale"))
    parser.add_argument("--peers", nargs="*", choices=ENGINES[1:], default=ENGINES[1:])
    parser.add_argument("--only", choices=["tenfold", "passages"])
    given = parser.parse_args()
    news = given.data / "news"
    if given.only != "passages":
        tenfold = write(
            given.work / "tenfold", news, (w for _, w in itertools.takewhile(lambda c: c[0] < 10, copies(news)))
        )
        print("| Collection | Seconds to index | Peak memory, MB |\n|---|--:|--:|")
        for label, folder in ("News", news), ("Ten times that", tenfold):
            figures = measure("testbed", folder, [])
            print(f"| {label} | {figures['index']:.1f} | {figures['memory']:.0f} |", flush=True)
    if given.only != "tenfold":
        print()
        compare(
            write(given.work / "passages", news, itertools.islice(passages(news), PASSAGES)),
            ROWS,
            ["testbed", *given.peers],
        )


if __name__ == "__main__":
    main()
