"""What gives a new run, and what does not."""

import importlib
import os
import shutil
import sys

import numpy as np
import pytest

import testbed
from testbed.identity.code import classes_of
from testbed.identity.sources import Source
from testbed.identity.traces import trace_of

PLUGIN = """
from pathlib import Path
import testbed
from toy_helper import FACTOR

LOG = Path(__file__).with_name("calls.log")

class Scaled(testbed.core.registry.current().find("sensor", "line")):
    def guess(self, x):
        with open(LOG, "a") as log:
            log.write("called")
        return FACTOR * x + float((Path(__file__).parent / "tables" / "shift.txt").read_text())

@testbed.hookimpl
def testbed_sensors():
    return {"stretched": Scaled}
"""
SCALED = '[systems.a]\n[systems.s]\nguesser = "stretched"'
METHOD = "import testbed\nclass Fixed(testbed.Smoother):\n    def probability(self, stats):\n        return 0.25\n"


def source_digest(given):
    return Source(given).digest


def method_digest(method):
    trace = trace_of(classes_of(method))
    return None if trace.unhashable else trace.code


def runs(result):
    return {name: system["run"] for name, system in result["systems"].items()}


def computed(result):
    return [name for name, system in result["systems"].items() if not system["cached"]]


@pytest.fixture
def scaled(toy, write):
    for name, text in {
        "mine.py": PLUGIN,
        "toy_helper.py": "import deeper\nFACTOR = deeper.K",
        "deeper.py": "K = 2",
    }.items():
        write(name, text)
    write("tables/shift.txt", "0")
    return lambda: toy.run(SCALED, "--plugin", "toy_task.py", "--plugin", "mine.py")


def test_an_unchanged_experiment_loads_nothing_and_adds_nothing(toy):
    first, files = toy.run(), toy.stored("**/*")
    again = toy.run()
    assert (computed(first), computed(again), again["version"]) == (["a", "b"], [], first["version"])
    assert toy.calls("load") == 0 and toy.stored("**/*") == files
    assert computed(toy.run("[systems.a]\n[systems.c]\nguesser.shift = 1")) == ["c"]
    assert (toy.calls("load"), toy.calls("run")) == (1, 1)
    assert computed(toy.run("[systems.a]", "--force")) == ["a"]


def test_names_order_and_spelled_out_defaults_do_not_count(toy):
    first = toy.run("[systems.a]\n[systems.s]\nguesser = { slope = [1, 2], shift = [0, 1] }")
    again = toy.run("[systems.s]\nguesser = { shift = [0, 1], slope = [1, 2] }\n[systems.a]\nguesser.slope = 1")
    assert again["version"] == first["version"] and list(again["systems"]) == ["s", "a"]
    assert runs(toy.run("[systems.other]"))["other"] == runs(first)["a"]


def test_touching_and_moving_do_not_count(toy, tmp_path, monkeypatch):
    first = toy.run()
    os.utime("x.txt", (0, 0))
    os.utime("toy_task.py", (0, 0))
    assert computed(toy.run()) == []
    shutil.copytree(tmp_path, moved := tmp_path.with_name(tmp_path.name + " moved"))
    monkeypatch.chdir(moved)
    (moved / "x.txt").rename(moved / "renamed.txt")
    again = toy.cli("run", "e.toml", "--json", "--set", "data.x=renamed.txt").json
    assert (computed(again), again["version"]) == ([], first["version"])


def test_data_and_seed_count(toy):
    first = runs(toy.run())
    assert computed(toy.run(top="seed = 1")) == ["a", "b"]
    toy.put("x.txt", {**toy.x, "u03": 0.5})
    assert set(runs(toy.run()).values()).isdisjoint(first.values())


