"""Dense retrieval: queries and documents as vectors of one model (Reimers and Gurevych, EMNLP 2019)."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_neural.neural import Neural, note_cut

if TYPE_CHECKING:
    from testbed_neural.model import Model

_DOCS_AT_ONCE = 1 << 16
_ADDRESS = re.compile(r"(?:https?://|\bpic\.twitter\.com/)[!-~]+|(?<!\w)@\w+")


class Dense(Neural, testbed.VectorRanker):
    """The similarity of a model's vectors, by exact search. It needs the extra `neural`."""

    reads_pairs: ClassVar[bool] = False

    model: str | Path = Field(
        default="sentence-transformers/all-MiniLM-L6-v2", description="A name on the Hugging Face hub, or a folder."
    )
    addresses: bool = Field(default=True, description="Keep links and mentions in the texts.")

    def space(self, request: testbed.Request) -> testbed.Space:
        return _Space(self, self.load(), request)

    def cleaned(self, text: str) -> str:
        return (text if self.addresses else _ADDRESS.sub("", text)).strip()

    def encode(self, model: Model, texts: Sequence[str], label: str) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the vectors of documents' passages, how many each has (none, if it is empty), and the number cut."""
        prefix, whole = model.settings.prefixes["document"], self.long == "cut"
        parts = [
            [text] * bool(text) if whole or not text else model.passages(text, prefix)
            for text in map(self.cleaned, texts)
        ]
        vectors, cut = model.values([("document", prefix, part) for own in parts for part in own], label)
        return vectors, np.array([len(own) for own in parts], np.int64), int(cut.sum()) * whole


@testbed.artifact
def _collection(folder: Path, corpus: testbed.Corpus, ranker: Dense) -> None:
    model, sizes, cut = ranker.load(), [], 0
    with (folder / "vectors").open("wb") as file:
        for start in range(0, len(corpus), _DOCS_AT_ONCE):
            docs = np.arange(start, min(start + _DOCS_AT_ONCE, len(corpus)))
            label = f"Encoding documents {start + 1:,} to {docs[-1] + 1:,} of {len(corpus):,}"
            vectors, counts, too_long = ranker.encode(model, corpus.texts(docs).to_pylist(), label)
            vectors.tofile(file)
            sizes.append(counts)
            cut += too_long
    np.save(folder / "offsets.npy", np.cumsum(np.concatenate([[0], *sizes])))
    np.save(folder / "cut.npy", [cut])


@dataclass(frozen=True)
class _Space:
    ranker: Dense
    model: Model
    request: testbed.Request

    def queries(self, texts: Sequence[str]) -> np.ndarray:
        settings, texts = self.model.settings, [self.ranker.cleaned(text) for text in texts]
        items = [("query", settings.prefixes["query"], text) for text in texts if text]
        vectors = np.zeros((len(texts), settings.width), np.float32)
        vectors[np.array(list(map(bool, texts)), bool)], cut = self.model.values(items, "Encoding queries")
        note_cut(int(cut.sum()), len(texts), "queries", settings.limit)
        return vectors

    def documents(self, docs: np.ndarray) -> np.ndarray:
        """A document of several passages has their mean."""
        vectors, offsets, places = self._passages(docs)
        means = np.zeros((len(docs), self.model.settings.width), np.float32)
        for row, place in enumerate(places):
            if len(own := vectors[offsets[place] : offsets[place + 1]]):
                means[row] = own.mean(axis=0)
        return means

    def search(self, vectors: np.ndarray, depth: int) -> testbed.Run:
        from testbed_neural import search

        request, given = self.request, self.request.candidates
        if np.shape(vectors) != (due := (len(request.topics), self.model.settings.width)):
            raise testbed.PluginError(f"the queries' vectors have the shape {np.shape(vectors)}, where {due} is due")
        vectors = np.ascontiguousarray(vectors, np.float32)
        if given is None:
            rows, docs, scores = search.nearest(vectors, *self._all[:2], request.limits, depth)
            return testbed.Run.ranked(request.ids, rows, docs, scores, request.corpus.ids).cut(depth)
        scores = search.products(vectors, given.rows, *self._passages(given.docs))
        lowest = np.zeros(len(given))
        np.minimum.at(lowest, given.rows, np.where(np.isinf(scores), 0, scores))
        scores = np.where(np.isinf(scores), lowest[given.rows] - 1, scores)  # an empty document comes last
        return given.rescored(np.where(np.abs(vectors).sum(axis=1)[given.rows] > 0, scores, given.scores))

    def _passages(self, docs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return vectors, their offsets by document, and these documents' places. A reranking encodes no others."""
        if self.request.candidates is None:
            return *self._all[:2], docs
        docs, places = np.unique(docs, return_inverse=True)
        texts = self.request.corpus.texts(docs).to_pylist() if len(docs) else []
        vectors, sizes, cut = self.ranker.encode(self.model, texts, "Encoding documents")
        note_cut(cut, len(docs), "documents", self.model.settings.limit)
        return vectors, np.cumsum(np.append(0, sizes)), places

    @cached_property
    def _all(self) -> tuple[np.ndarray, np.ndarray, testbed.Artifact]:
        kept, settings = _collection(self.request.corpus, self.ranker), self.model.settings
        arrays = kept.arrays()
        note_cut(int(arrays["cut"][0]), len(self.request.corpus), "documents", settings.limit)
        vectors = (
            np.memmap(kept.folder / "vectors", np.float32, "r") if arrays["offsets"][-1] else np.zeros(0, np.float32)
        )
        return np.asarray(vectors).reshape(-1, settings.width), arrays["offsets"], kept
