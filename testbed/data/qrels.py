"""Relevance judgments."""

from collections.abc import Iterator, Mapping
from typing import Any


class SubtopicGrades(dict[str, int]):
    """One topic's judgments, given by subtopic. As a dictionary, it has each document's highest grade."""

    def __init__(self, subtopics: dict[str, dict[str, int]]) -> None:
        self.subtopics = subtopics
        for judged in subtopics.values():
            self.update({doc: max(grade, self.get(doc, grade)) for doc, grade in judged.items()})


class Qrels(Mapping[str, dict[str, int]]):
    """Judgments: for each topic, the grade of each judged document."""

    def __init__(self, grades: dict[str, dict[str, int]]) -> None:
        self._grades = grades

    def to_dict(self) -> dict[str, dict[str, int]]:
        """Return a copy, as the dictionaries that ranx and ir-measures take."""
        return {topic: dict(grades) for topic, grades in self._grades.items()}

    def to_frame(self) -> Any:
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
