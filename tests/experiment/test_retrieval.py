"""The retrieval task through the store."""

import json

import pytest

import testbed

DOCS = {"a": "red fox den", "b": "blue hen", "c": "fox and hen", "d": "red red hen"}
EXPERIMENT = """
data = { docs = "docs.tsv", topics = "topics.tsv", qrels = "qrels" }
systems.bm25.ranker = "bm25"
systems.lm.ranker = { name = "multinomial", smoother = { name = "dirichlet", mu = [1, 100] } }
"""


@pytest.fixture
def run(cli, write):
    write("docs.tsv", "".join(f"{id}\t{text}\n" for id, text in DOCS.items()))
    write("topics.tsv", "1\tred fox\n2\then\n3\tden\n")
    write("qrels", "1 0 c 1\n2 0 b 1\n")
    write("e.toml", EXPERIMENT)
    return lambda: cli("run", "e.toml", "--json").json["systems"]


@pytest.mark.parametrize(("key", "old"), [("docs", "blue"), ("topics", "den")])
def test_one_edited_document_or_topic_gives_a_new_run(run, cli, tmp_path, key, old):
    first, path = run(), tmp_path / f"{key}.tsv"
    path.write_text(path.read_text().replace(old, "fox"))
    verified = cli("verify")
    assert verified.status == 2 and f"{key}.tsv has changed" in verified.out
    assert [cause["name"] for cause in cli("port", "--json").json["ports"][0]["causes"]] == [key]
    assert run()["bm25"]["run"] != first["bm25"]["run"]


def test_new_judgments_need_no_search(run, write):
    first = run()["bm25"]
    write("qrels", "1 0 a 1\n2 0 b 1\n")
    again = run()["bm25"]
    assert again["cached"] and again["run"] == first["run"] and again["scores"]["AP"] > first["scores"]["AP"]


def test_an_exported_sweep_scores_as_reported_and_has_the_unjudged_topic(run, cli, write):
    reported = run()["lm"]
    exported = cli("export", reported["run"]).out
    assert list(dict.fromkeys(line.split()[0] for line in exported.splitlines())) == ["1", "2", "3"]
    assert testbed.evaluate(write("lm.run", exported), "qrels", ["AP"])["AP"] == pytest.approx(reported["scores"]["AP"])
    queries = json.loads(cli("export", "e:lm", "--what", "queries", "--json").out)
    assert {row["term"] for row in queries if row["unit"] == "1"} == {"red", "fox"}


def test_runs_and_judgments_may_be_in_memory(tmp_path):
    given = {"1": {"007": 1.00000001, "7": 1.00000002}}
    experiment = {"data": {"qrels": {"1": {"007": 1}}}, "systems": {"given": {"run": given}}}
    assert testbed.compare(experiment, runs=tmp_path).systems["given"].scores["AP"] == 0.5
    experiment["systems"]["given"]["run"] = testbed.Run.from_dict(given)
    assert testbed.compare(experiment, runs=tmp_path).systems["given"].cached
