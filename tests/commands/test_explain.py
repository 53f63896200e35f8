"""`explain`, for a topic's id and for stored systems."""

import shutil
from pathlib import Path

import pytest

import testbed

SYSTEMS = """
[systems.sdm]
ranker = { name = "sdm", smoother = { name = "dirichlet", mu = 50 } }
[systems.fields]
ranker = "bm25f"
priors = [{ name = "length", weight = 0.3 }]
[systems.given]
ranker = "impact"
[systems.again]
rerank = "bm25"
ranker = "sdm"
query_model = "rm3"
first_stage_weight = 0.4
[systems.tuned]
ranker = { name = "bm25f", b = [0.2, 0.9] }
[systems.fused]
fusion = "rrf"
of = ["bm25", "sdm"]
"""


@pytest.fixture
def kit(cli, write, tmp_path):
    kits = Path(testbed.__file__).parent / "testing/kits"
    for name in "docs.jsonl", "topics.jsonl", "qrels.txt":
        shutil.copy(kits / name, tmp_path)
    write("kit.toml", (kits / "ranker.toml").read_text("utf-8").partition("[systems.mine]")[0] + SYSTEMS)


def test_a_stored_system_is_explained_to_its_stored_score(cli, kit):
    assert cli("run", "kit.toml").status == 0
    for system in "bm25", "sdm", "fields", "given", "again":
        topic, _, doc, _, score, _ = cli("export", f"kit:{system}").out.splitlines()[1].split()
        found = cli("explain", f"kit:{system}", topic, doc, "--json").json
        total = sum(one["weight"] * one["value"] for one in found["evidence"]) if found["evidence"] else found["score"]
        assert total == pytest.approx(float(score))
    assert "its own fold" in cli("explain", "kit:tuned", "1", "d1").err
    assert "first stage" in cli("explain", "kit:again", "1", "d1").out
    for arguments, message in [
        (("kit", "1", "d1"), "several systems"),
        (("kit:fused", "1", "d1"), "no ranker of its own"),
        (("kit:sdm", "77", "d1"), "no topic has the id '77'"),
        (("kit:sdm", "1", "d1", "--ranker", "bm25"), "takes no ranker"),
    ]:
        assert message in cli("explain", *arguments).err


def test_a_topic_is_named_by_its_id(cli, kit):
    found = cli("explain", "docs.jsonl", "1", "d1", "--topics", "topics.jsonl", "--ranker", "sdm", "--json").json
    assert {part["term"]: part["tf"] for part in found["terms"]}["flood close (within 8)"] == 1


def test_it_says_when_a_topic_may_not_see_the_document():
    found = testbed.explain({"a": "fox", "b": "fox"}, "a", "a", topics={"a": "fox"}, drop_self=True)
    assert "may not see it" in found.listing().note
