"""Write a report or a page. The file's suffix chooses the format."""

import base64
import importlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from testbed.analysis.result import Result
from testbed.core.errors import Error
from testbed.core.exhibits import Exhibit
from testbed.core.writing import atomic_write
from testbed.report.drawing import Drawing
from testbed.report.layout import Layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WRITERS = {".html": "web", ".md": "markdown", ".tex": "latex", ".csv": "spreadsheet"}


def write_report(
    results: Result | Sequence[Result], path: str | os.PathLike[str], layout: Layout | None = None
) -> Path:
    """Write `.html`, `.md`, `.tex` or `.csv`. Several experiments make one table, with a group of columns each."""
    results = [results] if isinstance(results, Result) else list(results)
    if not results:
        raise Error("a report needs at least one result")
    layout = layout or Layout()
    return _write(path, _writer(path, list(_WRITERS)).report(layout.apply(results), layout))


def write_page(
    path: str | os.PathLike[str],
    title: str,
    exhibits: Sequence[Exhibit] = (),
    figures: Mapping[str, "Drawing | Figure"] | None = None,
    lead: str = "",
) -> Path:
    """Write a self-contained `.html` or `.md` page: the lead, the figures by title, the exhibits."""
    writer = _writer(path, [".html", ".md"])
    images = {name: _data_address(drawn) for name, drawn in (figures or {}).items()}
    return _write(path, writer.page(title, lead, exhibits, images))


def _data_address(drawn: "Drawing | Figure") -> str:
    svg = drawn.svg() if isinstance(drawn, Drawing) else importlib.import_module("testbed.report.figures").svg(drawn)
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _writer(path: str | os.PathLike[str], suffixes: list[str]) -> ModuleType:
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise Error(f"{os.fspath(path)}: the name must end in one of {', '.join(suffixes)}, which chooses the format")
    return importlib.import_module(f"testbed.report.{_WRITERS[suffix]}")


def _write(path: str | os.PathLike[str], text: str) -> Path:
    with atomic_write(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))
    return Path(path)
