"""A folder with the toy task, its data and an experiment, in which the real program runs."""

import shutil
from pathlib import Path

import numpy as np
import pytest

HEAD = 'task = "toy"\nplugins = ["toy_task.py"]\n{top}\n[data]\nx = "x.txt"\ny = "y.txt"\n'
TWO = '[systems.a]\n[systems.b]\nguesser = { name = "line", slope = 2 }\n'


class Toy:
    """24 units, of which the first 20 have a truth of about twice their x."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli
        random = np.random.default_rng(0)
        self.x = {f"u{n:02}": float(value) for n, value in enumerate(random.uniform(1, 2, 24))}
        self.y = {unit: 2 * x + float(random.normal(0, 0.5)) for unit, x in list(self.x.items())[:20]}
        shutil.copy(Path(__file__).with_name("toy_task.py"), folder)
        self.put("x.txt", self.x)
        self.put("y.txt", self.y)

    def put(self, name, values):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text("".join(f"{unit} {value}\n" for unit, value in values.items()))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def file(self, systems=TWO, top=""):
        (self.folder / "e.toml").write_text(HEAD.format(top=top) + systems)
        return "e.toml"

    def attempt(self, systems=TWO, *options, top=""):
        (self.folder / "trace").write_text("")
        return self.cli("run", self.file(systems, top), "--json", *options)

    def run(self, systems=TWO, *options, top=""):
        return self.attempt(systems, *options, top=top).json

    def __call__(self, *arguments):
        return self.cli(*arguments, "--plugin", "toy_task.py")

    def calls(self, word):
        """Return how often the last `run` called one of the task's steps."""
        return [line.split()[0] for line in (self.folder / "trace").read_text().splitlines()].count(word)

    def output(self, id):
        lines = self("export", id).out.splitlines()
        assert lines[0] == "unit,guess"
        return {line.split(",")[0]: float(line.split(",")[1]) for line in lines[1:]}

    def stored(self, pattern):
        return sorted((self.folder / "runs").glob(pattern))


@pytest.fixture
def toy(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("TOY_TRACE", str(tmp_path / "trace"))
    return Toy(tmp_path, cli)
