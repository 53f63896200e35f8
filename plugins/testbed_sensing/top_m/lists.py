"""Lists of users, as `sense watch` takes them."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import testbed
from testbed import formats


def read_names(path: Path, *, rename: Mapping[str, str], encoding: str) -> pa.Array:
    """Read a list of one name a line, or a table's column `author`, less the rows whose `posted` is false."""
    if not path.suffix or ".txt" in path.name.lower():
        lines = unicodedata.normalize("NFC", formats.read_text(path, encoding)).split("\n")
        names = [name for line in lines if (name := line.strip())]
        return formats.strings(names[1:] if names and names[0].lower() == "author" else names)
    table = formats.read_posts(path, need=("author",), rename=rename, encoding=encoding, empty=True)
    if not len(table):
        return formats.strings([])
    return (table.where(table.flags("posted")) if "posted" in table else table).keys("author", unique=False)


def check_printable(names: pa.Array, path: Path) -> None:
    """Refuse names that could not be printed one a line and read back."""
    if len(wrong := names.filter(pc.match_substring_regex(names, r"[\p{Cc}\p{Zl}\p{Zp}]"))):
        raise testbed.InputError(f"the name {wrong[0].as_py()!r} has a control character", path)
