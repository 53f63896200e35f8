"""Time indexing and searching beside the peers, on large collections that are made from `news/` and kept in `--work`.

In each copy of an article, one word in a hundred gets a suffix of that copy's own, so that the vocabulary grows as it
would with new text. Passages are cut from the copies, with lognormal lengths of 55 words on average. The short queries
are the first six words of 7,000 headlines.
"""

import argparse
import itertools
import json
import math
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from engines import ENGINES, Row, compare, measure
from isal import igzip

MEAN_WORDS, SIGMA = 55, 0.45
SHORT_QUERIES, QUERY_WORDS = 7000, 6


def texts(news: Path) -> Iterator[str]:
    for file in sorted(news.glob("docs/*.jsonl.gz")):
        with igzip.open(file) as lines:
            yield from (json.loads(line)["text"] for line in lines)


def articles(news: Path) -> Iterator[list[str]]:
    for copy in itertools.count():
        for text in texts(news):
            words = text.split(" ")
            words[copy::100] = [f"{word}x{copy}" for word in words[copy::100]]
            yield words


def passages(news: Path) -> Iterator[list[str]]:
    draw = random.Random(0)
    for words in articles(news):
        end = 0
        while (start := end) < len(words):
            end += math.ceil(draw.lognormvariate(math.log(MEAN_WORDS) - SIGMA**2 / 2, SIGMA))
            yield words[start:end]


def searches(topics: str, *targets: float | None) -> list[Row]:
    labels = {"bm25@10": "BM25, depth 10", "bm25": "BM25, depth 1000", "ql": "Query likelihood"}
    return [
        (label, f"{topics}/{model}", f"{topics}/{model}", target)
        for (model, label), target in zip(labels.items(), targets, strict=True)
    ]


class Size(NamedTuple):
    documents: Callable[[Path], Iterator[list[str]]]
    count: int
    rows: list[Row]
    peers: list[str] = ENGINES[1:]


SIZES = {
    "40k-articles": Size(articles, 40_000, searches("titles", None, 3, 10)),
    "200k-articles": Size(articles, 200_000, searches("titles", None, 3, 10)),
    "200k-passages": Size(passages, 200_000, searches("titles", None, None, None)),
    "2m-passages": Size(passages, 2_000_000, [("Index", "index", "index", 4), *searches("titles", 3, 4, 11)]),
    "8m-passages": Size(passages, 8_000_000, searches("short", 3, 4, 10), ["lucene", "pisa"]),  # bm25s needs 17 GB
}


def written(name: str, news: Path, work: Path) -> Path:
    """Return the folder of a collection, which is made once. The judgments of the short queries are arbitrary."""
    folder, size = work / name, SIZES[name]
    if not (folder / "titles.tsv").exists():
        (folder / "docs").mkdir(parents=True, exist_ok=True)
        with igzip.open(folder / "docs" / "all.jsonl.gz", "wb") as file:
            for number, words in enumerate(itertools.islice(size.documents(news), size.count)):
                record = json.dumps({"id": f"d{number}", "text": " ".join(words)}, ensure_ascii=False)
                file.write(f"{record}\n".encode())
        short = [text.partition("\n")[0].split()[:QUERY_WORDS] for text in itertools.islice(texts(news), SHORT_QUERIES)]
        (folder / "short.tsv").write_text(
            "".join(f"{n}\t{' '.join(words)}\n" for n, words in enumerate(short)), "utf-8"
        )
        (folder / "short.qrels").write_text("".join(f"{n} 0 d{n} 1\n" for n in range(len(short))), "utf-8")
        shutil.copyfile(news / "titles.tsv", folder / "titles.tsv")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "ir-testbed-scale"))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--peers", nargs="*", choices=ENGINES[1:], help="by default, all that fit in memory")
    parser.add_argument("--rows", nargs="+", choices=["index", "bm25@10", "bm25", "ql"], help="by default all")
    parser.add_argument("--prepare", action="store_true", help="only make the collections and the peers' indexes")
    given = parser.parse_args()
    for name in given.sizes:
        folder, size = written(name, given.data / "news", given.work), SIZES[name]
        peers = size.peers if given.peers is None else given.peers
        rows = [row for row in size.rows if not given.rows or row[1].rpartition("/")[2] in given.rows]
        if given.prepare:
            for peer in peers:
                measure(peer, folder, [], folder / peer)
        else:
            print(f"\n{name}\n", flush=True)
            compare(folder, rows, ["testbed", *peers], keep=folder)


if __name__ == "__main__":
    main()
