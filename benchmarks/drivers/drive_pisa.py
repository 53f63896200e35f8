"""PISA through pyterrier-pisa."""

import functools
import time
from typing import Any

import ir_measures
import pandas as pd
from harness import DEPTH, K1, MU, SWEEP, THREADS, B, Engine, Search, drive
from pyterrier_pisa import PisaIndex

OPTIONS = {"num_results": DEPTH, "query_algorithm": "maxscore", "query_weighted": True}
ALGORITHMS = ("maxscore", "block_max_maxscore", "block_max_wand")


def ask(retriever: Any, queries: dict[str, str]) -> pd.DataFrame:
    return retriever(pd.DataFrame(queries.items(), columns=["qid", "query"]))


class Pisa(Engine):
    def open(self) -> None:
        # With its default batch of 100,000 documents, one thread would parse a small collection alone.
        self.built = PisaIndex(str(self.work / "pisa"), "text", threads=THREADS, batch_size=5000, stops="lucene")

    def index(self) -> None:
        self.open()
        self.built.index({"docno": record["id"], "text": record["text"]} for record in self.documents())
        self.built.bm25(K1, B, **OPTIONS)  # compresses the postings, without which it cannot search

    def save(self) -> None:
        self.built.qld(MU, **OPTIONS)  # writes the bounds of this model

    def searchers(self, model: str, depth: int) -> list[Search]:
        if model not in ("bm25", "ql"):
            return []
        make = functools.partial(self.built.bm25, K1, B) if model == "bm25" else functools.partial(self.built.qld, MU)
        options = [OPTIONS | {"num_results": depth, "query_algorithm": algorithm} for algorithm in ALGORITHMS]
        return [functools.partial(ask, make(**chosen)) for chosen in options]

    def count(self, found: pd.DataFrame) -> int:
        return len(found)

    def sweep(self, topics: str) -> float:
        """Time three cells, and scale that to all."""
        queries, cells = self.topics(topics), SWEEP[3::8]
        scorer = ir_measures.evaluator(
            [ir_measures.AP], ir_measures.read_trec_qrels(str(self.data / f"{topics}.qrels"))
        )
        start = time.perf_counter()
        for mu in cells:
            found, run = ask(self.built.qld(mu, **OPTIONS), queries), {}
            for topic, doc, score in zip(*(found[name].tolist() for name in ("qid", "docno", "score")), strict=True):
                run.setdefault(topic, {})[doc] = score
            scorer.calc_aggregate(run)
        return (time.perf_counter() - start) * len(SWEEP) / len(cells)


drive(Pisa)
