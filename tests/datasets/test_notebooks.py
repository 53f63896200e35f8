"""PyTerrier's frames, and the dictionaries and tuples of ranx and ir-measures, in and out of the Python API."""

import ir_measures
import pandas as pd
import pytest

import testbed
from testbed import formats

DOCS = {"1": "red fox", "2": "fox fox den", "3": "hen"}
TOPICS = {"7": "fox", "8": "hen"}
QRELS = {"7": {"1": 1, "2": 0}, "8": {"3": 2}}
OTHER = {"7": {"1": 2.0, "3": 1.0}, "8": {"3": 1.0}}


def flat(nested):
    return [(topic, doc, value) for topic, values in nested.items() for doc, value in values.items()]


def frames(ids):
    results = pd.DataFrame(flat(OTHER), columns=["qid", "docno", "score"]).astype({"qid": ids, "docno": ids})
    return (
        pd.DataFrame(DOCS.items(), columns=["docno", "text"]).astype({"docno": ids}),
        pd.DataFrame(TOPICS.items(), columns=["qid", "query"]).astype({"qid": ids}),
        pd.DataFrame(flat(QRELS), columns=["qid", "docno", "label"]).astype({"qid": ids, "docno": ids}),
        results.assign(
            docid=[90, 91, 92], rank=[0, 1, 0], query=["fox", "fox", "hen"]
        ),  # docid is Terrier's own number
    )


FORMS = {
    "dictionaries": (DOCS, TOPICS, QRELS, OTHER),
    "frames": frames(str),
    "frames with numbers as ids": frames(int),
    "records": (
        [{"docno": doc, "text": text} for doc, text in DOCS.items()],
        [{"qid": topic, "query": text} for topic, text in TOPICS.items()],
        [ir_measures.Qrel(*row) for row in flat(QRELS)],
        [ir_measures.ScoredDoc(*row) for row in flat(OTHER)],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_in(form, tmp_path):
    docs, topics, qrels, other = FORMS[form]
    run = testbed.search(testbed.build_index(docs), topics)
    assert {topic: list(ranking) for topic, ranking in run.items()} == {"7": ["2", "1"], "8": ["3"]}
    assert list(testbed.search(docs, topics, "bm25", rerank=other)["7"]) == ["1", "3"]
    assert testbed.evaluate(run, qrels, ["AP"]) == {"AP": 0.75}
    assert testbed.evaluate(other, qrels, [ir_measures.AP]) == {"AP": 1}
    assert testbed.fuse([run, other])["7"] == pytest.approx({"1": 1 / 62 + 1 / 61, "2": 1 / 61, "3": 1 / 62})

    def compare():
        given = iter(other) if form == "records" else other  # as ir_measures.read_trec_run gives them
        systems = {"bm25": {"ranker": "bm25"}, "other": {"run": given}}
        data = {"docs": docs, "topics": topics, "qrels": qrels}
        return testbed.compare({"measures": ["AP"], "data": data, "systems": systems}, runs=tmp_path)

    first, again = compare(), compare()
    assert first.to_frame().set_index("system")["score"].to_dict() == {"bm25": 0.75, "other": 1}
    assert again.version == first.version
    assert "<table" in first._repr_html_()


def test_out():
    run, qrels = testbed.search(DOCS, TOPICS), formats.read_qrels(QRELS)
    frame = run.to_frame()
    assert frame[["qid", "docno", "rank"]].to_numpy().tolist() == [["7", "2", 0], ["7", "1", 1], ["8", "3", 0]]
    assert qrels.to_frame().columns.tolist() == ["qid", "docno", "label"]
    assert ir_measures.calc_aggregate([ir_measures.AP], qrels.to_dict(), run.to_dict()) == {ir_measures.AP: 0.75}
    assert formats.read_run(frame).to_dict() == run.to_dict()
    assert testbed.evaluate(frame, qrels.to_frame(), "AP", per_topic=True) == {"AP": {"7": 0.5, "8": 1}}
