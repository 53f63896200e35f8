"""PyTerrier both ways, with transformers that need no Java."""

import pandas as pd
import pytest

import testbed

pt = pytest.importorskip("pyterrier", reason="needs the extra `pyterrier`")

from testbed_pyterrier import as_ranker, as_transformer  # noqa: E402

DOCS, TOPICS = {"a": "red fox", "b": "red red hen den", "c": "owl"}, {"1": "red fox", "2": "owl", "3": "none"}
FRAME = pd.DataFrame({"qid": list(TOPICS), "query": list(TOPICS.values()), "note": "kept"})


def test_a_system_searches_and_reranks_in_a_pipeline():
    found = as_transformer(DOCS)(FRAME)
    assert testbed.formats.read_run(found).to_dict() == {t: r for t, r in testbed.search(DOCS, TOPICS).items() if r}
    longest = (as_transformer(DOCS) >> as_transformer(DOCS, lambda query, text: len(text))) % 1
    assert longest(FRAME)[["qid", "docno", "score", "rank", "note"]].to_numpy().tolist() == [
        ["1", "b", 15, 0, "kept"],
        ["2", "c", 3, 0, "kept"],
    ]
    assert longest(FRAME[2:]).empty
    qrels = pd.DataFrame({"qid": ["1", "2"], "docno": ["a", "c"], "label": 1})
    assert pt.Experiment([longest], FRAME[:2], qrels, ["recip_rank"], validate="error")["recip_rank"][0] == 0.5


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # in PyTerrier
def test_a_transformer_searches_and_reranks_in_an_experiment(tmp_path):
    assert testbed.search(DOCS, TOPICS, as_ranker(as_transformer(DOCS))) == testbed.search(DOCS, TOPICS)
    longest = as_ranker(pt.apply.doc_score(lambda row: len(row["text"])))
    systems = {"bm25": {"ranker": "bm25"}, "longest": {"rerank": "bm25", "ranker": longest}}
    data = {"docs": DOCS, "topics": TOPICS, "qrels": {"1": {"b": 1}}}
    result = testbed.compare({"name": "p", "measures": ["RR"], "data": data, "systems": systems}, runs=tmp_path)
    assert [system.scores["RR"] for system in result.systems.values()] == [0.5, 1]
