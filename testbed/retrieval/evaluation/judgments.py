"""The judgments of the topics that are asked, and the grades that they give a run."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress, islice
from typing import Any

import numpy as np
import pyarrow.compute as pc

from testbed.data.arrays import positions, strings, to_numpy
from testbed.data.run import Run
from testbed.data.topic import match_topics
from testbed.retrieval.evaluation.contract import Hits


class Judgments:
    """The judged topics that are asked.

    With `asked`, topics take the spelling that they have there; without, every judged topic counts.
    """

    def __init__(self, qrels: Mapping[str, Mapping[str, int]], asked: Sequence[str] | None = None) -> None:
        names = {topic: topic for topic in qrels} if asked is None else match_topics(asked, list(qrels))
        self.qrels = {topic: qrels[judged] for topic, judged in names.items() if judged in qrels}
        self.topics = tuple(self.qrels)
        self.not_asked = len(qrels) - len(self.qrels)
        self.unjudged = None if asked is None else [topic for topic in asked if topic not in self.qrels]
        self.row_of = {topic: row for row, topic in enumerate(self.topics)}

    def grades(self, run: Run) -> np.ndarray:
        """Return the grade of each entry of a run; 0 where it is unjudged."""
        entries, judgments = self.without_zeros.judged(run)
        grades = np.zeros(len(run.docs))
        grades[entries] = self.without_zeros.columns[3][judgments]
        return grades

    @cached_property
    def without_zeros(self) -> "Judgments":
        """The judgments whose grade is not 0, which are usually few. A topic that has none keeps one of the others."""
        return Judgments(
            {
                topic: dict(compress(judged.items(), judged.values())) or dict(islice(judged.items(), 1))
                for topic, judged in self.qrels.items()
            }
        )

    @cached_property
    def columns(self) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """For each judgment: its topic's position, its document as a string and in an Arrow array, and its grade."""
        rows = np.repeat(np.arange(len(self.topics)), [len(judged) for judged in self.qrels.values()])
        docs = [doc for judged in self.qrels.values() for doc in judged]
        grades = np.array([grade for judged in self.qrels.values() for grade in judged.values()], None if docs else int)
        return rows, np.array(docs, object), pc.dictionary_encode(strings(docs)), grades

    @cached_property
    def ideal(self) -> Hits:
        """Each topic's judged documents, by falling grade."""
        rows, docs, _, grades = self.columns
        order = np.lexsort((-grades, rows))
        return Hits(rows, rows, grades[order], docs[order], np.zeros(len(self.topics))).condensed()

    @cached_property
    def subtopics(self) -> list[Mapping[str, Mapping[str, int]]]:
        """For each topic, its judgments by subtopic."""
        return [getattr(judged, "subtopics", None) or {"0": judged} for judged in self.qrels.values()]

    @cached_property
    def regraded(self) -> bool:
        """Whether any document has other grades for other subtopics."""
        split = (
            (judged, each) for judged, each in zip(self.qrels.values(), self.subtopics, strict=True) if len(each) > 1
        )
        return any(not part.items() <= judged.items() for judged, each in split for part in each.values())

    def know_any(self, ids: Any) -> bool:
        """Say whether any of an Arrow array of documents is judged, for any topic."""
        return bool((positions(ids, self.columns[2].dictionary) >= 0).any())

    def judged(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """Return the entries of a run that are judged, and the judgment of each."""
        rows, _, docs, _ = self.columns
        in_run = {topic: row for row, topic in enumerate(run.topics)}
        rows = np.array([in_run.get(topic, -1) for topic in self.topics], np.int64)[rows]
        codes = positions(run.ids, docs.dictionary)
        entries = np.flatnonzero((codes >= 0).take(run.docs))
        keys = (run.rows[entries].astype(np.int64) << 32) | codes[run.docs[entries]]
        known = (rows << 32) | to_numpy(docs.indices)
        order = np.argsort(known)
        found = np.searchsorted(known[order], keys).clip(max=len(known) - 1)
        hit = known[order][found] == keys if len(known) else np.zeros(0, bool)
        return entries[hit], order[found[hit]]
