"""Scoring: the rules for ties and missing topics, and trec_eval's own figures."""

import math

import ir_measures
import pytest

import testbed
from testbed.retrieval.evaluation.judgments import Judgments
from testbed.retrieval.evaluation.measures import parse
from testbed.retrieval.evaluation.scoring import objective, score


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
    for name in (
        "APP",
        "P",
        "P@0",
        "P@x",
        "AP(foo=1)",
        "",
        "official",
        "P@2.5",
        "INST",
        "RBP(p=1)",
        "P(1)@2",
        "Mine(",
        5,
    ):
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
                expected[parse(name).name] = float(value)
            except testbed.Error:
                continue
    assert len(expected) > 25
    ours = testbed.evaluate(data / "trec_eval" / run, data / "trec_eval" / qrels, list(expected))
    assert ours == pytest.approx(expected, abs=5.1e-5)


def test_trec_eval_figures_for_graded_judgments(data):
    lines = map(str.split, (data / "trec_eval/out.test.aql").read_text().splitlines())
    expected = {
        (name, topic): float(value) for name, topic, value in lines if name in ("rbp", "ndcg") and topic != "all"
    }
    files = data / "trec_eval/results.test", data / "trec_eval/qrels.rel_level"
    ours = testbed.evaluate(*files, ["rbp", "ndcg"], per_topic=True)
    assert {(name, topic): ours[name][topic] for name in ours for topic in ours[name]} == pytest.approx(
        expected, abs=5.1e-5
    )


def test_published_robust03_figures(data, cli):
    runs = [data / f"robust03/runs/input.{name}.gz" for name in ("uwmtCR0", "VTcdhgp1", "InexpC2")]
    systems = cli("eval", data / "robust03/qrels.txt.gz", *runs, "-m", "AP", "--json").json["systems"]
    assert [systems[str(run)]["scores"]["AP"] for run in runs] == pytest.approx([0.2763, 0.2649, 0.2249], abs=5e-5)
    assert systems[str(runs[2])]["p"]["AP"] < 0.05


def numbered(form, start=0):
    return [form.format(number) for number in range(start, start + 30)]


@pytest.mark.parametrize(
    ("results", "judged"),
    [
        (["7"], ["7.0"]),
        (["8", "7"], ["007"]),
        (["10"], ["MED-10"]),
        (["fbis3-1"], ["FBIS3-1"]),
        (["D12#0", "D13#2"], ["D13"]),
        (["docs/a.txt"], ["a"]),
        (numbered("doc{}"), numbered("p{}", 100)),
        (numbered("{}"), numbered("{}", 34 * 10**15)),
        (numbered("{}"), numbered("T{:x}x", 1000)),
    ],
)
def test_ids_of_another_form_are_an_error(results, judged):
    with pytest.raises(testbed.Error, match="of another form") as error:
        testbed.evaluate({"1": dict.fromkeys(results, 1)}, {"1": dict.fromkeys(judged, 1)}, ["AP", "NumRet"])
    assert all(any(repr(doc) in str(error.value) for doc in docs) for docs in (results, judged))


@pytest.mark.parametrize(
    ("results", "judged"),
    [
        (["b"], ["a"]),
        (["x1", "x2"], ["r1"]),
        (["FT911-3"], ["LA0101-3"]),
        (["Paris", "New_York"], ["Paris_Hilton", "Rome"]),
        (numbered("d{}"), numbered("d{}", 5000)),
        ([f"{7**n:x}" for n in range(50, 80)], [f"{7**n:x}" for n in range(80, 110)]),
    ],
)
def test_a_run_that_found_nothing_judged_scores_zero_with_a_note(caplog, results, judged):
    with caplog.at_level("INFO", "testbed"):
        assert testbed.evaluate({"1": dict.fromkeys(results, 1)}, {"1": dict.fromkeys(judged, 1)}, "AP") == {"AP": 0}
    assert "none of the results is judged" in caplog.text


def test_only_a_whole_run_can_be_of_another_form():
    judgments = Judgments({"1": {"7.0": 1}, "2": {"8": 0, "9": 1}})
    parts = [testbed.Run.from_dict({"1": {"7": 1}}), testbed.Run.from_dict({"2": {"8": 1}})]
    assert score(judgments, parts, ["AP"]).notes == score(judgments, parts[::-1], ["AP"]).notes == []
    assert objective(judgments, parts[0], "AP").tolist() == [0, 0]


