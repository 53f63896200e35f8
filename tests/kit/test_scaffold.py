"""A new plugin works as it is written."""

import runpy
import shutil
import subprocess
import sys

import pytest

import testbed


@pytest.mark.parametrize("kit", testbed.Registry().offers("kit"))
def test_a_new_plugin_passes_its_test_and_runs_its_experiment(cli, tmp_path, monkeypatch, kit):
    name = f"my-{kit}"
    package = f"testbed_{name.replace('-', '_')}"
    assert cli("plugins", "new", name, "--kind", kit).status == 0
    monkeypatch.syspath_prepend(tmp_path / name)
    runpy.run_path(tmp_path / name / "tests" / f"test_{package}.py")["test_it_passes_the_checks"]()
    result = cli("run", f"{name}/experiment.toml", "--plugin", f"{name}/{package}/__init__.py", "--json").json
    assert len(result["systems"]) >= 2
    assert all(None not in system["scores"].values() for system in result["systems"].values())


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv, to build and install a package")
def test_an_installed_plugin_is_found(cli, tmp_path, monkeypatch):
    cli("plugins", "new", "sloped", "--kind", "ranker")
    subprocess.run(
        ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", "site", "./sloped"], check=True
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    listed = {entry["name"]: entry for entry in cli("plugins", "list", "--kind", "ranker", "--json").json}
    assert (listed["sloped"]["package"], listed["sloped"]["parameters"]["slope"]["default"]) == (
        "testbed_sloped",
        0.2,
    )
    assert cli("run", "sloped/experiment.toml", "--json").json["systems"]["mine"]["scores"]["AP"] > 0.5


@pytest.mark.parametrize("name", ["../up", "bm25", "My Ranker", "lm", "full"])
def test_a_bad_name_or_a_full_folder_writes_nothing(cli, write, tmp_path, name):
    kept = write("full/pyproject.toml", "mine")
    assert cli("plugins", "new", name).status == 2
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [kept]
    assert kept.read_text() == "mine"
