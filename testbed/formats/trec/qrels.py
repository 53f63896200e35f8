"""Relevance judgments."""

from typing import Any

import numpy as np

from testbed.data.qrels import Qrels, SubtopicGrades
from testbed.formats.cells.columns import shown, text_of
from testbed.formats.tables.table import Table
from testbed.formats.trec.triples import Form, read_triples

_QRELS = Form(
    value="grade",
    other_names=("relevance", "label", "rel", "judgment", "judgement", "score"),
    fields="a judgment (topic, iteration, document, grade)",
    places={4: (2, 3), 3: (1, 2)},
    may_run_on=False,
    has_subtopics=True,
)
MAX_GRADE = 1_000_000  # trec_eval's memory grows with the highest grade


def read_qrels(source: Any, encoding: str = "utf-8") -> Qrels:
    """Read judgments from TREC or BEIR files, any table, a frame, named tuples, or topic to document to grade.

    A document may be judged twice for a topic only with the same grade, or for another subtopic.
    """
    if isinstance(source, Qrels):
        return source
    table = read_triples(source, _QRELS, encoding)
    grades = table.numbers("grade")
    if (unfit := (grades != np.round(grades)) | (np.abs(grades) > MAX_GRADE)).any():
        row = int(unfit.argmax())
        raise table.error(row, f"a grade must be a whole number up to {MAX_GRADE:,}, not {text_of(grades[row])}")
    topics, docs = table.column("topic").to_pylist(), table.column("doc").to_pylist()
    subtopics = table.text("subtopic") if "subtopic" in table.columns else None
    if subtopics is None or len(subtopics.unique()) == 1:
        return Qrels(_grouped(table, topics, docs, grades))
    by_topic: dict[str, dict[str, dict[str, int]]] = {}
    groups = list(zip(topics, subtopics.to_pylist(), strict=True))
    for (topic, subtopic), judged in _grouped(table, groups, docs, grades).items():
        by_topic.setdefault(topic, {})[subtopic] = judged
    return Qrels({topic: SubtopicGrades(judged) for topic, judged in by_topic.items()})


def _grouped(table: Table, groups: list[Any], docs: list[str], grades: np.ndarray) -> dict[Any, dict[str, int]]:
    judged: dict[Any, dict[str, int]] = {}
    for row, (group, doc, grade) in enumerate(zip(groups, docs, grades.astype(int).tolist(), strict=True)):
        if group not in judged:
            judged[group] = {}
        if judged[group].setdefault(doc, grade) != grade:
            first, topic = list(zip(groups, docs, strict=True)).index((group, doc)), table.column("topic")[row].as_py()
            raise table.repeated(first, row, f"document {shown(doc)} of topic {shown(topic)}, with another grade,")
    return judged
