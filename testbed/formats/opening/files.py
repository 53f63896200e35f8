"""Reading a file as text, or as TOML. This module imports nothing heavy."""

import codecs
import itertools
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from testbed.core.errors import InputError
from testbed.formats.opening import limits
from testbed.formats.opening.compression import decompressed

PARQUET = b"PAR1\x15"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Input:
    """A file that is read once, from start to end, so a pipe will do.

    It comes in pieces, decompressed. Text comes as UTF-8 with no mark and with line feeds. `head` is the first piece.
    """

    def __init__(self, path: str | os.PathLike[str], encoding: str = "utf-8", piece_size: int | None = None) -> None:
        self.path = Path(path)
        pieces = decompressed(self.path, piece_size)
        self.head = next(pieces, b"")
        self.is_text = not self.head.startswith((PARQUET, *WORKBOOKS))
        if self.is_text:
            pieces = _with_line_feeds(_as_utf8(itertools.chain([self.head], pieces), encoding, self.path))
            self.head = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
            if self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in self.head[:2]:
                raise _wrong_encoding(encoding, self.path, 1, "utf-16")
        self.pieces = itertools.chain([self.head], pieces)

    def read(self, limit: int = limits.WHOLE_FILE) -> bytes:
        """Return all the bytes."""
        pieces, size = [], 0
        for piece in self.pieces:
            if (size := size + len(piece)) > limit:
                raise InputError(f"a file of this kind may hold at most {limits.in_words(limit)}", self.path)
            pieces.append(piece)
        return b"".join(pieces)

    def text(self, limit: int = limits.WHOLE_FILE) -> str:
        """Return all the text."""
        self.require_text()
        return decode(self.read(limit), self.path)

    def require_text(self) -> None:
        """Refuse a workbook or a Parquet file."""
        if not self.is_text:
            raise InputError("expected text, but this is a workbook or a Parquet file", self.path)


def decode(data: bytes, path: Path | None, first_line: int = 1) -> str:
    """Return UTF-8 bytes as text, or name the line that is not UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise _wrong_encoding("UTF-8", path, first_line + data.count(b"\n", 0, error.start)) from None


def _wrong_encoding(encoding: str, path: Path | None, line: int | None, example: str = "cp1252") -> InputError:
    fix = f"name its encoding with the `encoding` option (such as {example}), or save it as UTF-8"
    return InputError(f"this is not {encoding.upper()} text; {fix}", path, line)


def _as_utf8(pieces: Iterator[bytes], encoding: str, path: Path) -> Iterator[bytes]:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding!r}; usual ones are utf-8, utf-16, cp1252 and latin-1") from None
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        yield from pieces
        return
    try:
        yield from map(str.encode, codecs.iterdecode(pieces, encoding))
    except UnicodeError:
        raise _wrong_encoding(encoding, path, None) from None


def _with_line_feeds(pieces: Iterator[bytes]) -> Iterator[bytes]:
    split_pair = False
    for piece in pieces:
        whole = piece.removeprefix(b"\n") if split_pair else piece
        split_pair = piece.endswith(b"\r")
        yield whole.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in whole else whole


def read_text(path: str | os.PathLike[str], encoding: str = "utf-8") -> str:
    """Return the text of a file, which may be compressed, with line feeds and no byte order mark."""
    return Input(path, encoding).text()


def read_toml(path: str | os.PathLike[str], encoding: str = "utf-8") -> dict[str, Any]:
    """Return the contents of a TOML file. An error names the line and, where it can, the fix."""
    text = Input(path, encoding).text(limits.TOML_FILE)
    if re.search(rf"""(?m)(?:^|[{{,])[ \t\[]*+(?:(?:[\w -]++|"[^"\n]*+"|'[^'\n]*+')++\.){{{limits.NESTING}}}""", text):
        raise too_deep(path)  # tomllib's time and memory grow with the square of a dotted key's length
    try:
        contents = tomllib.loads(text)
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        place = re.fullmatch(r"(?s)(.*) \(at line (\d+), (column \d+)\)", str(error))
        cause, line = (f"{place[1]} ({place[3]})", int(place[2])) if place else (str(error), None)
        raise InputError(f"not valid TOML: {cause}{_toml_hint(text, line)}", path, line) from None
    if is_too_deep(contents):
        raise too_deep(path)
    return contents


def _toml_hint(text: str, line: int | None) -> str:
    written = text.split("\n")[line - 1] if line else ""
    if re.search("[“”‘’]", written):
        return '; write straight quotes (")'
    if "\\" in written:
        return "; write a path with / or in single quotes"
    return "; the line holds a non-breaking space" if "\xa0" in written else ""


def too_deep(path: str | os.PathLike[str], line: int | None = None) -> InputError:
    """Return the error for values that are nested past the limit."""
    return InputError(f"values may be nested at most {limits.NESTING} deep", path, line)


def is_too_deep(value: Any) -> bool:
    """Say whether lists and dictionaries are nested past the limit."""
    return sum(1 for _ in levels_of(value)) > limits.NESTING


def levels_of(value: Any) -> Iterator[list[Any]]:
    """Yield the lists and dictionaries in a value, those of one depth at a time."""
    level = [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        yield level
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]
