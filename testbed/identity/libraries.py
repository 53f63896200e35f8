"""Installed libraries, which count by their versions."""

import functools
import importlib.metadata
import re
import sys
from pathlib import Path

_ONLY_SHOW_OR_LOAD = {
    "click", "cloudpickle", "dask", "distributed", "filelock", "hypothesis", "ipython", "isal", "jinja2", "markupsafe",
    "matplotlib", "msgspec", "packaging", "platformdirs", "pluggy", "pydantic", "pydantic-core", "pytest", "rich",
    "setuptools", "tomli-w", "tqdm", "typer", "typing-extensions", "xxhash",
}  # fmt: skip


@functools.cache
def version(name: str) -> str | None:
    """Return the version of Python or of an installed distribution."""
    if name == "python":
        return "{}.{}".format(*sys.version_info)
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


@functools.cache
def behind(module: str, file: str) -> dict[str, str]:
    """Return the versions of what installed a top-level module, and of all that this requires."""
    found, waiting = dict[str, str](), _distributions(module, Path(file))
    while waiting:
        name = re.sub(r"[-_.]+", "-", waiting.pop()).lower()
        if name not in found and name not in _ONLY_SHOW_OR_LOAD and (installed := version(name)):
            found[name] = installed
            required = importlib.metadata.requires(name) or ()
            waiting += [re.split(r"[^\w.-]", line)[0] for line in required if "extra" not in line.partition(";")[2]]
    return found


def _distributions(module: str, file: Path) -> list[str]:
    """Most are named as their module is. Asking about all of them would take a second."""
    if version(module):
        return [module]
    site = next((folder for folder in file.parents if folder.name.endswith("-packages")), file)
    for record in site.glob("*.dist-info/RECORD"):
        if re.search(rb"(?m)^%s[/.]" % re.escape(module.encode()), record.read_bytes()):
            return [record.parent.name.partition("-")[0]]
    return list(importlib.metadata.packages_distributions().get(module, []))
