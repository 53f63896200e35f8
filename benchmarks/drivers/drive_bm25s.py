"""bm25s with its numba backend. It works out every BM25 value while it indexes; saving is not timed."""

from typing import Any

import bm25s
import numpy as np
import Stemmer
from harness import K1, THREADS, B, Engine, Search, drive

ANALYSIS = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}


class Bm25s(Engine):
    def index(self) -> None:
        records = list(self.documents())
        self.ids = np.array([record["id"] for record in records], object)
        self.model = bm25s.BM25(k1=K1, b=B, backend="numba", csc_backend="scipy")
        self.model.index(bm25s.tokenize([record["text"] for record in records], **ANALYSIS), show_progress=False)

    def save(self) -> None:
        self.model.save(self.work, show_progress=False)
        (self.work / "ids.txt").write_text("\n".join(self.ids), "utf-8")

    def open(self) -> None:
        self.model = bm25s.BM25.load(self.work, show_progress=False)
        self.ids = np.array((self.work / "ids.txt").read_text("utf-8").split("\n"), object)

    def count(self, found: Any) -> int:
        return int(np.count_nonzero(found.scores))  # it pads with documents that match nothing

    def searchers(self, model: str, depth: int) -> list[Search]:
        def search(queries: dict[str, str]) -> object:
            terms = bm25s.tokenize(list(queries.values()), return_ids=False, **ANALYSIS)
            return self.model.retrieve(terms, corpus=self.ids, k=depth, n_threads=THREADS, show_progress=False)

        return [search] if model == "bm25" else []


drive(Bm25s)
