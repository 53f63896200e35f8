"""An environment for each peer, built on first use. This needs micromamba, for Python 3.12 and Java 21."""

import subprocess
import sys
from pathlib import Path

import platformdirs

PACKAGES = {
    "lucene": ["--no-deps", "pyserini==2.6.0", "pyjnius==1.9.0"],
    "pisa": ["pyterrier-pisa==0.4.9", "ir-measures"],
    "bm25s": ["bm25s==0.3.18", "numba", "scipy", "PyStemmer"],
    "ranx": ["ranx"],
}
_HOME = platformdirs.user_cache_path("ir-testbed-benchmarks")


def python_for(engine: str) -> Path:
    """Return the interpreter that can import an engine."""
    if engine == "testbed":
        return Path(sys.executable)
    base, home = _HOME / "base", _HOME / engine
    if not (base / "bin" / "python").exists():
        _run(
            "micromamba",
            "create",
            "-qy",
            "-p",
            base,
            "--override-channels",
            "-c",
            "conda-forge",
            "python=3.12",
            "openjdk=21",
        )
    if not (home / "ready").exists():
        _run(base / "bin" / "python", "-m", "venv", "--clear", home)
        _run(home / "bin" / "python", "-m", "pip", "install", "-q", *PACKAGES[engine])
        (home / "ready").touch()
    return home / "bin" / "python"


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
