"""`dataset = "irds:NAME"`, with datasets that are registered here and download nothing."""

import os
import sys
from typing import NamedTuple

import pytest

import testbed
from testbed_datasets.irds import files

EXPERIMENT = "measures = ['AP']\n[systems.bm25]\nranker = 'bm25'\n[data]\n"


@pytest.fixture(scope="module")
def irds(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IR_DATASETS_HOME", str(tmp_path_factory.mktemp("irds")))
        if os.environ.get("TESTBED_ALL_TOOLS"):
            import ir_datasets  # noqa: F401 - a failure, and no skip
        yield pytest.importorskip("ir_datasets", reason="the extra `datasets` is not installed")


@pytest.fixture
def register(irds, monkeypatch):
    """Register a dataset whose parts are lists of named tuples."""
    monkeypatch.setattr(irds, "registry", irds.util.Registry())

    def call(name, **parts):
        methods = {f"{part}_iter": lambda self, items=items: iter(items) for part, items in parts.items()}
        methods |= {f"{part}_handler": lambda self: self for part in parts}
        irds.registry.register(name, irds.Dataset(type("Parts", (), methods)()))

    return call


def test_a_local_dataset_runs_and_is_read_again_when_it_changes(irds, cli, write):
    docs, topics = write("d.tsv", "a\tred fox\nb\tfox fox den\nc\then\n"), write("q.tsv", "1\tfox\n2\then\n")
    qrels = write("qrels", "1 0 a 1\n2 0 c 1\n")
    irds.registry.register("local/foxes", irds.create_dataset(str(docs), str(topics), str(qrels)))
    write("e.toml", EXPERIMENT + "dataset = 'irds:local/foxes'")
    first, again = (cli("run", "e.toml", "--json").json["systems"]["bm25"] for _ in range(2))
    assert first["scores"] == {"AP": 0.75} and again["cached"] and again["run"] == first["run"]
    write("d.tsv", "a\tred fox\nb\tden\nc\then\n")
    assert cli("run", "e.toml", "--json").json["systems"]["bm25"]["scores"] == {"AP": 1}
    write("own", "1 0 b 1\n"), write("e.toml", EXPERIMENT + "dataset = 'irds:local/foxes'\nqrels = 'own'")
    assert cli("run", "e.toml", "--json").json["systems"]["bm25"]["scores"] == {"AP": 0}


def test_the_default_text_is_searched_and_the_fields_remain(irds, register):
    class Paper(NamedTuple):
        doc_id: str
        title: str
        abstract: str
        scan: bytes

        def default_text(self):
            return self.abstract if self.doc_id == "untitled" else f"{self.title} {self.abstract}"

    docs = [Paper("a", "fox", "den", b"\xff"), Paper("untitled", "fox", "hen", b"")]
    register("papers", docs=docs, queries=[irds.formats.TrecQuery("1", "fox", "hen", "den")])
    found = files("papers")
    assert set(found) == {"docs", "topics"}
    assert testbed.build_index(found["docs"]).tokens == 3
    assert list(testbed.search(found["docs"], found["topics"])["1"]) == ["a"]
    assert list(testbed.search(found["docs"], found["topics"], topic_fields=["description"])["1"]) == ["untitled"]


def test_microblog_topics_keep_their_limit(irds, register):
    query = irds.datasets.tweets2013_ia.TrecMb13Query("1", "fox", "Fri Mar 29 18:56:02 +0000 2013", "20")
    register("posts", docs=[irds.formats.GenericDoc(doc, "fox") for doc in ("20", "21")], queries=[query])
    found = files("posts")
    assert list(testbed.search(found["docs"], found["topics"])["1"]) == ["20"]


def test_the_librarys_own_datasets_are_written_once(irds, register):
    docs = [irds.formats.GenericDoc("a", "fox")]
    register("vaswani", docs=docs)  # a name for which it has metadata
    before = files("vaswani")["docs"].read_bytes()
    docs.clear()
    assert files("vaswani")["docs"].read_bytes() == before != b""


def test_an_unknown_name(irds):
    with pytest.raises(testbed.Error, match=r"no dataset 'beir/scifacts/test'. Did you mean beir/scifact/test"):
        files("beir/scifacts/test")


def test_without_the_extra(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "ir_datasets", None)
    write("e.toml", EXPERIMENT + "dataset = 'irds:local/foxes'")
    done = cli("run", "e.toml")
    assert done.status == 2 and "--extra datasets" in done.err


def test_each_field_of_text_is_searched_once(irds, register):
    news = irds.datasets.nyt.NytDoc("a", "fox", "den", "<xml>fox den</xml>")
    trial = irds.datasets.clinicaltrials.ClinicalTrialsDoc("a", "fox", "den", "hen", "egg", "owl")
    for name, doc, right in (("news", news, "fox den"), ("trials", trial, "fox den hen egg owl")):
        register(name, docs=[doc])
        assert testbed.read_corpus(files(name)["docs"]).texts()[0].as_py().split() == right.split()
