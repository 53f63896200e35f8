"""What a method remarks stays with its run, and a parameter that takes a name or a folder."""

import pytest

PLUGIN = """
from pathlib import Path

import testbed


@testbed.artifact
def counted(folder, texts):
    if len(texts) > 3:
        testbed.remark("a long list")


class Picky(testbed.TextRanker):
    model: str | Path = "plain"

    def score(self, queries, texts):
        counted(list(texts))
        testbed.remark(f"{len(texts)} pairs by a {'name' if isinstance(self.model, str) else 'folder'}")
        return list(map(len, texts))


@testbed.hookimpl
def testbed_rankers():
    return {"picky": Picky}
"""
HEAD = """
plugins = ["picky.py"]
data = { docs = "docs.tsv", topics = "topics.tsv", qrels = "qrels" }
systems.bm25.ranker = "bm25"
"""


@pytest.fixture
def run(cli, write):
    write("data/docs.tsv", "a\tred fox den\nb\tblue hen\nc\ta fox and a hen\n")
    write("data/topics.tsv", "1\tfox\n2\then\n")
    write("data/qrels", "1 0 c 1\n2 0 b 1\n")
    write("study/picky.py", PLUGIN)

    def call(systems):
        found = cli("run", write("study/e.toml", HEAD + systems), "--data", "data", "--json").json
        return found["systems"], {note for note in found["notes"] if "identical" not in note}

    return call


def test_a_remark_is_shown_for_its_own_run_alone_and_from_the_store(run):
    systems = (
        'systems.deep = { rerank = "bm25", ranker = "picky" }\n'
        'systems.top = { rerank = "bm25", ranker = "picky", rerank_depth = 1 }\n'
    )
    due = {"deep: 4 pairs by a name", "deep: a long list", "top: 2 pairs by a name"}
    assert run(systems)[1] == due
    again, notes = run(systems + 'systems.other.ranker = "cosine"')
    assert (again["deep"]["cached"], notes) == (True, due)


def test_a_folder_beside_the_experiment_counts_by_its_content(run, write, cli):
    systems = 'systems.own = { rerank = "bm25", rerank_depth = 1, ranker = { name = "picky", model = "models/a" } }'
    write("study/models/a/weights", "1")
    first, notes = run(systems)
    assert notes == {"own: 2 pairs by a folder"}
    assert cli("verify", "--data", "data", "--plugin", "study/picky.py").status == 0
    write("study/models/a/weights", "2")
    assert run(systems)[0]["own"]["run"] != first["own"]["run"]
