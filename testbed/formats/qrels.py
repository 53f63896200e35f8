"""Relevance judgments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.formats.columns import shown, text_of
from testbed.formats.tables import Table
from testbed.formats.triples import Form, read_triples

if TYPE_CHECKING:
    import pandas as pd

FORM = Form(
    value="grade",
    other_names=("relevance", "label", "rel", "judgment", "judgement", "score"),
    fields="a judgment (topic, iteration, document, grade)",
    places={4: (2, 3), 3: (1, 2)},
    may_run_on=False,
)
MAX_GRADE = 1_000_000  # trec_eval's memory grows with the highest grade


class Qrels(Mapping[str, dict[str, int]]):
    """Judgments: for each topic, the grade of each judged document."""

    def __init__(self, grades: dict[str, dict[str, int]]) -> None:
        self._grades = grades

    def to_dict(self) -> dict[str, dict[str, int]]:
        """Return a copy, as the dictionaries that ranx and ir-measures take."""
        return {topic: dict(grades) for topic, grades in self._grades.items()}

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas frame with PyTerrier's columns."""
        import pandas as pd

        rows = [(topic, doc, grade) for topic, grades in self._grades.items() for doc, grade in grades.items()]
        return pd.DataFrame(rows, columns=["qid", "docno", "label"])

    def __getitem__(self, topic: str) -> dict[str, int]:
        return self._grades[topic]

    def __iter__(self) -> Iterator[str]:
        return iter(self._grades)

    def __len__(self) -> int:
        return len(self._grades)

    def __repr__(self) -> str:
        return f"<Qrels of {len(self):,} topics and {sum(map(len, self.values())):,} judgments>"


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
