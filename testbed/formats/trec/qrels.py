"""Relevance judgments."""

import logging
from typing import Any

import numpy as np

from testbed.data.arrays import to_numpy
from testbed.data.qrels import Qrels, SubtopicGrades
from testbed.formats.cells.columns import shown, text_of
from testbed.formats.tables.table import Table
from testbed.formats.trec.triples import Form, Shape, read_triples

_PAIR = r"^\s*\S+\s+Q?[0.]*[^\s0.Q]\S*\s+"  # a topic, and then no 0 or Q0
_PRELS = _PAIR + r"-?\d+\s+\d\s+(?:[01]|0?[.,]\d+|1\.0*|[\d.]+[eE]-\d+)\s*$"
_QRELS = Form(
    value="grade",
    other_names=("relevance", "label", "rel", "judgment", "judgement", "score"),
    shapes=(
        Shape("SMART's judgment (topic, document, 0, 0)", 4, 1, None, _PAIR + r"0[0.]*\s+0[0.]*\s*$"),
        Shape("a line of prels (topic, document, grade, method, probability)", 5, 1, 2, _PRELS),
        Shape("NTCIR's judgment (topic, document, level)", 3, 1, 2, r"^\s*\S+\s+\S+\s+L\d+\s*$"),
        Shape("a judgment (topic, document, grade)", 3, 1, 2, mark="code"),
        Shape("a judgment (topic, iteration, document, grade)", 4, 2, 3),
    ),
    has_subtopics=True,
)
MAX_GRADE = 1_000_000  # trec_eval's memory grows with the highest grade


def read_qrels(source: Any, encoding: str = "utf-8") -> Qrels:
    """Read judgments from TREC, BEIR or SMART files, any table, a frame, named tuples, or topic to document to grade.

    A document may be judged twice for a topic only with the same grade, or for another subtopic.
    """
    if isinstance(source, Qrels):
        return source
    table = read_triples(source, _QRELS, encoding)
    grades = _grades(table)
    if (unfit := (grades != np.round(grades)) | (np.abs(grades) > MAX_GRADE)).any():
        row = int(unfit.argmax())
        raise table.error(row, f"a grade must be a whole number up to {MAX_GRADE:,}, not {text_of(grades[row])}")
    topics, docs = table.column("topic").to_pylist(), table.column("doc").to_pylist()
    subtopics = table.text("subtopic") if "subtopic" in table.columns else None
    if subtopics is None or len(subtopics.unique()) == 1:
        return Qrels(_grouped(table, topics, docs, grades))
    if len(topics) >= 10 and all(topic == str(row) for row, topic in enumerate(topics)):
        raise table.error(0, "the first column counts the rows, as a frame's index does; save the file without it")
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


def _grades(table: Table) -> np.ndarray:
    """Return the grades. Cranfield's run from 1, the best, to 4, and are known by one -1 in each topic."""
    grades = table.numbers("grade")
    if "code" in table and np.isin(grades, (-1, 1, 2, 3, 4)).all() and grades.max() == 4:
        topics = to_numpy(table.column("topic").dictionary_encode().indices)
        if topics.max() >= 2 and (np.bincount(topics, grades == -1) == 1).all():
            logging.getLogger("testbed").info("%s: Cranfield's codes 1 to 4 are read as grades 4 to 1", table.paths[0])
            return np.where(grades > 0, 5 - grades, grades)
    return grades
