"""Writing CSV that is safe to open in a spreadsheet or to show on a terminal."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from testbed.core.text import printable

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?|[+-]")


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]], stream: IO[Any]) -> None:
    """Write a table to a text or binary stream. None and NaN are blank.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, and terminal controls are spelled out.
    """
    text = stream if isinstance(stream, io.TextIOBase) else codecs.getwriter("utf-8")(stream)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([_inert(cell) for cell in row] for row in itertools.chain([columns], rows))


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return None if cell != cell else cell
    if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        cell = "'" + cell
    return cell if cell.isprintable() else printable(cell.replace("\r\n", "\n").replace("\r", "\n"), "\t\n")
