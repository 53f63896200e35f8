"""Linking: how much the other articles of a batch help, what `testbed link` lists, and how long it takes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import testbed
from testbed import formats
from testbed_linking.links import SYSTEM, TOKENIZER, link


def by_batch_size(folder: Path) -> None:
    index = testbed.build_index(folder / "docs.jsonl.gz", TOKENIZER)
    topics = formats.read_topics(folder / "topics.jsonl.gz")
    print("| Articles asked together | AP |\n|--:|--:|")
    for size in (1, 3, 10, 40, len(topics)):
        run: dict[str, dict[str, float]] = {}
        for start in range(0, len(topics), size):
            run |= testbed.search(index, topics[start : start + size], **SYSTEM).to_dict()
        print(f"| {size} | {testbed.evaluate(run, folder / 'qrels.txt', ['AP'])['AP']:.3f} |")


def by_similarity(data: Path) -> None:
    """Count the listed posts that are judged relevant, and those listed from posts on other subjects."""
    articles = data / "linking" / "topics.jsonl.gz"
    qrels = formats.read_qrels(data / "linking" / "qrels.txt")
    files = "linking/docs.jsonl.gz", "crisis/posts.jsonl.gz", "airline/posts.csv"
    print("\n| `--min-similarity` | Listed | Of those, judged relevant | From crisis tweets | From airline tweets |")
    print("|--:" * 5 + "|")
    for bar in (0, 0.15, 0.2, 0.25):
        own, *foreign = (
            [(row[0], row[2]) for row in link(articles, data / name, min_similarity=bar).rows()] for name in files
        )
        relevant = sum(qrels[article].get(post, 0) > 0 for article, post in own)
        print(f"| {bar} | {len(own):,} | {relevant} | {' | '.join(f'{len(pairs):,}' for pairs in foreign)} |")


def timings(data: Path) -> None:
    articles = formats.read_documents(data / "news" / "docs").select(["id", "text"])[:2000].to_pylist()
    posts = formats.read_posts(data / "crisis" / "posts.jsonl.gz").text("text").to_pylist()
    print("\n| Articles | Posts | Seconds, with indexing |\n|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)

        def seconds(article_count: int, post_count: int) -> float:
            records = {"a": articles[:article_count], "p": [{"text": posts[n % len(posts)]} for n in range(post_count)]}
            for file, own in records.items():
                (work / f"{file}.jsonl").write_text("\n".join(map(json.dumps, own)))
            command = [str(Path(sys.executable).with_name("testbed")), "link", "a.jsonl", "p.jsonl", "--json"]
            start = time.perf_counter()
            subprocess.run(command, cwd=work, env=os.environ | {"TESTBED_CACHE": name}, capture_output=True, check=True)
            return time.perf_counter() - start

        seconds(2000, 100)  # the first use fills the cache
        for sizes in (1, 1000), (200, 30_000), (2000, 300_000):
            print(f"| {sizes[0]:,} | {sizes[1]:,} | {seconds(*sizes):.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", choices=["quality", "speed"])
    given = parser.parse_args()
    if given.only != "speed":
        by_batch_size(given.data / "linking")
        by_similarity(given.data)
    if given.only != "quality":
        timings(given.data)


if __name__ == "__main__":
    main()
