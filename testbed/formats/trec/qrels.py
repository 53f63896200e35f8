"""Relevance judgments."""

from __future__ import annotations

from typing import Any

import numpy as np

from testbed.data.qrels import Qrels
from testbed.formats.cells.columns import shown, text_of
from testbed.formats.tables.table import Table
from testbed.formats.trec.triples import Form, read_triples

FORM = Form(
    value="grade",
    other_names=("relevance", "label", "rel", "judgment", "judgement", "score"),
    fields="a judgment (topic, iteration, document, grade)",
    places={4: (2, 3), 3: (1, 2)},
    may_run_on=False,
)
MAX_GRADE = 1_000_000  # trec_eval's memory grows with the highest grade


def read_qrels(source: Any, encoding: str = "utf-8") -> Qrels:
    """Read judgments from TREC or BEIR files, any table, a frame, named tuples, or topic to document to grade.

    A document may be judged twice for a topic only with the same grade.
    """
    if isinstance(source, Qrels):
        return source
    table = read_triples(source, FORM, encoding)
    grades = table.numbers("grade")
    if (unfit := (grades != np.round(grades)) | (np.abs(grades) > MAX_GRADE)).any():
        row = int(unfit.argmax())
        raise table.error(row, f"a grade must be a whole number up to {MAX_GRADE:,}, not {text_of(grades[row])}")
    judged: dict[str, dict[str, int]] = {}
    rows = zip(
        table.column("topic").to_pylist(), table.column("doc").to_pylist(), grades.astype(int).tolist(), strict=True
    )
    for row, (topic, doc, grade) in enumerate(rows):
        if topic not in judged:
            judged[topic] = {}
        if judged[topic].setdefault(doc, grade) != grade:
            raise _conflict(table, row, topic, doc)
    return Qrels(judged)


def _conflict(table: Table, row: int, topic: str, doc: str) -> Exception:
    pairs = list(zip(table.column("topic").to_pylist(), table.column("doc").to_pylist(), strict=True))
    what = f"document {shown(doc)} of topic {shown(topic)}, with another grade,"
    return table.repeated(pairs.index((topic, doc)), row, what)
