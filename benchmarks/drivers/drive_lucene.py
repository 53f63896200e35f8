"""Lucene, with Pyserini's indexer and analyser. A bare IndexSearcher is 15 times as fast as its SimpleSearcher."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import DEPTH, K1, MU, THREADS, B, Engine, Search, drive

os.environ["JAVA_HOME"] = str(Path(sys.base_prefix, "lib", "jvm"))
from pyserini.pyclass import autoclass as java

SEARCH = "org.apache.lucene.search"


class Lucene(Engine):
    def index(self) -> None:
        self.write("lucene")
        self.reader, self.ids = self.opened("lucene")

    def opened(self, name: str) -> tuple[Any, list[str]]:
        reader = java("io.anserini.index.IndexReaderUtils").getReader(str(self.work / name))
        fields = reader.storedFields()
        return reader, [fields.document(number).get("id") for number in range(reader.maxDoc())]

    def save(self) -> None:
        shutil.rmtree(self.work / "input")
        (self.work / "ids.txt").write_text("\n".join(self.ids), "utf-8")

    def open(self) -> None:
        self.reader = java("io.anserini.index.IndexReaderUtils").getReader(str(self.work / "lucene"))
        self.ids = (self.work / "ids.txt").read_text("utf-8").split("\n")

    def write(self, name: str, *flags: str) -> None:
        """The indexer wants the field `contents`, and a file for each thread."""
        (folder := self.work / "input").mkdir(exist_ok=True)
        with ExitStack() as stack:
            files = [stack.enter_context((folder / f"{number}.jsonl").open("w")) for number in range(THREADS)]
            for number, record in enumerate(self.documents()):
                files[number % THREADS].write(json.dumps({"id": record["id"], "contents": record["text"]}) + "\n")
        places = ["-input", str(folder), "-index", str(self.work / name), "-threads", str(THREADS)]
        java("io.anserini.index.IndexCollection").main(["-collection", "JsonCollection", "-quiet", *places, *flags])

    def searchers(self, model: str, depth: int) -> list[Search]:
        if model == "rm3":
            return [self.with_feedback()]
        if model == "sdm":
            self.write("positions", "-storePositions")
        known = model in ("bm25", "ql", "sdm")
        return [self.plain(model, depth, up_to) for up_to in (depth, 2**31 - 1)] if known else []

    def count(self, found: Any) -> int:
        return sum(map(len, found if isinstance(found, list) else found.values().toArray()))

    def plain(self, model: str, depth: int, exhaustive_up_to: int) -> Search:
        """Once it has counted so many matches it skips blocks, which pays only on a large collection."""
        reader, ids = self.opened("positions") if model == "sdm" else (self.reader, self.ids)
        searcher = java(f"{SEARCH}.IndexSearcher")(reader)
        searcher.setMaxClauseCount(1 << 20)
        if model == "bm25":
            searcher.setSimilarity(java(f"{SEARCH}.similarities.BM25Similarity")(K1, B))
        else:
            searcher.setSimilarity(java(f"{SEARCH}.similarities.LMDirichletSimilarity")(MU))
        collector = java(f"{SEARCH}.TopScoreDocCollectorManager")  # one for each query, since it keeps its threshold
        analyzer = java("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()
        parser = java(f"io.anserini.search.query.{'Sdm' if model == 'sdm' else 'BagOfWords'}QueryGenerator")()
        to_json = java("com.fasterxml.jackson.databind.ObjectMapper")()  # so that a query's hits cross over at once

        def answer(text: str) -> list[tuple[str, float]]:
            top = searcher.search(parser.buildQuery("contents", analyzer, text), collector(depth, exhaustive_up_to))
            return [(ids[hit["doc"]], hit["score"]) for hit in json.loads(to_json.writeValueAsString(top))["scoreDocs"]]

        def search(queries: dict[str, str]) -> object:
            with ThreadPoolExecutor(THREADS) as pool:
                return list(pool.map(answer, queries.values()))

        return search

    def with_feedback(self) -> Search:
        """Pyserini's RM3, on an index with document vectors. Its hits are left in Java, which favours it."""
        self.write("vectors", "-storeDocvectors")
        searcher = java("io.anserini.search.SimpleSearcher")(str(self.work / "vectors"))
        searcher.set_bm25(K1, B)
        searcher.set_rm3()

        def search(queries: dict[str, str]) -> object:
            texts, ids = java("java.util.ArrayList")(), java("java.util.ArrayList")()
            for topic, text in queries.items():
                ids.add(topic)
                texts.add(text)
            return searcher.batch_search(texts, ids, DEPTH, THREADS)

        return search


drive(Lucene)
