"""A tiny retrieval project with local plugins, a cache of its own, and the two oracles."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import testbed

KITS = Path(testbed.__file__).parent / "testing" / "kits"
DATA = '[data]\ndocs = "docs.jsonl"\ntopics = "topics.jsonl"\nqrels = "qrels.txt"\n'
PLUGIN = """import functools, os
from pathlib import Path
import testbed
HERE = Path(__file__).parent
{top}
class Mine(testbed.{base}):
    {members}
    def {method}:
        {before}
        return {value}

@testbed.hookimpl
def testbed_{kind}s():
    return {{"{name}": Mine}}
"""


class Lab:
    def __init__(self, folder, cli, write):
        self.folder, self.cli, self.write, self.count = folder, cli, write, itertools.count()
        for name in ("docs.jsonl", "topics.jsonl", "qrels.txt"):
            shutil.copy(KITS / name, folder)

    def plugin(self, name, kind, base, method, value, top="", members="", before=""):
        self.write(f"{name}.py", PLUGIN.format(**locals()))

    def tokenizer(self, stop="()", name="mine", **parts):
        """Write a tokenizer that drops the words of the expression `stop`."""
        value = f"[word for word in text.lower().split() if word not in {stop}]"
        self.plugin(name, "tokenizer", "Tokenizer", "tokenize(self, text)", value, **parts)

    def ranker(self, power="1", name="mine", **parts):
        value = f"stats.query_weight * stats.tf * stats.length ** float({power})"
        self.plugin(name, "ranker", "TermRanker", "weight(self, stats)", value, **parts)

    def experiment(self, systems, plugins=("mine.py",), measures=("AP",)):
        head = f"plugins = {json.dumps(plugins)}\nmeasures = {json.dumps(measures)}\n"
        self.write("e.toml", f"{head}{DATA}[systems.s]\n{systems}\n")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def run(self, *options):
        return self.cli("run", "e.toml", "--json", *options).json

    def run_apart(self, *options):
        """Run in a process of its own."""
        command = [sys.executable, "-m", "testbed", "run", "e.toml", "--json", *options]
        return json.loads(subprocess.check_output(command))

    def scores(self, result):
        return {name: system["scores"] for name, system in result["systems"].items()}

    def truth(self, run=None):
        """Return the scores with an empty cache and store."""
        empty = self.folder.with_name(f"{self.folder.name}-empty{next(self.count)}")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TESTBED_CACHE", str(empty))
            return self.scores((run or self.run)("--runs", str(empty / "runs")))

    def builds(self):
        return set(Path(os.environ["TESTBED_CACHE"]).glob("*/artifacts/*/*/"))

    def computed(self, result):
        return [name for name, system in result["systems"].items() if not system["cached"]]

    def notices(self, change, run=None):
        """Assert that the result is served until a change that moves it, and is then right."""
        run = run or self.run
        before = self.scores(run())
        assert self.computed(run()) == []
        change()
        assert self.scores(run()) == self.truth(run) != before

    def ignores(self, change, run=None):
        """Assert that a change repeats no search, and that even a new search builds no index."""
        run = run or self.run
        run()
        builds = self.builds()
        change()
        assert self.computed(run()) == []
        assert self.computed(run("--set", "depth=7")) and self.builds() == builds != set()


@pytest.fixture
def lab(tmp_path, cli, write, monkeypatch):
    monkeypatch.setenv("TESTBED_CACHE", str(tmp_path.with_name(f"{tmp_path.name}-cache")))
    return Lab(tmp_path, cli, write)