def test_new_truth_or_measures_only_score_again_unless_the_system_was_tuned(toy):
    systems = "[systems.a]\n[systems.s]\nguesser.slope = [1.9, 2.1]\n[systems.l]\nguesser.slope = 'learn'"
    first = toy.run(systems, top='measures = ["MAE"]')
    assert "l" not in computed(toy.run(systems)) and (toy.calls("run"), toy.calls("fit")) == (0, 0)
    assert computed(toy.run(systems, top='measures = ["RMSE"]')) == ["s", "l"]
    toy.put("y.txt", {**toy.y, "u00": 9.0})
    again = toy.run(systems)
    assert (
        computed(again) == ["s", "l"]
        and again["systems"]["a"]["scores"]["MAE"] > first["systems"]["a"]["scores"]["MAE"]
    )
    assert [c["run"] for c in again["systems"]["s"]["cells"]] == [c["run"] for c in first["systems"]["s"]["cells"]]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("mine.py", "FACTOR * x", "FACTOR / x"), ("deeper.py", "2", "3"), ("tables/shift.txt", "0", "1")],
)
def test_editing_a_plugin_or_what_it_uses_gives_a_new_run_to_its_users_alone(toy, scaled, file, old, new):
    first = scaled()
    assert computed(scaled()) == []
    toy.edit(file, old, new)
    again = scaled()
    assert computed(again) == ["s"] and again["systems"]["s"]["scores"] != first["systems"]["s"]["scores"]
    verified = toy("verify", first["version"], "--plugin", "toy_task.py", "--plugin", "mine.py")
    assert verified.status == 1 and file.split("/")[-1] in verified.out


def test_a_file_that_a_parameter_names_counts_by_content(toy):
    toy.put("a.txt", toy.x)
    toy.put("b.txt", toy.x)
    result = runs(toy.run('[systems.a]\nrun = "a.txt"\n[systems.b]\nrun = "b.txt"'))
    toy.put("b.txt", {**toy.x, "u00": 0})
    assert result["a"] == result["b"] != runs(toy.run('[systems.b]\nrun = "b.txt"'))["b"]


def test_code_without_a_file_is_never_served(toy, registry):
    registry.add_files(["toy_task.py"])
    for factor in (1, 2, 2):
        cell = {"__name__": "__main__", "Line": registry.find("sensor", "line")}
        exec(f"class Mine(Line):\n    def guess(self, x):\n        return {factor} * x", cell)
        systems = {"m": {"guesser": cell["Mine"]()}, "after": {"mean_of": ["m"]}}
        result = testbed.compare({"task": "toy", "data": {"x": "x.txt", "y": "y.txt"}, "systems": systems})
        assert not result.systems["m"].cached
    assert result.systems["after"].scores == toy.run()["systems"]["b"]["scores"]


@pytest.fixture
def package(write, tmp_path, monkeypatch):
    write("toy_package/__init__.py", "")
    write("toy_package/fixed.py", METHOD)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("toy_package.fixed")
    del sys.modules["toy_package"], sys.modules["toy_package.fixed"]


def test_a_helper_package_counts_with_its_plots(toy, scaled, write):
    write("toy_helper.py", "from drawing.both import FACTOR")
    write("drawing/__init__.py", "")
    write("drawing/both.py", "FACTOR = 2\ndef plot():\n    import matplotlib")
    scaled()
    toy.edit("drawing/both.py", "2", "3")
    assert computed(scaled()) == ["s"]


def test_the_name_of_a_folders_only_file_counts(write):
    file = write("docs/a.txt", "fox")
    before = source_digest(file.parent)
    assert source_digest(file.rename(file.with_name("b.txt")).parent) != before


def test_the_subfolder_of_a_patterns_file_counts_and_a_loop_of_links_does_not(write, tmp_path):
    write("docs/a/x.txt", "fox")
    write("docs/b/y.txt", "dog")
    before = source_digest(tmp_path / "docs/*/*.txt")
    (tmp_path / "docs/b").rename(tmp_path / "docs/c")
    after = source_digest(tmp_path / "docs/*/*.txt")
    (tmp_path / "docs/a/up").symlink_to(tmp_path / "docs")
    assert before != after == source_digest(tmp_path / "docs")


def test_code_edited_after_its_import_never_takes_the_new_digest(package, write):
    path = write("toy_package/fixed.py", METHOD.replace("0.25", "0.5"))
    os.utime(path, ns=(path.stat().st_mtime_ns + 10**7,) * 2)
    assert method_digest(package.Fixed()) is None
    reloaded = method_digest(importlib.reload(package).Fixed())
    write("toy_package/fixed.py", METHOD)
    assert method_digest(package.Fixed()) == reloaded is not None
    assert method_digest(importlib.reload(package).Fixed()) != reloaded


def test_data_in_memory_counts_by_content():
    import pandas as pd
    import pyarrow as pa

    for make in (dict, pd.DataFrame, pa.table):
        digests = [source_digest(make({"id": ["a", "b"], "text": ["x", text]})) for text in "yyz"]
        assert digests[0] == digests[1] != digests[2]
    digests = [source_digest({"q": {np.int64(doc): 1}}) for doc in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]
    assert source_digest(unknown := object()) != source_digest(unknown)
