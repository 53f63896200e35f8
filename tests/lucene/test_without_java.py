"""What needs neither the extra nor Java."""

import sys

import pytest

import testbed
from testbed_lucene import jvm


@pytest.mark.parametrize(
    ("docs", "system"),
    [
        ("docs.tsv", "ranker = 'lucene'"),
        ("docs.tsv", "ranker = 'bm25'\ntokenizer = 'lucene'"),
        ("index", "ranker = 'dph'"),
    ],
)
def test_without_the_extra(docs, system, cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyserini", None)
    write("docs.tsv", "a\tfox\n"), write("topics.tsv", "1\tfox\n"), write("qrels", "1 0 a 1\n")
    write("index/segments_1", "?"), write("index/_0.si", "?")
    write("e.toml", f"[data]\ndocs = '{docs}'\ntopics = 'topics.tsv'\nqrels = 'qrels'\n[systems.s]\n{system}")
    done = cli("run", "e.toml")
    assert done.status == 2
    assert "--extra lucene" in done.err and "pip install --no-deps pyserini pyjnius" in done.err


def test_the_first_java_that_is_new_enough(write, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "new" / "bin"))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "old"))
    with pytest.raises(testbed.Error, match=r"needs Java 21 or later, but none was found.*openjdk=21"):
        jvm.java_home()
    write("old/release", 'JAVA_VERSION="1.8.0_292"')
    with pytest.raises(testbed.Error, match="old has Java 8"):
        jvm.java_home()
    write("new/release", 'JAVA_VERSION="21.0.2"'), write("new/bin/java", "").chmod(0o755)
    assert jvm.java_home() == (tmp_path / "new").resolve()


@pytest.mark.parametrize("options", [{"mu": 500}, {"model": "qld", "b": 0.75}, {"terms": 20}])
def test_a_parameter_with_no_effect_is_refused(options):
    with pytest.raises(testbed.Error, match="has no effect without"):
        testbed.Ranker.of({"name": "lucene", **options})


def test_any_plugin_can_import_an_index(registry, write):
    class Bags(testbed.Importer):
        def recognises(self, folder):
            return (folder / "bags").exists()

        def documents(self, folder):
            yield {"id": "a", "terms": {"Fox": 2, "red fox": 1}}
            yield {"id": "c", "terms": {"big": 1, "hen": 1}, "text": "big hen"}
            yield {"id": "d", "terms": {"big": 1, "hen": 1}, "text": "hen big"}
            yield {"id": "b", "terms": {"fox": 1}}

        def tokenizer(self, index, asked):
            return asked or testbed.Tokenizer.of("simple")

    class Plugin:
        @testbed.hookimpl
        def testbed_importers(self):
            return {"bags": Bags}

    registry.add(Plugin(), "bags")
    folder = write("index/bags", "").parent
    index = testbed.build_index(folder)
    assert dict(zip(index.terms.to_pylist(), index.cf, strict=True)) == {
        "Fox": 2,
        "red fox": 1,
        "fox": 1,
        "big": 2,
        "hen": 2,
    }
    for keys in {"ranker": "sdm"}, {"priors": ["phrases"]}:  # whose positions come from the text
        assert list(testbed.search(index, {"1": "big hen"}, **keys)["1"]) == ["c", "d"]
    assert list(testbed.search(index, {"1": "Fox"})["1"]) == ["b"]
    assert list(testbed.search(folder, {"1": "Fox"}, tokenizer="whitespace")["1"]) == ["a"]
