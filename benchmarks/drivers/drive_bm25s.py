"""bm25s with its numba backend. It works out every BM25 value while it indexes, and writes nothing to disk."""

import bm25s
import numpy as np
import Stemmer
from harness import DEPTH, K1, THREADS, B, Engine, Search, drive

ANALYSIS = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}


class Bm25s(Engine):
    def index(self) -> None:
        records = list(self.documents())
        self.ids = np.array([record["id"] for record in records], object)
        self.model = bm25s.BM25(k1=K1, b=B, backend="numba", csc_backend="scipy")
        self.model.index(bm25s.tokenize([record["text"] for record in records], **ANALYSIS), show_progress=False)

    def searcher(self, model: str) -> Search | None:
        def search(queries: dict[str, str]) -> object:
            terms = bm25s.tokenize(list(queries.values()), return_ids=False, **ANALYSIS)
            return self.model.retrieve(terms, corpus=self.ids, k=DEPTH, n_threads=THREADS, show_progress=False)

        return search if model == "bm25" else None


drive(Bm25s)
