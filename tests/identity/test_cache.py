"""Artifacts, and a cache that is damaged, freed, shared or out of reach."""

import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import testbed
from testbed.identity.artifacts import empty_cache
from testbed.identity.cache import cache_folder

TABLE = """@testbed.artifact
def table(folder, size):
    with open("builds.log", "a") as log:
        log.write("x")
    (folder / "power").write_text(SOURCE)
"""
POWER = "(table(1).folder / 'power').read_text()"
DAMAGE = {
    "flip": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "zero": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
    "cut": lambda data: data[: len(data) // 2],
}


def test_an_artifact_is_built_once_for_its_arguments_and_what_it_read(lab):
    lab.write("power", "1")
    lab.ranker(POWER, top=TABLE.replace("SOURCE", "Path('power').read_text()"))
    lab.experiment('ranker = "mine"')
    lab.notices(lambda: lab.write("power", "-3"))
    lab.run("--set", "depth=3")
    assert Path("builds.log").read_text() == "xxx"  # before, after, and in the empty cache


BUILDERS = """import testbed
@testbed.artifact
def upper(folder, path):
    (folder / "text").write_text(path.read_text().upper())
    assert path.read_text() != "fail"
def enclosing(words):
    return testbed.artifact(lambda folder: (folder / "word").write_text(words[0]))
def defaulting(words):
    return testbed.artifact(lambda folder, words=words: (folder / "word").write_text(words[0]))
def reading(corpus):
    return testbed.artifact(lambda folder: (folder / "word").write_text(corpus.texts()[0].as_py()))
"""


@pytest.fixture
def builders(lab, registry):
    registry.add_files([file := lab.write("builders.py", BUILDERS)])
    return registry.files[file]


def test_an_artifact_takes_paths_by_content_and_keeps_no_failed_build(lab, builders):
    upper = builders.upper
    first = upper(lab.write("a", "fox"))
    assert upper(lab.write("b", "fox")).folder == first.folder
    with pytest.raises(AssertionError):
        upper(lab.write("a", "fail"))
    assert lab.builds() == {first.folder}
    assert (upper(lab.write("a", "hen")).folder / "text").read_text() == "HEN"


def test_artifacts_of_one_text_that_enclose_other_values_stay_apart(builders):
    for word in "a", "b":
        corpus = testbed.read_corpus({"1": word})
        for build in builders.enclosing([word]), builders.defaulting([word]), builders.reading(corpus):
            assert (build().folder / "word").read_text() == word
    with pytest.raises(testbed.PluginError, match="cannot tell one deque from another"):
        builders.enclosing(collections.deque("a"))()


def test_a_checkout_under_the_cache_folder_is_not_taken_for_the_cache(lab, monkeypatch):
    files = [lab.write(f"ir-testbed/{name}", "mine") for name in ("README.md", "indexes/kept")]
    monkeypatch.setenv("TESTBED_CACHE", str(lab.folder))
    assert lab.cli("search", "docs.jsonl", "topics.jsonl").out and lab.cli("gc").status == 0
    assert all(map(Path.exists, files)) and cache_folder().name.startswith("ir-testbed-")


def test_gc_frees_an_unmarked_cache_and_spares_a_timing(lab, monkeypatch):
    index = lab.write("ir-testbed/indexes/old/postings", "x")
    monkeypatch.setenv("TESTBED_CACHE", str(lab.folder))
    with empty_cache() as folder:
        (folder / "file").touch()
        subprocess.run([sys.executable, "-m", "testbed", "gc"], check=True, capture_output=True)
        assert (folder / "file").exists() and not index.exists()
    assert not folder.exists()


def test_verify_and_force_trust_no_cache(lab):
    lab.write("power", "1")
    unseen = "import subprocess\n" + TABLE.replace("SOURCE", "subprocess.getoutput('cat power')")
    lab.ranker(POWER, top=unseen)
    lab.experiment('ranker = "mine"')
    first = lab.run()
    lab.write("power", "-3")
    assert lab.cli("verify", "--plugin", "mine.py").status == 1
    lab.write("power", "1")
    assert lab.scores(lab.run("--force")) == lab.scores(first)
    lab.write("power", "-3")
    assert lab.scores(lab.run("--force")) == lab.scores(lab.run()) == lab.truth() != lab.scores(first)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_is_mended(lab, damage):
    lab.experiment('ranker = "bm25"', [])
    truth, search = lab.scores(lab.run()), lambda: testbed.search("docs.jsonl", "topics.jsonl").to_table().to_pydict()
    whole = search()

    def files(pattern):
        return sorted(file for file in cache_folder().glob(pattern) if file.is_file() and file.stat().st_size)

    names = {file.name for file in files("artifacts/**/*")}
    for name in sorted(names)[list(DAMAGE).index(damage) :: 3]:
        for file in files(f"artifacts/**/{name}"):
            file.write_bytes(DAMAGE[damage](file.read_bytes()))
        assert search() == whole
    for file in files("**/*"):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert len(names) > 10 and lab.scores(lab.run("--runs", "other")) == truth


def test_gc_during_a_run(lab):
    free = (
        "@functools.cache\ndef free(): subprocess.run([sys.executable, '-m', 'testbed', 'gc'], check=True, stdout=-3)"
    )
    lab.tokenizer(top=f"import subprocess, sys\n{free}", before="free()")
    lab.ranker(name="other", top=f"import subprocess, sys\n{free}", before="free()")
    systems = 'ranker = "other"\ntokenizer = "mine"\nquery_model = "rm3"'
    lab.experiment(systems, ["mine.py", "other.py"])
    freed = lab.scores(lab.run())
    for file in ("mine.py", "other.py"):
        lab.edit(file, "        free()", "")
    assert freed == lab.truth()


def test_documents_from_a_pipe(lab):
    def search(text):
        reading, writing = os.pipe()
        with os.fdopen(writing, "w") as stream:
            stream.write(text)
        with os.fdopen(reading):
            return lab.cli("search", f"/dev/fd/{reading}", "topics.jsonl").out

    assert search(Path("docs.jsonl").read_text()) == lab.cli("search", "docs.jsonl", "topics.jsonl").out != ""
    assert "piped" in search('{"id": "piped", "text": "bridge floods river", "time": "2020-06-01"}\n')


AS_NOBODY = """import os, sys, testbed
search = lambda: testbed.search({"a": "fox", "b": "hen"}, {"1": "fox"}).to_table()
mine, cache = search(), os.environ["TESTBED_CACHE"]
from testbed.identity.artifacts import free_cache
from testbed.core.runtime import compiled
from installed.loop import double
import numba; numba.njit(double)(1)
os.setgid(65534); os.setuid(65534)
assert search() == mine and free_cache()
del os.environ["TESTBED_CACHE"]
os.environ |= {"HOME": "/nonexistent", "XDG_CACHE_HOME": ""}
assert search() == mine and compiled(double)(2) == 4
"""


@pytest.mark.skipif(not hasattr(os, "getuid") or os.getuid(), reason="only root can be a second account")
def test_a_second_account_leaves_the_firsts_index_and_needs_no_home_or_writable_install(lab):
    with tempfile.TemporaryDirectory() as shared:
        Path(shared).chmod(0o1777)
        Path(shared, "installed").mkdir(0o555)
        Path(shared, "installed", "loop.py").write_text("def double(x): return 2 * x")
        env = os.environ | {"TESTBED_CACHE": shared, "TMPDIR": shared}
        done = subprocess.run([sys.executable, "-c", AS_NOBODY], env=env, cwd=shared, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert len(list(Path(shared).glob("ir-testbed/artifacts/*/*/.manifest"))) == 2
