"""Relevance judgments."""

from typing import Any

import numpy as np

from testbed.data.qrels import Qrels
from testbed.formats.cells.columns import shown, text_of
from testbed.formats.trec.triples import Form, read_triples

_QRELS = Form(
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
    table = read_triples(source, _QRELS, encoding)
    grades = table.numbers("grade")
    if (unfit := (grades != np.round(grades)) | (np.abs(grades) > MAX_GRADE)).any():
        row = int(unfit.argmax())
        raise table.error(row, f"a grade must be a whole number up to {MAX_GRADE:,}, not {text_of(grades[row])}")
    judged: dict[str, dict[str, int]] = {}
    topics, docs = table.column("topic").to_pylist(), table.column("doc").to_pylist()
    for row, (topic, doc, grade) in enumerate(zip(topics, docs, grades.astype(int).tolist(), strict=True)):
        if topic not in judged:
            judged[topic] = {}
        if judged[topic].setdefault(doc, grade) != grade:
            first = list(zip(topics, docs, strict=True)).index((topic, doc))
            raise table.repeated(first, row, f"document {shown(doc)} of topic {shown(topic)}, with another grade,")
    return Qrels(judged)
