"""What records say of where a result came from, and what the commands make of that."""

import shlex
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def mine(lab):
    lab.ranker("self.power", members="power: float = 1")
    lab.experiment('ranker = "mine"\n[systems.b]\nranker = "bm25"\n[systems.c]\nranker = "cosine"')
    return lab.run()


def test_a_name_follows_what_was_last_run(lab, mine):
    table = lambda: (lab.cli("report", "e", "-o", "t.tex"), Path("t.tex").read_text())[1]  # noqa: E731
    before = table()
    lab.edit("mine.py", "(self.power)", "(-3 * self.power)")
    lab.run()
    edited = table()
    lab.edit("mine.py", "-3 * ", "")
    assert lab.computed(lab.run()) == [] and table() == before != edited


def test_diff_shows_the_edited_lines_and_equal_outputs(lab, mine):
    lab.edit("mine.py", "(self.power)", "(self.power + 0)")
    shown = lab.cli("diff", mine["version"], lab.run()["version"]).out
    assert "float(self.power)" in shown and "float(self.power + 0)" in shown and shown.count("identical") == 3


def test_port_estimates_nothing_for_a_plugin_with_a_new_formula_and_parameter(lab, mine):
    lab.edit("mine.py", "(self.power)", "(-3 * self.power)")
    lab.edit("mine.py", "power", "slope")
    (glue,) = lab.cli("port", "--json", "--plugin", "mine.py").json["ports"]
    assert list(glue["not_rerun"]) == ["s"] and glue["estimates"] == []
    assert [cause["name"] for cause in glue["causes"]] == ["mine.py"]


@pytest.mark.parametrize("command", ["verify", "port"])
def test_the_command_for_a_missing_plugin_works(lab, command):
    lab.ranker(name="inner")
    lab.plugin("outer", "ranker", "TermRanker", "weight(self, stats)", "testbed.Ranker.of('inner').weight(stats)")
    Path("my plugins").mkdir()
    Path("inner.py").rename("my plugins/inner.py")
    lab.experiment('ranker = "outer"', ["outer.py", "my plugins/inner.py"])
    lab.run("--runs", "kept/runs")
    for given in ([], ["--plugin", "outer.py"]):
        done = lab.cli(command, "--runs", "kept/runs", *given)
        advice = done.out.partition("run: testbed ")[2].splitlines()
        assert done.status == 2 and lab.cli(*shlex.split(advice[0])).status == 0


def test_a_version_has_the_git_commit(lab):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["rev-parse", "HEAD"]):
        commit = subprocess.run([*git, *arguments], check=True, capture_output=True, text=True).stdout.strip()
    lab.experiment('ranker = "bm25"', [])
    lab.run()
    assert lab.cli("show", "e", "--json").json["commit"] == commit


@pytest.mark.parametrize("kind", ["ranker", "tokenizer"])
@pytest.mark.parametrize(("place", "line"), [("before", 9), ("top", 5)])
def test_an_exception_shows_its_file_and_line(lab, kind, place, line):
    getattr(lab, kind)(**{place: "import json; json.loads('')"})
    lab.experiment('ranker = "mine"' if kind == "ranker" else 'ranker = "bm25"\ntokenizer = "mine"')
    plain, debug = lab.cli("run", "e.toml").err, lab.cli("run", "e.toml", "--debug").err
    assert f"mine.py, line {line})" in plain and "Traceback" not in plain
    assert f'mine.py", line {line}' in debug and "Traceback" in debug


def test_records_hold_no_absolute_path_and_no_variables_value(lab, monkeypatch, tmp_path_factory):
    (far := tmp_path_factory.mktemp("far") / "stop").write_text("the")
    lab.write("near", "a")
    monkeypatch.setenv("STOP_FILE", str(far))
    monkeypatch.setenv("WORD", "swordfish")
    lab.tokenizer("[Path(os.environ['STOP_FILE']).read_text(), (HERE / 'near').read_text(), os.getenv('WORD')]")
    lab.experiment('ranker = "bm25"\ntokenizer = "mine"')
    lab.notices(lambda: far.write_text("bridge"))
    text = "".join(file.read_text() for file in lab.folder.glob("runs/*/*.json"))
    assert "$WORD" in text and "swordfish" not in text and str(tmp_path_factory.getbasetemp()) not in text
