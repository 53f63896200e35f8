"""One topic's part of a pool: its documents, where the runs rank them, and what is known of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

import testbed
from testbed import formats
from testbed_judging.metric import MAX_DEPTH

_DISCOUNTS = np.append(0, 1 / np.log2(2 + np.arange(MAX_DEPTH)))


@dataclass(eq=False)
class PooledTopic:
    """`deep_ranks` has a row for each of `docs` and a column for each run, with 0 where the run lacks the document.

    It looks past the pool's `depth`, since a run that has a document at rank 20 says more than one that lacks it.
    `grades` and a model's `labels` have NaN where there is none, and no grade is under 0. `beyond` has the grades of
    judged documents outside the pool, which count in the ideal ranking. `judged` lists the rows in their order of
    judging.
    """

    id: str
    docs: list[str]
    deep_ranks: np.ndarray
    depth: int
    grades: np.ndarray
    labels: np.ndarray
    beyond: dict[str, int] = field(default_factory=dict)
    judged: list[int] = field(default_factory=list)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {doc: row for row, doc in enumerate(self.docs)}

    @cached_property
    def ranks(self) -> np.ndarray:
        """The ranks within the pool's depth, and 0 for the others."""
        return self.deep_ranks * (self.deep_ranks <= self.depth)

    @property
    def profiles(self) -> np.ndarray:
        """How high each run has each document: from 1 at the top down to 0, by the logarithm of its deep rank."""
        return _heights(_sight(self.depth)).take(self.deep_ranks)

    @property
    def open(self) -> np.ndarray:
        """Whether each document is still to be judged."""
        return np.isnan(self.grades)

    @property
    def discounts(self) -> np.ndarray:
        """1 / log2(1 + rank) for each of `ranks`, and 0 where that is 0."""
        return _DISCOUNTS[self.ranks]

    def grade(self, doc: str, grade: int | None) -> None:
        """Set a document's grade, or take it back."""
        if (row := self.row_of.get(doc)) is None:
            self.beyond[doc] = max(grade or 0, 0)
            return
        if not np.isnan(self.grades[row]):
            self.judged.remove(row)
        self.grades[row] = np.nan if grade is None else max(grade, 0)
        self.judged += [row] * (grade is not None)

    def with_beyond(self, grades: np.ndarray) -> np.ndarray:
        """Return grades of the pool's documents, along the last axis, and then those above 0 outside the pool."""
        if not (beyond := [grade for grade in self.beyond.values() if grade]):
            return grades
        return np.concatenate([grades, np.broadcast_to(beyond, (*grades.shape[:-1], len(beyond)))], axis=-1)


def _sight(depth: int) -> int:
    return max(100, 2 * depth)


@cache
def _heights(sight: int) -> np.ndarray:
    return np.append(0, 1 - np.log(np.arange(1, sight + 1)) / np.log(sight + 1))


def pooled(runs: list[testbed.Run], depth: int, labels: Any, encoding: str) -> dict[str, PooledTopic]:
    """Return the top of all runs, topic by topic. Topics are spelled as in the first run."""
    spelling = next((run.topics for run in runs if run.topics), ())
    runs = formats.align([run.cut(_sight(depth)).spelled_as(spelling) for run in runs])
    said = {} if labels is None else spelled(formats.read_qrels(labels, encoding=encoding), runs[0].topics)
    topics = {}
    for at, topic in enumerate(runs[0].topics):
        lists = [run.docs[run.offsets[at] : run.offsets[at + 1]] for run in runs]
        if not len(numbers := np.unique(np.concatenate([ranked[:depth] for ranked in lists]))):
            continue
        ranks = np.zeros((len(numbers), len(runs)), np.int16)
        for column, ranked in enumerate(lists):
            rows = np.searchsorted(numbers[:-1], ranked)
            places = np.flatnonzero(numbers[rows] == ranked)
            ranks[rows[places], column] = places + 1
        docs, own = runs[0].ids.take(formats.to_arrow(numbers)).to_pylist(), said.get(topic, {})
        guesses = np.array([own.get(doc, np.nan) for doc in docs])
        topics[topic] = PooledTopic(topic, docs, ranks, depth, np.full(len(docs), np.nan), guesses)
    if not topics:
        raise testbed.Error("the runs have no results, so there is nothing to judge")
    return topics


def spelled(by_topic: Mapping[str, Any], reference: Any) -> dict[str, Any]:
    """Return a mapping with its topics spelled as in `reference`, where they are the same TREC topics."""
    if not by_topic or set(by_topic) <= set(reference):
        return dict(by_topic)
    names = testbed.Run.from_dict({topic: {} for topic in by_topic}).spelled_as(list(reference)).topics
    return dict(zip(names, by_topic.values(), strict=True))
