"""Language models: their speed, their defaults, sampling with and without replacement, and `testbed republished`."""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import ttest_rel

import testbed
from testbed import formats
from testbed_reuse import republished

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
        posts, articles = (data / name / file for file in WHOLE_TEXTS[:2])
        scores = {(row[0], row[1]): row[2] for row in republished(articles, posts, threshold=0.3, fold=False).rows()}
        true = {(topic, doc) for topic, docs in formats.read_qrels(data / name / "qrels.txt").items() for doc in docs}
        for threshold in 0.3, 0.5, 0.6:
            chosen = {pair for pair, score in scores.items() if score >= threshold}
            yield name, str(threshold), len(chosen & true) / len(chosen), len(chosen & true) / len(true)


def quotations(data: Path) -> Iterator[Row]:
    """Check the copies within real news against a plain count of 8-grams, and a plain pairing of quotation marks."""
    news = formats.read_documents(data / "news" / "docs")
    texts = dict(zip(news["id"].to_pylist(), news["text"].to_pylist(), strict=True))
    wire = {key: text for key, text in texts.items() if re.search(r"\((?:AP|Reuters)\)", text[:500])}
    some = dict(list(texts.items())[:5000])
    yield "Articles", "Copies", "Mostly quoted", "Pairs with 40% of the 8-grams", "Found"
    for name, articles, posts in (
        (f"{len(wire):,} wire stories in all", wire, texts),
        ("5,000 in themselves", some, some),
    ):
        found = {(row[0], row[1]) for row in republished(articles, posts, fold=False).rows()}
        quoting = sum(_is_mostly_quoted(texts[article], texts[post]) for article, post in found)
        true = {pair for pair in _overlapping(posts) if pair[0] in articles}
        yield name, f"{len(found):,}", quoting / len(found), str(len(true)), len(true & found) / len(true)


def _overlapping(texts: dict[str, str]) -> set[tuple[str, str]]:
    """Return the pairs whose second text has 40% of the first one's 8-grams."""
    ids, tokens = list(texts), testbed.encode(list(texts.values()), testbed.Tokenizer.of("simple"))
    rows, hashes = np.repeat(np.arange(len(ids)), np.diff(tokens.offsets)), np.zeros(len(tokens.codes) - 7, np.int64)
    for place in range(8):
        hashes = hashes * 0x1E3779B97F4A7C15 + tokens.codes[place : place + len(hashes)]
    whole = rows[:-7] == rows[7:]
    grams = csr_array(
        (np.ones(whole.sum(), np.int32), (rows[7:][whole], np.unique(hashes[whole], return_inverse=True)[1]))
    )
    shared = (grams.sign() @ grams.sign().T).tocoo()
    keep = (shared.row != shared.col) & (shared.data >= 0.4 * np.diff(grams.indptr)[shared.row])
    return {(ids[one], ids[other]) for one, other in zip(shared.row[keep], shared.col[keep], strict=True)}


def _is_mostly_quoted(article: str, post: str) -> bool:
    parts = re.split(r'(["“][^"“”\n]*["”]?)', article.lower())
    words = [(word, place % 2) for place, part in enumerate(parts) for word in re.findall(r"\w+", part)]
    ours, theirs = [word for word, _ in words], re.findall(r"\w+", post.lower())
    grams = {tuple(theirs[at : at + 8]) for at in range(len(theirs))}
    shared = {at + step for at in range(len(ours) - 7) if tuple(ours[at : at + 8]) in grams for step in range(8)}
    return 2 * sum(words[at][1] for at in shared) > len(shared)


def print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row), "|", flush=True)
        if number == 0:
            print("|---" + "|--:" * (len(row) - 1) + "|")
    print()


def main() -> None:
    tables = {table.__name__: table for table in (defaults, replacement, copies, quotations, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    given = parser.parse_args()
    for name in given.only:
        print_table(tables[name](given.data))


if __name__ == "__main__":
    main()
