"""Scoring: the rules for ties and missing topics, and trec_eval's own figures."""

import math

import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.retrieval.evaluation.measures import parse

MEASURES = [
    *"AP AP@3 nDCG nDCG@3 P@2 P@20 R@3 RR RR@2 Rprec Bpref infAP Success@1 IPrec@0.5 Judged@4 SetP SetF NumRet".split(),
    *["AP(rel=2)", "P(judged_only=True)@2", "nDCG(judged_only=True)@2", "nDCG(gains={0:1,1:2,2:5})@5"],
]
docs = st.sampled_from("abcdefghij")


@given(st.lists(docs, min_size=1, unique=True), st.dictionaries(docs, st.integers(0, 2), min_size=1))
def test_shortcuts_change_no_measure(order, judged):
    run, qrels = {"1": {doc: float(-rank) for rank, doc in enumerate(order)}}, {"1": judged}
    together = testbed.evaluate(run, qrels, MEASURES)
    for name in MEASURES:
        expected = ir_measures.parse_measure(name).calc_aggregate(qrels, run)
        assert together[name] == pytest.approx(expected, nan_ok=True)
        assert testbed.evaluate(run, qrels, [name])[name] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("qrels", "run", "expected"),
    [
        ({"1": {"007": 1}}, {"1": {"7": 2, "007": 1}}, {"RR": 0.5}),
        ({"1": {"d10": 1}}, {"1": {"d10": 1, "d9": 1}}, {"RR": 0.5, "RR@10": 0.5, "AP": 0.5, "Judged@1": 0}),
        ({"1": {"a": 1}}, {"1": {"a": 1.00000002, "b": 1.00000001}}, {"RR": 1}),
        ({"1": {"a": 1}}, {"MB001": {"a": 1}}, {"AP": 1}),
        ({"1": {"a": -2, "b": 1}}, {"1": {"a": 2, "b": 1}}, {"P@1": 0, "nDCG@10": 1 / math.log2(3)}),
        ({"1": {"a": 1}}, {"1": {"a": 1}}, {"P@10": 0.1, "map": 1, "ndcg@10": 1, "P_5": 0.2}),
    ],
)
def test_values_worked_out_by_hand(qrels, run, expected):
    assert testbed.evaluate(run, qrels, list(expected)) == pytest.approx(expected)


def test_a_topic_with_no_results_scores_zero(cli, write):
    write("qrels", "1 0 a 1\n2 0 b 1\n")
    write("a.run", "1 Q0 a 1 1 x\n3 Q0 c 1 1 x\n")
    result = cli("eval", "qrels", "a.run", "-m", "AP", "--per-topic", "--json").json
    assert result["systems"]["a.run"]["scores"] == {"AP": 0.5}
    assert result["systems"]["a.run"]["per_topic"] == {"AP": {"1": 1, "2": 0}}
    assert result["notes"] == [
        "a.run: 1 judged topic without results, scored 0 (2)",
        "a.run: 1 unjudged topic left out (3)",
    ]


def test_mistakes_are_errors():
    with pytest.raises(testbed.Error, match=r"alpha.*beta|beta.*alpha"):
        testbed.evaluate({"alpha": {"a": 1}}, {"beta": {"a": 1}})
    with pytest.raises(testbed.Error, match=r"'1'.*'a'"):
        testbed.evaluate({"1": {"a": math.nan, "b": 2}}, {"1": {"b": 1}})
    for name in ("APP", "P", "P@0", "P@x", "AP(foo=1)", "", "official"):
        with pytest.raises(testbed.Error, match="measure"):
            testbed.evaluate({"1": {"a": 1}}, {"1": {"a": 1}}, [name])


@pytest.mark.parametrize(
    ("output", "qrels", "run"),
    [
        ("out.test.aq", "qrels.test", "results.test"),
        ("out.test.aqc", "qrels.test", "results.trunc"),
        ("out.comment.test", "qrels.comment.test", "results.comment.test"),
    ],
)
def test_trec_eval_figures(data, output, qrels, run):
    expected = {}
    for name, topic, value in map(str.split, (data / "trec_eval" / output).read_text().splitlines()):
        if topic == "all" and name != "runid":
            try:
                expected[str(parse(name))] = float(value)
            except testbed.Error:
                continue
    assert len(expected) > 25
    ours = testbed.evaluate(data / "trec_eval" / run, data / "trec_eval" / qrels, list(expected))
    assert ours == pytest.approx(expected, abs=5.1e-5)


def test_published_robust03_figures(data, cli):
    runs = [data / f"robust03/runs/input.{name}.gz" for name in ("uwmtCR0", "VTcdhgp1", "InexpC2")]
    systems = cli("eval", data / "robust03/qrels.txt.gz", *runs, "-m", "AP", "--json").json["systems"]
    assert [systems[str(run)]["scores"]["AP"] for run in runs] == pytest.approx([0.2763, 0.2649, 0.2249], abs=5e-5)
    assert systems[str(runs[2])]["p"]["AP"] < 0.05


def test_a_run_with_no_judged_result_gets_a_note(caplog):
    with caplog.at_level("INFO", "testbed"):
        testbed.evaluate({"1": {"7": 1}}, {"1": {"7": 0, "8": 1}}, "AP")
        assert not caplog.text
        testbed.evaluate({"1": {"7": 1}}, {"1": {"7.0": 1}}, "AP")
    assert "the run has ids such as '7', the judgments '7.0'" in caplog.text
