"""The Python reference is current, has every public name, and says something of each."""

import importlib
import re
import runpy
from pathlib import Path

import pytest

import testbed

DOCS = Path(__file__).parents[2] / "docs"
GENERATOR = runpy.run_path(str(DOCS / "generate_api.py"))


def test_the_page_is_current():
    advice = "run: python docs/generate_api.py > docs/api.md"
    assert GENERATOR["page"]() == (DOCS / "api.md").read_text("utf-8"), advice


@pytest.mark.parametrize("module", GENERATOR["MODULES"])
def test_every_public_name_is_listed_and_imports(module):
    loaded, listed = importlib.import_module(module), {entry.name for entry in GENERATOR["entries"](module)}
    exported = {name for name in getattr(loaded, "__all__", ()) if f"{module}.{name}" not in GENERATOR["MODULES"]}
    assert listed >= exported
    assert [name for name in listed if not hasattr(loaded, name)] == []


@pytest.mark.parametrize("module", GENERATOR["MODULES"])
def test_every_public_name_has_a_docstring(module):
    entries = GENERATOR["entries"](module)
    assert entries
    assert [entry.name for entry in entries if not entry.text] == []
    assert [(e.name, m.name) for e in entries for m in e.members if m.needs_text and not m.text] == []


def test_each_attribute_of_what_a_plugin_gets_is_described():
    entries = {entry.name: entry for entry in GENERATOR["entries"]("testbed")}
    given = [entries[name] for names in GENERATOR["GETS"].values() for name in names]
    assert [(entry.name, member.name) for entry in given for member in entry.members if not member.text] == []

    index = testbed.build_index({"a": "red fox"})
    for value, entry in (index, entries["Index"]), (index.corpus, entries["Corpus"]):
        described = {member.name for member in entry.members} | set(re.findall(r"`(\w+)`", entry.text))
        assert {name for name in dir(value) if not name.startswith("_")} <= described
