"""This project, through its public functions."""

import os
from typing import Any, ClassVar

import numpy as np
from harness import K1, MU, SWEEP, B, Engine, Search, drive, seconds

import testbed


class Plain(testbed.Smoother):
    """Dirichlet smoothing as a plugin's author would first write it."""

    mu: float = MU

    def probability(self, stats: testbed.Stats) -> np.ndarray:
        return (stats.tf + self.mu * stats.background) / (stats.length + self.mu)


class Declared(Plain):
    no_match: ClassVar[testbed.NoMatch] = "split"
    ignores_length: ClassVar[bool] = True


def likelihood(smoother: Any) -> dict[str, Any]:
    return {"ranker": {"name": "multinomial", "smoother": smoother}}


BM25 = {"ranker": {"name": "bm25", "k1": K1, "b": B}}
MODELS = {
    "bm25": BM25,
    "rm3": BM25 | {"query_model": "rm3"},
    "ql": likelihood({"name": "dirichlet", "mu": MU}),
    "sdm": {"ranker": {"name": "sdm", "smoother": {"name": "dirichlet", "mu": MU}}},
    "bm25f": {"ranker": {"name": "bm25f", "k1": K1, "b": B}},
    "ql-plugin": likelihood(Plain()),
    "ql-declared": likelihood(Declared()),
}


class Testbed(Engine):
    def warm_up(self) -> None:
        os.environ["TESTBED_CACHE"] = str(self.work / "cache")
        testbed.search({"a": "warm up"}, {"q": "warm"})

    def index(self) -> None:
        self.built = testbed.build_index(self.data / "docs")

    def megabytes(self) -> float:
        return sum(path.stat().st_size for path in (self.work / "cache").rglob("*")) / 1e6

    def searchers(self, model: str, depth: int) -> list[Search]:
        keys = MODELS.get(model, {"ranker": model})
        return [lambda queries: testbed.search(self.built, queries, depth=depth, **keys)]

    def count(self, found: testbed.Run) -> int:
        return len(found.docs)

    def sweep(self, topics: str) -> float:
        files = {"docs": "docs", "topics": f"{topics}.tsv", "qrels": f"{topics}.qrels"}
        experiment = {
            "name": topics,
            "measures": ["AP"],
            "data": {key: self.data / name for key, name in files.items()},
            "systems": {"lm": likelihood({"name": "dirichlet", "mu": SWEEP})},
        }
        return seconds(lambda: testbed.compare(experiment, runs=self.work / "runs"))


drive(Testbed)
