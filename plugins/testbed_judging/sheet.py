"""Judging in a spreadsheet. A row is known by its key alone, as a spreadsheet rewrites ids that look like numbers."""

import codecs
import hashlib
import json
from pathlib import Path

import numpy as np

import testbed
from testbed import formats
from testbed_judging.desk import Desk
from testbed_judging.pool import Pair
from testbed_judging.texts import Texts

_CELL = 16_000  # Excel takes 32,767 units of UTF-16


def key_of(pair: Pair) -> str:
    return "k" + hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:15]


def write_sheet(desk: Desk, size: int, path: Path, texts: Texts | None) -> int:
    """Write the next pairs by topic, in an order that tells nothing. Return how many there are."""
    if path.suffix.lower() != ".csv":
        raise testbed.Error(f"a sheet is written as CSV, so name it {path.with_suffix('.csv')}")
    if path.exists():
        raise testbed.Error(f"{path} exists and may hold grades, so it will not be overwritten")
    pairs = sorted(desk.offer(size), key=lambda pair: (pair[0], key_of(pair)))
    rows = [[key_of(pair), *pair, None, None] for pair in pairs]
    for row, (topic, doc) in zip(rows, pairs, strict=True):
        row += (
            [_cut("\n".join([texts.query(topic), *texts.guidance(topic)])), _cut(texts.document(doc))] if texts else []
        )
    with formats.atomic_write(path) as stream:
        stream.write(codecs.BOM_UTF8)  # by which Excel knows the encoding
        formats.write_csv(["key", "topic", "doc", "grade", "note", *["query", "text"] * bool(texts)], rows, stream)
    return len(rows)


def read_sheet(desk: Desk, path: Path, assessor: str, encoding: str) -> tuple[int, int]:
    """Record all of a sheet or, if a row is wrong, none. Return how many rows are new, and how many blank."""
    table = formats.read_table(path, need=["key", "grade"], encoding=encoding)
    known = [(name, doc) for name, topic in desk.pool.topics.items() for doc in topic.docs]
    pairs = {key_of(pair): pair for pair in known}
    skips = np.array([cell.lower() == "skip" for cell in table.text("grade").to_pylist()])
    grades = np.full(len(table), np.nan)
    grades[~skips] = table.where(~skips).numbers("grade")
    notes = table.text("note").to_pylist() if "note" in table else [""] * len(table)
    said = {(line.topic, line.doc): (line.grade, line.note) for line in desk.said_by(assessor)}
    verdicts, filled, top = [], skips | ~np.isnan(grades), desk.pool.top_grade
    for row, key in enumerate(table.keys("key").to_pylist()):
        if not filled[row]:
            continue
        if (pair := pairs.get(key.lower())) is None:
            raise table.error(row, f"the key {key!r} is of no pair in this pool; give the runs that made the sheet")
        if not skips[row] and grades[row] not in range(top + 1):
            raise table.error(row, f"a grade is 0 to {top} or `skip`, not {grades[row]:g}; --top-grade allows more")
        verdict = (None if skips[row] else int(grades[row]), notes[row])
        verdicts += [(pair, *verdict)] * (said.get(pair) != verdict)
    desk.say(assessor, verdicts)
    return len(verdicts), int((~filled).sum())


def _cut(text: str) -> str:
    return text if len(text) <= _CELL else f"{text[:_CELL]} [cut short]"
