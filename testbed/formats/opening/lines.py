"""Text in chunks of whole records, so that each chunk can be parsed alone, on any thread, and still name its lines.

A reader says where the last whole record of some bytes ends, and the rest waits for the next piece. That rest never
grows past `limits.RECORD`, so memory stays bounded even where a quote or a tag is never closed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from testbed.core.errors import InputError
from testbed.data.arrays import from_bytes
from testbed.formats.opening import limits
from testbed.formats.opening.files import Input, decode

_ERROR_CELL = re.compile(rb"#(?<![^\n]#)(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")


@dataclass(frozen=True)
class Chunk:
    """Whole lines of a file, each with its line feed. `first` is the number of the first."""

    data: bytes
    path: Path
    first: int

    def text(self) -> str:
        """Return the lines as one text."""
        return decode(self.data, self.path, self.first)

    def lines(self) -> pa.LargeStringArray:
        """Return the lines, with their line feeds, without a copy. This checks that they are UTF-8."""
        data = np.frombuffer(self.data, np.uint8)
        lines = from_bytes(data, np.append(0, np.flatnonzero(data == 10) + 1))
        try:
            lines.validate(full=True)
        except pa.ArrowInvalid:
            self.text()
            raise
        return lines

    def check_comments(self) -> None:
        """Refuse a line that starts with a spreadsheet's error, such as #N/A, which would pass for a comment."""
        if b"#" in self.data and (found := _ERROR_CELL.search(self.data)):
            line = self.first + self.data.count(b"\n", 0, found.start())
            raise InputError(f"the id is a spreadsheet's error, {found[0].decode()}", self.path, line)


def after_last_line(data: bytes) -> int:
    """Return where the last whole line ends."""
    return data.rfind(b"\n") + 1


def chunks(
    file: Input, end_of: Callable[[bytes], int] = after_last_line, record: str = "a line", skip: int = 0
) -> Iterator[Chunk]:
    """Yield a file from line `skip + 1`, in chunks that end where `end_of` says that the last whole record does."""
    file.require_text()
    rest, line = b"", 1 + skip
    for piece in file.pieces:
        if skip:
            piece, skip = b"".join(piece.split(b"\n", skip)[skip:]), 0
        data = rest + piece
        end = end_of(data)
        if len(data) - end > limits.RECORD:
            raise InputError(f"{record} may hold at most {limits.in_words(limits.RECORD)}", file.path, line)
        data, rest = data[:end], data[end:]
        if data and not data.isspace():
            yield Chunk(data, file.path, line)
        line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))
    if (rest := rest.rstrip(b"\x1a")).strip():  # the end-of-file mark of DOS
        yield Chunk(rest if rest.endswith(b"\n") else rest + b"\n", file.path, line)
