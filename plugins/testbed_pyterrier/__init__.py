"""PyTerrier, both ways: a system as a transformer, and a transformer as a ranker. It needs the extra `pyterrier`."""

import secrets
from collections.abc import Mapping
from typing import Any, ClassVar

import testbed

try:
    import pandas as pd
    import pyterrier as pt
except ModuleNotFoundError:
    raise testbed.Error('this needs the extra `pyterrier`: in the checkout, run pip install ".[pyterrier]"') from None

__all__ = ["as_ranker", "as_transformer"]


def as_transformer(docs: Any, ranker: Any = "bm25", **keys: Any) -> pt.Transformer:
    """Return a transformer that searches for a frame of topics, and reranks a frame that has `docno`.

    The arguments are those of `testbed.search`. The frame's other columns are kept.
    """

    def transform(frame: pd.DataFrame) -> pd.DataFrame:
        reranks = "docno" in frame
        pt.validate.columns(frame, includes=["qid", "query"])
        if frame.empty:
            return frame.reindex(columns=list(dict.fromkeys([*frame.columns, "docno", "score", "rank"])))
        shared = ["qid", "docno"] if reranks else ["qid"]
        frame = frame.astype(dict.fromkeys(shared, str))
        topics, options = dict(zip(frame["qid"], frame["query"], strict=True)), keys
        if reranks:
            given = frame[shared].assign(score=frame.get("score", 0.0))
            options = {"depth": len(frame), **keys, "rerank": given}
        found = testbed.search(docs, topics, ranker, **options).to_frame()
        return found.merge(frame.drop(columns=["score", "rank"], errors="ignore"), on=shared, how="left")

    return pt.apply.generic(transform)


def as_ranker(transformer: pt.Transformer) -> testbed.Ranker:
    """Return a ranker that asks a transformer. Nothing can tell when that has changed, so no run of it is reused.

    It gets `qid` and `query` and, in a reranking, `docno`, `score`, `rank` and `text`.
    """
    token = secrets.token_hex(8)

    class PyTerrier(testbed.Ranker):
        uses_terms: ClassVar[bool] = False

        def environment(self) -> Mapping[str, str]:
            return {f"transformer {type(transformer).__name__}": token}

        def rank(self, request: testbed.Request, queries: testbed.Queries, depth: int) -> testbed.Run:
            frame = pd.DataFrame({"qid": request.ids, "query": [topic.text for topic in request.topics]})
            if (given := request.candidates) is not None:
                if not len(given.docs):
                    return given
                texts = request.corpus.texts(given.docs).to_pylist()
                frame = given.to_frame().assign(query=frame["query"].to_numpy()[given.rows], text=texts)
            found = transformer.transform(frame)
            return (
                testbed.formats.read_run(found[["qid", "docno", "score"]]) if len(found) else testbed.Run.from_dict({})
            )

    PyTerrier.__qualname__ = "pyterrier"
    return PyTerrier()
