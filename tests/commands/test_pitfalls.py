"""Faults of other retrieval tools that show only when files go through whole commands."""

import gzip

import pytest

import testbed
from testbed.formats import read_qrels


@pytest.mark.parametrize(
    ("qrels", "run", "value"),
    [
        ("1 0 007 1", "1 Q0 7 1 2 x\n1 Q0 007 2 1 x", 0.5),
        ("\ufeff1 0 a 1\n2 0 b 1", "1 Q0 a 1 1 x\n2 Q0 b 1 1 x", 1),
        ("# judged in 2020\n1 0 p#2 1", "1 Q0 p#2 1 1 x", 1),
        ("1 0 a 1", gzip.compress(b"1 Q0 a 1 1.0 x", mtime=0), 1),
        ("1 0 a 1", "001 Q0 a 1 1 x", 1),
        ("1 0 a 1", "1 Q0 a 1 1.00000002 x\n1 Q0 b 2 1.00000001 x", 1),
    ],
    ids=["zeros", "mark", "comment", "gzip", "topic", "precision"],
)
def test_a_run_scores_the_same_as_given_and_as_written_again(qrels, run, value, cli, write):
    write("qrels", qrels)
    write("given", run)
    write("written", cli("fuse", "given", "--fusion", '{name="combsum", norm="none"}').out)
    systems = cli("eval", "qrels", "given", "written", "-m", "AP", "--json").json["systems"]
    assert [system["scores"]["AP"] for system in systems.values()] == [value, value]


def test_topics_are_paired_by_id_and_not_by_position(cli, write):
    write("qrels", "".join(f"{topic} 0 d{doc} 1\n" for topic in "123" for doc in range(10)))
    for name, found in {"a": {1: 3, 2: 6, 3: 9}, "b": {3: 6, 2: 4, 1: 2}}.items():
        write(name, "".join(f"{topic} Q0 d{doc} 1 {-doc} x\n" for topic in found for doc in range(found[topic])))
    systems = cli("eval", "qrels", "b", "a", "-m", "P@10", "--json").json["systems"]
    assert systems["a"]["p"]["P@10"] == pytest.approx(0.0742, abs=1e-4)


def test_judgments_are_not_used_up(write):
    qrels = read_qrels(write("qrels", "1 0 a 1"))
    assert [testbed.evaluate({"1": {"a": 1}}, qrels, ["AP"]) for _ in range(2)] == [{"AP": 1}] * 2


def test_a_report_does_not_replace_an_input(cli, write):
    write("qrels", "1 0 a 1")
    run = write("run.csv", text := "qid,docno,score\n1,a,1\n")
    assert "one of the inputs" in cli("eval", "qrels", run, "-o", run).err and run.read_text() == text


def test_a_plugin_that_exits_with_a_message(cli, write):
    done = cli("plugins", "list", "--plugin", write("mine.py", "raise SystemExit('no model')"))
    assert (done.status, done.err) == (2, "error: no model\n")
