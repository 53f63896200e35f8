"""Score rankings against judgments, through ir-measures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress, islice
from typing import Any

import ir_measures
import numpy as np
import pyarrow.compute as pc

from testbed.core.task import Scores
from testbed.data.run import Run
from testbed.data.topic import match_topics
from testbed.formats import positions, strings, to_numpy
from testbed.retrieval.evaluation import measures

# What follows the last relevant document changes none of these.
_END_AT_LAST_RELEVANT = {"AP", "nDCG", "P", "R", "RR", "Rprec", "Success", "Bpref", "IPrec", "infAP"}
# To these, a document of grade 0 is the same as an unjudged one.
_BLIND_TO_ZEROS = _END_AT_LAST_RELEVANT - {"Bpref", "infAP"}
_OF_THE_JUDGMENTS = {"NumQ", "NumRel"}  # these count a topic with no results too


class Judgments:
    """The judged topics that are asked, and the scoring of runs on them.

    With `asked`, topics take the spelling that they have there; without, every judged topic counts.
    """

    def __init__(self, qrels: Mapping[str, Mapping[str, int]], asked: Sequence[str] | None = None) -> None:
        names = {topic: topic for topic in qrels} if asked is None else match_topics(asked, list(qrels))
        self.qrels = {topic: qrels[judged] for topic, judged in names.items() if judged in qrels}
        self.topics = tuple(self.qrels)
        self._not_asked = len(qrels) - len(self.qrels)
        self._unjudged = None if asked is None else [topic for topic in asked if topic not in self.qrels]
        self._evaluators: dict[tuple[Any, ...], Any] = {}

    def score(self, run: Run, names: Sequence[str]) -> Scores:
        """Return each measure for each topic. A topic with no results scores 0."""
        if self._unjudged is None:
            run = run.spelled_as(self.topics)
        unjudged = [topic for topic in run if topic not in self.qrels] if self._unjudged is None else self._unjudged
        run = run.select(self.topics)
        parsed = list(dict.fromkeys(map(measures.parse, names)))
        columns = (self._without_zeros if all(map(_is_blind_to_zeros, parsed)) else self)._measured(run, parsed)
        empty = [self.topics[row] for row in np.flatnonzero(run.sizes == 0)]
        notes = [
            _note(empty, "judged", "without results, scored 0"),
            _note(unjudged, "unjudged", "left out"),
            f"{_count(self._not_asked, 'judged')} not asked" if self._not_asked else "",
            "" if all(column.any() for column in columns.values()) else self._nothing_judged(run),
        ]
        return Scores({str(measure): column for measure, column in columns.items()}, [note for note in notes if note])

    def grades(self, run: Run) -> np.ndarray:
        """Return the grade of each entry of a run; 0 where it is unjudged."""
        entries, judgments = self._without_zeros._judged(run)
        grades = np.zeros(len(run.docs))
        grades[entries] = self._without_zeros._columns[3][judgments]
        return grades

    def _nothing_judged(self, run: Run) -> str:
        """Return a note if no result is judged, which usually means that the ids are spelled differently."""
        if not len(run.docs) or len(self._judged(run)[0]):
            return ""
        ours, theirs = run.ids[int(run.docs[0])].as_py(), next(iter(self.qrels[run.topics[run.rows[0]]]), "")
        return f"none of the results is judged: the run has ids such as {ours!r:.60}, the judgments {theirs!r:.60}"

    @cached_property
    def _without_zeros(self) -> Judgments:
        """The judgments whose grade is not 0, which are usually few. A topic that has none keeps one of the others."""
        return Judgments(
            {
                topic: dict(compress(judged.items(), judged.values())) or dict(islice(judged.items(), 1))
                for topic, judged in self.qrels.items()
            }
        )

    def _measured(self, run: Run, parsed: Sequence[Any]) -> dict[Any, np.ndarray]:
        rankings, row_of = self._rankings(run, parsed), {topic: row for row, topic in enumerate(self.topics)}
        columns = {measure: np.zeros(len(self.topics)) for measure in parsed}
        for group, evaluator in self._evaluators_for([measure for measure in parsed if measure.NAME != "IPrec"]):
            padding = {topic: {" ": 0.0} for topic in self.topics} if group[0].NAME in _OF_THE_JUDGMENTS else {}
            for metric in evaluator.iter_calc(padding | rankings):
                columns[metric.measure][row_of[metric.query_id]] = metric.value
        return columns | {each: self._interpolated(each, rankings) for each in parsed if each.NAME == "IPrec"}

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """For each judgment: its topic's position, its document as a string and in an Arrow array, and its grade."""
        rows = np.repeat(np.arange(len(self.topics)), [len(judged) for judged in self.qrels.values()])
        docs = [doc for judged in self.qrels.values() for doc in judged]
        grades = np.array([grade for judged in self.qrels.values() for grade in judged.values()])
        return rows, np.array(docs, object), pc.dictionary_encode(strings(docs)), grades

    def _judged(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        """Return the entries of a run that are judged, and the judgment of each."""
        rows, _, docs, _ = self._columns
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

    def _rankings(self, run: Run, parsed: Sequence[Any]) -> dict[str, dict[str, float]]:
        """Return what ir-measures sees: scores made from the ranks, and stand-ins for the ids that it cannot know."""
        entries, judgments = self._judged(run)
        rows, ranks = run.rows[entries], entries - run.offsets[run.rows[entries]]
        last_relevant = np.ones(len(self.topics), np.int64)
        relevant = self._columns[3][judgments] > 0
        last_relevant[rows[relevant]] = ranks[relevant] + 1
        depths = np.max([_depth_that_counts(measure, run.sizes, last_relevant) for measure in parsed], axis=0)
        deepest = int(depths.max(initial=0))
        stand_ins = np.array([f" {rank}" for rank in range(deepest)], object)
        scores = np.arange(deepest, 0, -1.0).tolist()
        within = ranks < depths[rows]
        docs, ranks = self._columns[1][judgments[within]], ranks[within]
        bounds = np.searchsorted(rows[within], np.arange(len(depths) + 1)).tolist()
        rankings = {}
        for topic, depth, start, end in zip(self.topics, depths.tolist(), bounds, bounds[1:], strict=False):
            if depth:
                ids = stand_ins[:depth].copy()
                ids[ranks[start:end]] = docs[start:end]
                rankings[topic] = dict(zip(ids.tolist(), scores, strict=False))
        return rankings

    def _evaluators_for(self, parsed: Sequence[Any]) -> list[tuple[tuple[Any, ...], Any]]:
        """Keep measures with other `judged_only` or `gains` apart: ir-measures lets those leak to their neighbours."""
        groups: dict[str, list[Any]] = {}
        for measure in parsed:
            traits = measure.params.get("judged_only"), measure.params.get("gains"), measure.NAME in _OF_THE_JUDGMENTS
            groups.setdefault(str(traits), []).append(measure)
        for group in map(tuple, groups.values()):
            if group not in self._evaluators:
                qrels = {topic: dict(judged) for topic, judged in self.qrels.items()}
                self._evaluators[group] = ir_measures.evaluator(group, qrels)
        return [(group, self._evaluators[group]) for group in map(tuple, groups.values())]

    def _interpolated(self, measure: Any, rankings: Mapping[str, Mapping[str, float]]) -> np.ndarray:
        """IPrec as trec_eval now has it, with the recall rounded to the nearest document. ir-measures rounds it up."""
        values = np.zeros(len(self.topics))
        for row, (topic, judged) in enumerate(self.qrels.items()):
            grades = np.array([judged.get(doc, -1) for doc in rankings.get(topic, ())])
            ranks = 1 + np.flatnonzero((grades[grades >= 0] if measure["judged_only"] else grades) >= measure["rel"])
            needed = int(measure["recall"] * sum(grade >= measure["rel"] for grade in judged.values()) + 0.5)
            values[row] = (np.arange(1, len(ranks) + 1) / ranks)[max(needed - 1, 0) :].max(initial=0)
        return values


def _is_blind_to_zeros(measure: Any) -> bool:
    return measure.NAME in _BLIND_TO_ZEROS and not measure.params.get("judged_only") and "gains" not in measure.params


def _depth_that_counts(measure: Any, sizes: np.ndarray, last_relevant: np.ndarray) -> np.ndarray:
    if measure.NAME not in _END_AT_LAST_RELEVANT or "gains" in measure.params:
        return sizes
    depths = np.minimum(sizes, last_relevant)
    return depths if measure.params.get("judged_only") else np.minimum(depths, measure.params.get("cutoff", depths))


def _note(topics: Sequence[str], kind: str, fate: str) -> str:
    examples = ", ".join(topics[:3]) + (", …" if len(topics) > 3 else "")
    return f"{_count(len(topics), kind)} {fate} ({examples})" if topics else ""


def _count(number: int, kind: str) -> str:
    return f"{number:,} {kind} topic{'s' * (number != 1)}"
