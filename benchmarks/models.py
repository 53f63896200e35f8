"""Language models: their speed, their defaults, sampling with and without replacement, and `testbed republished`."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import ttest_rel

import testbed
from testbed import formats
from testbed_reuse.copies import find_copies
from testbed_reuse.reading import read_texts

WHOLE_TEXTS = "docs.jsonl.gz", "topics.jsonl.gz", "qrels.txt"
COLLECTIONS = {
    "vaswani": ("docs.trec", "topics.trec", "qrels"),
    "republished": WHOLE_TEXTS,
    "text-reuse": WHOLE_TEXTS,
    "linking": WHOLE_TEXTS,
}
REUSE = ["republished", "text-reuse"]
SMOOTHERS = ["absolute", "additive", "backoff", "jelinek-mercer", "leave-one-out", "two-stage"]
Row = Sequence[Any]


class Judged:
    """A collection, with its judged topics."""

    def __init__(self, docs: Any, topics: Any, qrels: Any) -> None:
        self.index, self.topics = testbed.build_index(docs), formats.read_topics(topics)
        self.qrels = formats.read_qrels(qrels)

    @classmethod
    def public(cls, data: Path, name: str) -> "Judged":
        return cls(*(data / name / file for file in COLLECTIONS[name]))

    @classmethod
    def planted(cls, bursty: bool) -> "Judged":
        """Each query is 20 tokens, drawn without replacement from its document, amid 180 that are noise."""
        random, shares = np.random.default_rng(0), 1 / np.arange(1, 5001)
        shares /= shares.sum()

        def draw(length: int, bursty: bool) -> np.ndarray:
            return random.choice(len(shares), length, p=random.dirichlet(300 * shares) if bursty else shares)

        def texts(tokens: Iterable[np.ndarray]) -> dict[str, str]:
            return {str(number): " ".join(f"w{token}" for token in some) for number, some in enumerate(tokens)}

        docs = [draw(200, True) for _ in range(2000)]
        queries = texts(np.append(random.choice(doc, 20, replace=False), draw(180, bursty)) for doc in docs[:500])
        return cls(texts(docs), queries, {topic: {topic: 1} for topic in queries})

    def ap(self, name: str, **parameters: Any) -> np.ndarray:
        run = testbed.search(self.index, self.topics, {"name": name, **parameters})
        return np.array(list(testbed.evaluate(run, self.qrels, "AP", per_topic=True)["AP"].values()))

    def ratio(self) -> float:
        lengths = np.diff(self.index.encode([topic.text for topic in self.topics]).offsets)
        return float(np.median(lengths) / np.median(self.index.lengths))


def seconds(function: Callable[..., Any], *arguments: Any, repeats: int = 3, **keys: Any) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments, **keys)
        times.append(time.perf_counter() - start)
    return min(times)


def speed(data: Path) -> Iterator[Row]:
    yield "On the news articles", "Seconds"
    docs, topics = data / "news" / "docs", formats.read_topics(data / "news" / "articles.tsv")
    with tempfile.TemporaryDirectory() as os.environ["TESTBED_CACHE"]:
        for tokenizer in "english", "ngrams":
            testbed.build_index({"a": "loads compiled code"}, tokenizer)
            yield f"Index with `{tokenizer}`", seconds(testbed.build_index, docs, tokenizer, repeats=1)
        index = testbed.build_index(docs)
        for ranker in "multinomial", "dcm", "hypergeometric", "backoff-kl":
            yield f"{len(topics)} articles, `{ranker}`", seconds(testbed.search, index, topics, ranker)
        query = {"q": " ".join(" ".join(topic.text for topic in topics).split()[:1000])}
        top = testbed.search(index, query, "multinomial", 100)
        yield "`wallenius` reranks 100 for 1,000 words", seconds(testbed.search, index, query, "wallenius", rerank=top)
    del os.environ["TESTBED_CACHE"]


def defaults(data: Path) -> Iterator[Row]:
    yield "AP", *REUSE
    collections = [Judged.public(data, name) for name in REUSE]
    for name in SMOOTHERS:
        yield f"`multinomial`, `{name}`", *(one.ap("multinomial", smoother=name).mean() for one in collections)
    for name in "bm25", "dph", "pl2":
        yield f"`{name}`", *(one.ap(name).mean() for one in collections)


def replacement(data: Path) -> Iterator[Row]:
    """Each cell is the AP with replacement, then what the urn model adds to it, and a * if p < 0.01 (paired t)."""
    yield "Urn model against its control", *COLLECTIONS, "planted, even", "planted, bursty"
    collections = [*(Judged.public(data, name) for name in COLLECTIONS), Judged.planted(False), Judged.planted(True)]
    yield "median query length / document length", *(f"{one.ratio():.2g}" for one in collections)

    def cell(control: np.ndarray, urn: np.ndarray) -> str:
        significant = (urn != control).any() and ttest_rel(urn, control).pvalue < 0.01
        return f"{control.mean():.3f} {np.mean(urn - control):+.3f}{'*' * int(significant)}"

    for mu in 100, 1000, 10000:
        for scale in 1, 30, 300:
            urns = {"name": "hypergeometric", "mu": mu, "scale": scale}
            cells = (cell(one.ap(**urns, replacement=True), one.ap(**urns)) for one in collections)
            yield f"`hypergeometric`, μ = {mu}, s = {scale}", *cells
    for mu in 100, 1000, 3000, 10000:
        smoother = {"name": "dirichlet", "mu": mu}
        cells = (cell(one.ap("multinomial", smoother=smoother), one.ap("dcm", mu=mu)) for one in collections)
        yield f"`dcm`, μ = {mu}", *cells


def copies(data: Path) -> Iterator[Row]:
    yield "Collection", "Threshold", "Precision", "Recall"
    for name in REUSE:
        (ids, posts), (names, articles) = (read_texts(str(data / name / file), {}, "utf-8") for file in WHOLE_TEXTS[:2])
        found = find_copies(articles, posts, ids, testbed.Tokenizer.of("simple"), 0)
        true = {(topic, doc) for topic, docs in formats.read_qrels(data / name / "qrels.txt").items() for doc in docs}
        scores = {(article, copy.id): copy.score for article, some in zip(names, found, strict=True) for copy in some}
        for threshold in 0.3, 0.5, 0.6:
            chosen = {pair for pair, score in scores.items() if score >= threshold}
            yield name, str(threshold), len(chosen & true) / len(chosen), len(chosen & true) / len(true)


def print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row), "|", flush=True)
        if number == 0:
            print("|---" + "|--:" * (len(row) - 1) + "|")
    print()


def main() -> None:
    tables = {table.__name__: table for table in (defaults, replacement, copies, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    given = parser.parse_args()
    for name in given.only:
        print_table(tables[name](given.data))


if __name__ == "__main__":
    main()
