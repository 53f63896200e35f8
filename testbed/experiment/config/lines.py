"""Find the line of an experiment file that an error is about. The TOML parser keeps no positions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from testbed.core.errors import Error, InputError
from testbed.formats import read_text

_HEADER = re.compile(r"\s*\[\[?([^\[\]=,]+)\]\]?\s*(#.*)?")
_KEY = re.compile(r"""\s*([\w.\-"' ]+?)\s*=""")


@contextmanager
def pointing(file: Path | None, *place: str) -> Iterator[None]:
    """Add the file and the line to an error about the table or key at `place`."""
    try:
        yield
    except Error as error:
        cause = f"system {place[1]!r}: {error}" if place[:1] == ("systems",) and len(place) > 1 else str(error)
        raise InputError(cause, file, _line(read_text(file), place, str(error)) if file else None) from error


def _line(text: str, place: Sequence[str], message: str) -> int | None:
    """Return the line under `place` whose key or value the message names first, or else the first line of `place`."""
    words = re.findall(r"[\w-]+", re.split(r"; the valid|\. Choose from|; its folder", message)[0])
    lines = list(_keyed_lines(text))
    inside = [(number, key[len(place) :], line) for number, key, line in lines if key[: len(place)] == tuple(place)]
    if not place or place[0] == "systems":
        defaults = [
            (number, key, line)
            for number, key, line in lines
            if key[0] not in ("systems", "data", "collections", "tuning")
        ]
        candidates = inside + defaults if place else defaults + inside
    else:
        candidates = inside

    def merit(candidate: tuple[int, Sequence[str], str]) -> tuple[bool, int]:
        _, key, line = candidate
        return bool(key) and key[0] in words[:3], len(set(words) & set(re.findall(r"[\w-]+", line)))

    best = max((c for c in candidates if c[1] and (c[1][0] in words or c in inside)), key=merit, default=None)
    return best[0] if best and any(merit(best)) else inside[0][0] if inside and place else None


def _keyed_lines(text: str) -> Iterator[tuple[int, tuple[str, ...], str]]:
    table: tuple[str, ...] = ()
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.fullmatch(line):
            table = _parts(header[1])
            yield number, table, ""
        elif key := _KEY.match(line[:200]):
            yield number, table + _parts(key[1]), line.partition(" #")[0]


def _parts(key: str) -> tuple[str, ...]:
    return tuple(part.strip("\"'") for part in re.findall(r""""[^"]*"|'[^']*'|[^.\s]+""", key)) or ("",)
