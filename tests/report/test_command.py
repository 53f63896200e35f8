"""`testbed report` on stored experiments, and the statistics of `testbed eval`."""

import csv
import shutil

import pytest

EXPERIMENT = """
name = "{}"
measures = ["AP"]
baseline = "plain"
data = {{ docs = "data/docs.tsv", topics = "data/topics.tsv", qrels = "data/qrels" }}
systems.plain.ranker = "bm25"
systems.tuned.ranker = {{ name = "bm25", k1 = [0.0, 1.2], b = [0.0, 1.0] }}
"""


@pytest.fixture
def stored(cli, write, tmp_path):
    """Two experiments, whose files and data are gone."""
    texts = [(f"a{at}", f"w{at}") for at in range(6)] + [(f"b{at}", f"w{at} w{at} x y z") for at in range(6)]
    write("data/docs.tsv", "".join(f"{id}\t{text}\n" for id, text in texts))
    write("data/topics.tsv", "".join(f"{at}\tw{at}\n" for at in range(6)))
    write("data/qrels", "".join(f"{at} 0 {'ab'[at > 1]}{at} 1\n" for at in range(6)))
    results = {name: cli("run", write("e.toml", EXPERIMENT.format(name)), "--json").json for name in ("one", "two")}
    shutil.rmtree(tmp_path / "data")
    (tmp_path / "e.toml").unlink()
    return results


def test_a_report_needs_only_the_store(cli, stored, tmp_path):
    tuned = stored["one"]["systems"]["tuned"]
    assert cli("report", "one", "--json").json["systems"]["tuned"]["p"] == tuned["p"]
    assert f"{tuned['scores']['AP']:.4f}" in cli("report", tuned["run"]).out
    assert cli("report", "one", "two").out.splitlines()[0].split() == ["system", "one", "AP", "two", "AP"]

    assert cli("report", stored["one"]["version"][:8], "-o", "out/a.html").status == 0
    page = (tmp_path / "out/a.html").read_text("utf-8")
    assert all(text in page for text in ("Differences by topic", "Sweep: tuned", "w3 w3 x y z", tuned["run"]))
    assert str(tmp_path) not in page

    assert cli("report", "one", "two", "-o", "a.csv").status == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert float(rows[1]["one AP"]) == float(rows[1]["two AP"]) == tuned["scores"]["AP"]


def test_an_unknown_id_is_named(cli):
    done = cli("report", "nothing", "-o", "a.html")
    assert done.status == 2
    assert "nothing" in done.err or "runs" in done.err


def test_topics_are_paired_by_id_not_by_position(cli, write):
    def run(hits):
        lines = [(t, f"{'r' if at < n else 'x'}{at}", at) for t, n in hits.items() for at in range(10)]
        return "".join(f"{topic} Q0 {id} {at + 1} {10 - at} x\n" for topic, id, at in lines)

    write("qrels", "".join(f"{topic} 0 r{at} 1\n" for topic in (1, 2, 3) for at in range(10)))
    write("a.run", run({1: 3, 2: 6, 3: 9}))
    write("b.run", run({3: 6, 2: 4, 1: 2}))
    (contrast,) = cli("eval", "qrels", "b.run", "a.run", "-m", "P@10", "--json").json["contrasts"]
    assert (contrast["p"], contrast["wins"], contrast["losses"]) == (pytest.approx(0.0742, abs=1e-4), 3, 0)


def test_systems_of_one_version_are_one_group(cli, stored, tmp_path):
    cli("report", "one:tuned", "one:plain", "--name", "tuned=k1=best", "--digits", "2", "-o", "a.md")
    table = (tmp_path / "a.md").read_text("utf-8").splitlines()[2:6]
    assert [line.split(" | ")[0] for line in table] == ["| system", "| :--", "| plain", "| k1=best"]
    assert table[0] == "| system | AP |"
    assert cli("report", "one", "--figure", "parameters", "-o", "a.png").status == 0
    assert "needs --figure" in cli("report", "one", "-o", "a.pdf").err


def test_a_lost_topic_shows_both_rankings_and_a_margin_is_kept(cli, write, tmp_path):
    write("data/docs.tsv", "a\tFoxes <b>\nb\tfox fox in a long long long long text\n")
    write("data/topics.tsv", "1\tfox\n2\ttext\n")
    write("data/qrels", "1 0 a 2\n2 0 b 1\n")
    text = EXPERIMENT.format("e").replace("k1 = [0.0, 1.2], b = [0.0, 1.0]", "b = 0.0")
    found = cli("run", write("e.toml", "margin = 0.1\n" + text), "--json").json
    assert found["systems"]["tuned"]["p_equivalent"]["AP"] > 0.5
    assert cli("verify", "e").status == 0
    assert cli("export", "e:tuned", "--what", "scores").out.splitlines()[0].split(",")[1:] == ["AP"]
    cli("report", "e", "-o", "a.html")
    page = (tmp_path / "a.html").read_text("utf-8").partition("Lost topics")[2]
    assert "tuned, topic 1  fox" in page
    assert "grade 2</span> <small>rank 1 in plain</small><br><mark>Foxes</mark> &lt;b&gt;" in page
