"""From texts to a ranking beside sentence-transformers, and exact search beside faiss, in seconds on all cores.

Both sides have their model loaded and have seen none of the texts.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import testbed

MODEL, QUERIES, DEPTH = "sentence-transformers/all-MiniLM-L6-v2", 10, 100
Ranking = Callable[[list[str], list[str]], Any]


def seconds(function: Callable[..., Any], *arguments: Any) -> tuple[float, float]:
    """Return the time by the clock, and the processor's."""
    wall, processor = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - wall, time.process_time() - processor


def numbered(texts: list[str]) -> dict[str, str]:
    return {str(at): text for at, text in enumerate(texts)}


def contenders() -> Iterator[tuple[str, Ranking, Callable[[list[str]], np.ndarray]]]:
    """Yield each setting's name, its search of documents for queries, and its vectors."""
    import sentence_transformers as st
    import torch

    def theirs(model: Any, batch: int) -> tuple[Ranking, Any]:
        encode = partial(model.encode, batch_size=batch)
        return lambda docs, queries: st.util.semantic_search(encode(queries), encode(docs), top_k=DEPTH), encode

    def ours(precision: str) -> tuple[Ranking, Any]:
        ranker: Any = testbed.Ranker.of({"name": "dense", "model": MODEL, "precision": precision})
        return (
            lambda docs, queries: testbed.search(numbered(docs), numbered(queries), ranker, DEPTH),
            lambda texts: ranker.encode(ranker.load(), texts, "")[0],
        )

    plain = st.SentenceTransformer(MODEL, device="cpu")
    yield "sentence-transformers as installed", *theirs(plain, 32)
    yield "`exact`", *ours("exact")
    yield "`fast`", *ours("fast")
    yield "sentence-transformers, batches of 8", *theirs(plain, 8)
    small = torch.ao.quantization.quantize_dynamic(plain, {torch.nn.Linear})
    yield "sentence-transformers, batches of 8, PyTorch's 8 bits", *theirs(small, 8)


def encoding(data: Path, count: int) -> None:
    samples = []
    for file, size in ("nfcorpus/corpus.jsonl", count), ("linking/docs.jsonl.gz", 5 * count):
        texts = list(dict.fromkeys(testbed.read_corpus(data / file).texts().to_pylist()))
        docs = [texts[at] for at in np.random.default_rng(0).choice(len(texts), size, replace=False)]
        samples.append((docs, [" ".join(text.split()[:8]) for text in docs[:QUERIES]]))
    print("| | Documents a second | × | Tweets a second | × | Lowest cosine |\n|---|--:|--:|--:|--:|--:|")
    first = None
    for name, rank, encode in contenders():
        rank(["to warm up", "and once more"], ["warm"])
        rates = np.array([len(docs) / seconds(rank, docs, queries)[0] for docs, queries in samples])
        vectors = encode([text for docs, _ in samples for text in docs[:20]])
        base, due = first = first or (rates, vectors)
        cells = " | ".join(f"{rate:.1f} | {ratio:.2f}" for rate, ratio in zip(rates, rates / base, strict=True))
        print(f"| {name} | {cells} | {(vectors * due).sum(axis=1).min():.6f} |", flush=True)


def searching(count: int) -> None:
    import faiss

    from testbed_neural.search import nearest

    vectors = np.random.default_rng(0).standard_normal((count + 200, 384), np.float32)
    faiss.normalize_L2(vectors)
    queries, vectors, none = vectors[:200], vectors[200:], np.full(200, -1)
    limits = (none, none, none, np.zeros((2, 0), np.int64))
    faiss.cvar.distance_compute_blas_threshold = 1
    searches = {
        "ours": partial(nearest, queries, vectors, np.arange(count + 1), limits, 1000),
        "faiss": partial(faiss.knn, queries, vectors, 1000, faiss.METRIC_INNER_PRODUCT),
    }
    print(f"The top 1,000 of {count:,} vectors for 200 queries, at the best of three:")
    for name, search in searches.items():
        wall, processor = np.min([seconds(search) for _ in range(3)], axis=0)
        print(f"{name}: {wall:.2f} s, and {processor:.2f} s of processor time", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="The public collections.")
    parser.add_argument("--documents", type=int, default=150, help="How many, with five times as many tweets.")
    parser.add_argument("--vectors", type=int, default=1_000_000, help="How many to search; that needs faiss-cpu.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TESTBED_CACHE"] = scratch
        if given.vectors:
            searching(given.vectors)
        if given.documents:
            encoding(given.data, given.documents)
