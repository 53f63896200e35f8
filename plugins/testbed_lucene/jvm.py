"""Start Java with Pyserini's library, or say what is missing.

Only `pyserini.pyclass` is imported: Pyserini's other modules load PyTorch and use the network.
"""

import functools
import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import testbed

_JAVA = 21
# Ctrl-C stays Python's, and the machine itself writes nothing to standard output.
# Java would also cut the stack of Python's thread to 1 MB, where deep recursion crashes before Python stops it.
_OPTIONS = ("-Xrs", "-Xss8m", "-XX:+DisableAttachMechanism", "-XX:+DisplayVMOutputToStderr", "-Xlog:disable")
lock = threading.RLock()
"""Held around all use of Java. Pyjnius binds a method to one object at a time, so threads would swap their objects."""


@functools.cache
def java(name: str) -> Any:
    """Return a Java class."""
    with lock, testbed.unobserved():  # where Java lies changes no result
        load = _start()
        # A class makes its logger as it is loaded, and Log4j's usual kind would look this host up in the DNS.
        logs = load("org.apache.logging.log4j.LogManager")
        usual = logs.getFactory()
        logs.setFactory(load("org.apache.logging.log4j.simple.SimpleLoggerContextFactory").INSTANCE)
        try:
            return load(name)
        finally:
            logs.setFactory(usual)


def lucene(name: str) -> Any:
    """Return a class of Lucene, such as `search.TermQuery`."""
    return java(f"org.apache.lucene.{name}")


def failure() -> Any:
    """Return the Python class of Java's exceptions."""
    java("java.lang.Object")  # Pyserini must start Java before jnius is imported
    from jnius import JavaException

    return JavaException


def plain(value: Any) -> Any:
    """Return a Java object as JSON values. One crossing from Java is far faster than one for each element."""
    return json.loads(_mapper().writeValueAsString(value))


def versions() -> dict[str, str]:
    """Return the versions of Lucene and Pyserini. The first is noted in the cache, so a stored run starts no Java."""
    _require_extra()
    pyserini = importlib.metadata.version("pyserini")
    if "ANSERINI_CLASSPATH" in os.environ:  # Pyserini then loads another library than its own
        return {"lucene": _lucene_version(), "pyserini": pyserini}
    kept = _note_version(pyserini)
    return {"lucene": (kept.folder / "version").read_text("ascii"), "pyserini": pyserini}


@testbed.artifact
def _note_version(folder: Path, pyserini: str) -> None:
    (folder / "version").write_text(_lucene_version(), "ascii")


def java_home() -> Path:
    """Return the first Java that is new enough: that of JAVA_HOME, of this conda environment, or on the PATH."""
    given, program = os.environ.get("JAVA_HOME"), shutil.which("java")
    homes = [Path(given)] if given else []
    homes += [Path(sys.base_prefix, "lib", "jvm"), *([Path(program).resolve().parents[1]] if program else [])]
    found = {home: version for home in homes if (version := _version_of(home))}
    for home, version in found.items():
        if version >= _JAVA:
            return home
    have = " and ".join(f"{home} has Java {version}" for home, version in found.items()) or "none was found"
    raise testbed.Error(
        f"Lucene needs Java {_JAVA} or later, but {have}. Install it, for example with `micromamba create -p DIR -c "
        f"conda-forge openjdk={_JAVA}`, and set JAVA_HOME (there, to DIR/lib/jvm)."
    )


def _version_of(home: Path) -> int | None:
    release = home / "release"
    found = re.search(rb'JAVA_VERSION="(?:1\.)?(\d+)', release.read_bytes()) if release.is_file() else None
    return int(found[1]) if found else None


def _require_extra() -> None:
    if not (importlib.util.find_spec("pyserini") and importlib.util.find_spec("jnius")):
        raise testbed.Error(
            f"Lucene needs the extra `lucene`, Python 3.12 or later and Java {_JAVA}. In the project's folder, use "
            "`uv run --python 3.12 --extra lucene testbed ...`. With pip, `pip install --no-deps pyserini pyjnius` "
            "leaves out 3 GB that is not used."
        )


@functools.cache
def _start() -> Callable[[str], Any]:
    _require_extra()
    import jnius_config

    if not jnius_config.vm_running:
        os.environ["JAVA_HOME"] = str(java_home())
        jnius_config.add_options(*_OPTIONS)
    from pyserini.pyclass import autoclass

    system = autoclass("java.lang.System")
    system.setOut(system.err)  # Anserini logs to standard output
    return autoclass


@functools.cache
def _mapper() -> Any:
    return java("com.fasterxml.jackson.databind.ObjectMapper")()


def _lucene_version() -> str:
    with lock:
        return lucene("util.Version").LATEST.toString()
