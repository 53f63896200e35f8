"""The file of `judge` and `pool`: JSON Lines that only grow, whose order does not matter, so that copies merge."""

import codecs
import logging
import re
import statistics
from pathlib import Path
from typing import Literal

import msgspec

from testbed.core.errors import InputError

_OPENING = re.compile(rb'(?:<{7}[^\n]*\n)?\{"judging": ?"')
_CONFLICT = re.compile(rb"[<=>|]{7}")


class JournalLine(msgspec.Struct, frozen=True, omit_defaults=True):
    """What was done with a pair. `chance` is that of its draw into the check sample of `pool`, if it was drawn."""

    judging: Literal["grade", "skip", "undo", "draw"]
    topic: str
    doc: str
    time: str
    assessor: str = ""
    grade: int | None = None
    chance: float | None = None
    pool: str = ""
    note: str = ""


class Journal:
    """A file of judgments: its `lines` in order of time and, by pair and assessor, those that are `standing`.

    A file that does not exist has none. Git's conflict marks are passed over, and so is a line that a crash cut short.
    """

    def __init__(self, path: Path) -> None:
        self.lines: list[JournalLine] = []
        self.standing: dict[tuple[str, str], dict[str, JournalLine]] = {}
        data, lines = path.read_bytes().removeprefix(codecs.BOM_UTF8) if path.exists() else b"", set()
        if data and not _OPENING.match(data):
            raise InputError("this is no file of `judge` or `pool`; other judgments go under --qrels", path)
        for number, text in enumerate(map(bytes.strip, data.split(b"\n")), 1):
            try:
                lines |= {msgspec.json.decode(text, type=JournalLine)} if text and not _CONFLICT.match(text) else set()
            except (msgspec.DecodeError, UnicodeError) as error:
                if text.endswith(b"}") or not text.startswith(b"{"):
                    raise InputError(f"this is no line of judging: {error}", path, number) from None
                logging.getLogger("testbed").warning("%s, line %d was cut short, and is left out", path, number)
        for line in sorted(lines, key=lambda line: (line.time, msgspec.json.encode(line))):
            self.take(line)

    def take(self, line: JournalLine) -> None:
        """Take a later line into account. It replaces what its assessor said of its pair before."""
        self.lines.append(line)
        said = self.standing.setdefault((line.topic, line.doc), {})
        if line.judging == "undo":
            said.pop(line.assessor, None)
        elif line.judging != "draw":
            said[line.assessor] = line

    def grade(self, topic: str, doc: str) -> int | None:
        """Return the median of the assessors' grades: of two in the middle, the lower."""
        grades = [line.grade for line in self.standing.get((topic, doc), {}).values() if line.grade is not None]
        return statistics.median_low(grades) if grades else None

    def grades(self) -> dict[str, dict[str, int]]:
        """Return topic to document to grade."""
        judged: dict[str, dict[str, int]] = {}
        for topic, doc in self.standing:
            if (grade := self.grade(topic, doc)) is not None:
                judged.setdefault(topic, {})[doc] = grade
        return judged
