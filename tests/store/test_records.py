"""The store as files: what they hold, how they merge, and what damage does."""

import getpass
import json
import shutil

import numpy as np
import pytest

from testbed import Scores
from testbed.store.evaluations import scores_of, scores_record
from testbed.store.records import ScoresRecord
from testbed.store.store import Store

SYSTEMS = "[systems.a]\n[systems.s]\nguesser.slope = [1.9, 2.1]\n[systems.m]\nmean_of = ['s']"


def test_records_are_json_that_names_no_place_user_or_quoted_data(toy, tmp_path):
    toy.run(SYSTEMS, "--data", tmp_path, "--set", "name=../../escape")
    records = [path for path in toy.stored("*/*") if path.parent.name != "outputs"]
    assert {path.parent.name for path in records} == {"versions", "runs", "scores", "shared", "names"}
    for text in (path.read_text() for path in records):
        assert json.loads(text)["format"] == 2
        quoted = [] if "source" in json.loads(text) else ["private words"]  # the plugin's own text has them
        assert not any(word in text for word in (tmp_path.name, f"/{getpass.getuser()}", *quoted))
    assert (tmp_path / "runs/outputs/.gitignore").read_text().endswith("\n*\n")


def test_two_stores_never_have_one_name_for_different_content(toy, tmp_path):
    toy.run(SYSTEMS)
    toy.run(SYSTEMS, "--runs", "theirs")
    toy.run("[systems.b]\nguesser.shift = 1", "--runs", "theirs")
    for ours in toy.stored("*/*"):
        theirs = tmp_path / "theirs" / ours.relative_to(tmp_path / "runs")
        assert ours.parent.name in ("versions", "names") or ours.read_bytes() == theirs.read_bytes()
    shutil.copytree("theirs", "runs", dirs_exist_ok=True)
    assert len(toy.stored("versions/*")) == 3 and len(toy.cli("log", "--json").json["versions"]) == 2


def test_line_ends_changed_by_git_are_no_damage(toy):
    toy.run()
    for path in toy.stored("[!o]*/*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert toy.attempt().err == "" and toy.calls("load") == 0


@pytest.mark.parametrize("pattern", ["versions/*", "runs/*", "scores/*", "shared/*", "outputs/*.parquet"])
def test_damaged_files_are_named_and_mended(toy, pattern):
    first = toy.run(SYSTEMS)
    for path in toy.stored(pattern):
        data = path.read_bytes()
        path.write_bytes(data[:-20] if path.suffix == ".parquet" else data.replace(b"1", b"2"))
    again = toy.attempt(SYSTEMS)
    assert "is damaged" in again.err and pattern.partition("/")[0] in again.err
    assert again.json["version"] == first["version"] and toy.attempt(SYSTEMS).err == ""
    assert toy("verify").status == 0


def test_an_output_with_other_content_is_not_trusted(toy):
    result = toy.run()["systems"]
    right = toy.output(result["a"]["run"])
    a, b = (toy.stored(f"outputs/{toy('show', result[name]['run'], '--json').json['output']}*")[0] for name in "ab")
    shutil.copy(b, a)
    assert a.name in toy("export", result["a"]["run"]).err and toy.output(result["a"]["run"]) == right


def test_a_damaged_version_hides_no_other(toy):
    first, second = toy.run(), toy.run(top="seed = 1")
    toy.stored(f"versions/{second['version']}*")[0].write_text("{")
    listed = toy.cli("log", "--json")
    assert [v["version"] for v in listed.json["versions"]] == [first["version"]] and second["version"] in listed.err
    assert len(listed.json["unfinished"]) == 2 and toy("verify").status == 2


def test_gc_frees_outputs_only_on_request_and_the_records_still_report(toy):
    run = toy.run()["systems"]["a"]["run"]
    shown, output = toy("show", "e").out, toy.output(run)
    assert toy.cli("gc", "--json").json["freed_bytes"]["outputs"] == 0 and toy.stored("outputs/*.parquet")
    assert toy.cli("gc", "--outputs", "--json").json["freed_bytes"]["outputs"] > 0 and not toy.stored(
        "outputs/*.parquet"
    )
    assert toy("show", "e").out == shown and toy.run()["systems"]["a"]["cached"] and toy.output(run) == output


def test_rows_come_back_exactly(tmp_path):
    rows = {
        "x": np.array([0.1 + 0.2, 1.0, np.nan, -np.inf, 1e300]),
        "n": np.array([1, 2, 3, 4, 2**60 + 1]),
        "flag": np.array([True, False, True, True, False]),
        "wide": np.arange(10, dtype=np.float32).reshape(5, 2) / 3,
    }
    id = Store(tmp_path).put(scores_record(Scores(rows), "a" * 24, "b" * 24, [], "c" * 12)).id
    back = scores_of(Store(tmp_path).need(ScoresRecord, id)).rows
    for name, column in rows.items():
        np.testing.assert_array_equal(back[name], column, strict=True)
