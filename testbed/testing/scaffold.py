"""Write a new plugin package from a kit."""

import inspect
import keyword
import re
from pathlib import Path

from testbed.core import registry
from testbed.core.errors import Error
from testbed.core.writing import atomic_write
from testbed.formats.opening.files import read_text, read_toml
from testbed.testing.trial import PLACEHOLDER, experiment_of

_PROJECT = """\
[project]
name = "testbed-{name}"
version = "0.1.0"
description = "The {label} {name}, for ir-testbed"
requires-python = ">=3.11"
# It needs ir-testbed in the same environment. That is not on a package index, so it is not listed as a dependency.

[project.entry-points.testbed]
{name} = "{package}"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[tool.hatch.build.targets.wheel]
packages = ["{package}"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""
_HOOK = '''\
"""Offers the {label} {name}. Its module is imported only when the name is used."""

import testbed


@testbed.hookimpl
def testbed_{kind}s() -> dict[str, str]:
    return {{"{name}": "{package}.method:{cls}"}}
'''
_TEST = """\
from pathlib import Path

import testbed
import testbed.testing
import {package}
from {package}.method import {cls}

EXPERIMENT = Path(__file__).parents[1] / "experiment.toml"


def test_it_passes_the_checks():
    with testbed.Registry().active() as registry:
        registry.add({package}, "{package}")  # so that this also runs before it is installed
        testbed.testing.assert_passes({cls}{trial})
"""
_README = """\
# testbed-{name}

The {label} `{name}` for ir-testbed. Edit `{package}/method.py`. The experiment's data is planted.

```console
$ pip install -e .
$ pytest
$ testbed plugins check {name}
$ testbed run experiment.toml
```
"""


def write_plugin(name: str, kit: str, folder: Path) -> list[Path]:
    """Write an installable package with a working method, a test and an experiment. Return its files."""
    example = registry.current().find("kit", kit.replace("_", "-"))
    cls, label = name.title().replace("-", ""), example.kind.replace("_", " ")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 60:
        raise Error(f"{name!r:.80} is no name for a method. Use lower-case letters, digits and hyphens: my-{kit}.")
    package, source = f"testbed_{name.replace('-', '_')}", inspect.getsource(inspect.getmodule(example) or example)
    if name in registry.current().offers(example.kind) or registry.current().manager.has_plugin(package):
        raise Error(f"the name {name!r} is taken. Choose another.")
    if folder.exists() and any(folder.iterdir()):
        raise Error(f"{folder} is not empty. Choose another folder with -o.")
    if keyword.iskeyword(cls) or (cls != "Example" and re.search(rf"\b{cls}\b", source)):
        cls = f"My{cls}"
    words = {"name": name, "package": package, "cls": cls, "kind": example.kind, "label": label}
    experiment, is_task = experiment_of(example), example.kind == "task"
    test = _TEST if is_task else re.sub(r"from pathlib.*\n\n|\nEXPERIMENT.*\n", "", _TEST)
    texts = {
        "pyproject.toml": _PROJECT.format(**words),
        "README.md": _README.format(**words),
        f"{package}/__init__.py": _HOOK.format(**words),
        f"{package}/method.py": re.sub(r"\bExample\b", cls, source),
        f"tests/test_{package}.py": test.format(**words, trial=", EXPERIMENT" * is_task),
        "experiment.toml": read_text(experiment).replace(f'"{PLACEHOLDER}"', f'"{name}"'),
    }
    for pattern in read_toml(experiment).get("data", {}).values():
        texts |= {file.name: read_text(file) for file in experiment.parent.glob(pattern)}
    for file, text in texts.items():
        with atomic_write(folder / file) as stream:
            stream.write(text.encode())
    return [folder / file for file in texts]
