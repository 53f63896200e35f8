"""Encoding beside sentence-transformers, and exact search beside faiss, in CPU seconds on one thread."""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TESTBED_THREADS"), "1"))

import numpy as np

import testbed


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def encoding(data: Path, count: int) -> None:
    from sentence_transformers import SentenceTransformer

    print("| Texts | Precision | Texts a second | Times the peer | Lowest cosine |\n|---|---|--:|--:|--:|")
    models = {name: testbed.Ranker.of({"name": "dense", "precision": name}).load() for name in ("exact", "fast")}
    peer = SentenceTransformer(str(models["exact"].source), device="cpu")
    for name, file, size in (
        ("documents", "nfcorpus/corpus.jsonl", count),
        ("tweets", "linking/docs.jsonl.gz", 5 * count),
    ):
        corpus = testbed.read_corpus(data / file)
        texts = corpus.texts(np.random.default_rng(0).choice(len(corpus), size, replace=False)).to_pylist()
        peer.encode(texts[:2])
        expected, theirs = timed(partial(peer.encode, texts))
        for precision, model in models.items():
            items = [("document", "", text) for text in texts]
            model.compute(items[:2])
            rows, ours = timed(partial(model.compute, items))
            cosine = min(np.frombuffer(row, np.float32)[:-1] @ due for row, due in zip(rows, expected, strict=True))
            print(f"| {name} | {precision} | {size / ours:.1f} | {theirs / ours:.2f} | {cosine:.6f} |")


def searching(count: int) -> None:
    import faiss

    from testbed_neural.search import nearest

    vectors = np.random.default_rng(0).standard_normal((count + 200, 384), np.float32)
    faiss.normalize_L2(vectors)
    queries, vectors, none = vectors[:200], vectors[200:], np.full(200, -1)
    search = partial(nearest, queries, vectors, limits=(none, none, none, np.zeros((2, 0), np.int64)), depth=1000)
    search(np.arange(10))
    faiss.cvar.distance_compute_blas_threshold = 1
    ours, theirs = (
        timed(partial(search, np.arange(count + 1)))[1],
        timed(partial(faiss.knn, queries, vectors, 1000, 0))[1],
    )
    print(f"\nThe top 1,000 of {count:,} vectors for 200 queries: {ours:.2f} s, and faiss {theirs:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of the public collections.")
    parser.add_argument(
        "--documents", type=int, default=1000, help="How many to encode, with five times as many tweets."
    )
    parser.add_argument("--vectors", type=int, default=1_000_000, help="How many to search; that needs faiss-cpu.")
    given = parser.parse_args()
    if given.documents:
        encoding(given.data, given.documents)
    if given.vectors:
        searching(given.vectors)
