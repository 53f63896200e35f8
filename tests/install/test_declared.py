"""What the source imports is declared, and what is declared has a tested version."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

OPTIONAL = {"jnius": "pyjnius", "jnius_config": "pyjnius"}  # their names, for when they are not installed


@pytest.fixture(scope="module")
def settings(root):
    return tomllib.loads((root / "pyproject.toml").read_text("utf-8"))


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-") for requirement in requirements}


def declared(settings):
    extras = settings["project"]["optional-dependencies"].values()
    return names(settings["project"]["dependencies"]).union(*map(names, extras))


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_imported_library_is_declared(root, settings):
    modules = {name for top in ("testbed", "plugins") for file in (root / top).rglob("*.py") for name in imported(file)}
    libraries = {name for name in modules - sys.stdlib_module_names if not name.startswith("testbed")}
    owners, allowed = packages_distributions(), declared(settings) | {"pandas"}  # only for those who ask for a frame
    assert "numpy" in libraries
    assert {name for name in libraries if not names(owners.get(name, [OPTIONAL.get(name, name)])) & allowed} == set()


def test_every_declared_library_is_pinned(settings):
    wanted = declared(settings) | names(settings["dependency-groups"]["dev"])
    assert wanted - names(settings["tool"]["uv"]["constraint-dependencies"]) == {"pydantic-core"}  # pydantic pins it


def test_every_dependency_has_a_lower_bound(settings):
    project = settings["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    assert [each for group in groups for each in group if ">=" not in each.partition(";")[0]] == []