@pytest.mark.parametrize(
    "qrels", ["1 1 a 1\n1 2 a 0\n1 1 b 1\n", "qid,subtopic,docno,label\n1,1,a,1\n1,2,a,0\n1,1,b,1\n"]
)
def test_judgments_by_subtopic(cli, write, qrels):
    write("qrels", qrels)
    write("a.run", "1 Q0 a 1 3 x\n1 Q0 c 2 2 x\n1 Q0 b 3 1 x\n")
    result = cli("eval", "qrels", "a.run", "-m", "alpha_nDCG@10", "-m", "P@1", "-m", "ERR@1", "--json").json
    expected = {"alpha_nDCG@10": 1.25 / (1 + 0.5 / math.log2(3)), "P@1": 1, "ERR@1": 0.0625}
    assert result["systems"]["a.run"]["scores"] == pytest.approx(expected)
    assert ["top grade is 4" in result["notes"][0], "at its highest" in result["notes"][1]] == [True, True]


RUN, QRELS = {"1": {"a": 3, "b": 2, "c": 2}, "2": {"a": 5}}, {"1": {"b": 1}, "2": {"a": 2}}
PLUGIN = """import ir_measures, testbed
class Deepest(testbed.RankingMeasure):
    higher_is_better, bounds = False, (0, 1000)
    scale: float = 1
    def values(self, hits, truth):
        return self.scale * hits.max(hits.ranks)
@testbed.hookimpl
def testbed_measures():
    return {"Deepest": Deepest, "Size": ir_measures.define_byquery(lambda qrels, run: len(run)), "Top": ir_measures.P@1}
"""


def experiment(write, **keys):
    lines = [f"{topic} Q0 {doc} 1 {value} x\n" for topic in RUN for doc, value in RUN[topic].items()]
    return {"data": {"qrels": QRELS}, "systems": {"s": {"run": write("a.run", "".join(lines))}}, **keys}


def test_a_plugin_offers_measures(cli, write):
    plugin, expected = write("mine.py", PLUGIN), {"Deepest(scale=2.0)@5": 4, "Size": 2, "Size@2": 1.5, "Top": 0.5}
    given = experiment(write, plugins=[plugin], measures=["deepest(scale=2)@5", "Size", "size@2", "Top"])
    assert testbed.compare(given).systems["s"].scores == expected
    write("mine.py", PLUGIN.replace("P@1", "P@4"))
    assert testbed.compare(given).systems["s"].scores["Top"] == 0.25
    write("qrels", "1 0 b 1\n")
    result = cli("eval", "qrels", "a.run", "-m", "Deepest", "--plugin", plugin, "--json").json
    assert result["systems"]["a.run"]["scores"] == {"Deepest": 3}


def test_objects_of_ir_measures(cli, write):
    def at(rank):
        return ir_measures.define_byquery(lambda _, run: run.score.iloc[rank] * (run.doc_id.iloc[rank] != "c"), "At")

    objects = [ir_measures.RBP(p=0.5, rel=1), at(-1), at(-1) @ 2]
    expected = {"RBP(p=0.5,rel=1)": 0.3125, "At": 3.5, "At@2": 2.5}
    assert testbed.evaluate(RUN, QRELS, objects) == expected
    assert testbed.evaluate(RUN, QRELS, ir_measures.P @ 1) == {"P@1": 0.5}
    assert testbed.compare(experiment(write, measures=objects)).systems["s"].scores == expected
    assert testbed.compare(experiment(write, measures=[objects[0], at(0), objects[2]])).systems["s"].scores["At"] == 4
    with pytest.raises(testbed.Error, match="the measure At raised IndexError"):
        testbed.evaluate(RUN, QRELS, at(9))


def test_diff_with_other_judgments_compares_the_shared_topics(cli, write):
    write("e.toml", 'measures = ["RR"]\n[data]\nqrels = "qrels"\n[systems.s]\nrun = "a.run"\n')
    write("a.run", "".join(f"{topic} Q0 a 1 2 x\n{topic} Q0 b 2 1 x\n" for topic in "1234"))
    versions = []
    for qrels in ("1 0 a 1\n2 0 a 1\n3 0 b 1\n", "1 0 b 1\n2 0 b 1\n3 0 b 1\n4 0 c 1\n"):
        write("qrels", qrels)
        versions.append(cli("run", "e.toml", "--json").json["version"])
    move = cli("diff", *versions, "--json").json["systems"]["s"]["measures"]["RR"]
    assert move["difference"] == pytest.approx(-1 / 3)
    assert move["interval"][0] < move["difference"] < move["interval"][1]
