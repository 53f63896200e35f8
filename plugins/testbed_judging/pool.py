"""The pool: what to judge next, and what the judgments so far say."""

from __future__ import annotations

import hashlib
import heapq
import itertools
import json
import numbers
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import testbed
from testbed import analysis, formats
from testbed_judging.estimates import LEAST_SAMPLE, Estimates, Place, influence
from testbed_judging.metric import MAX_DEPTH, Metric
from testbed_judging.model import GradeModel
from testbed_judging.strategy import Strategy
from testbed_judging.topics import PooledTopic, pooled, spelled

Pair = tuple[str, str]
MAX_GRADE = 100


@dataclass(frozen=True)
class Difference:
    """One run's score less another's. It is `settled` if its interval excludes 0, or is a single value.

    `needs` is about how many more sampled judgments would settle it, were the estimate right; None with no sample.
    """

    system: str
    other: str
    difference: float
    interval: tuple[float, float]
    settled: bool
    needs: int | None


class Pool:
    """The top results of some runs, of which a part is judged.

    `runs` maps names to runs or their files. `qrels` are judgments that exist already. `labels` are grades by a model,
    which inform the choice and the estimates but never count as judgments. `depth` is how far down each run is pooled,
    if that is deeper than the measure looks. `top_grade` is the highest grade of the scale, until a higher one comes.
    """

    def __init__(
        self,
        runs: Mapping[str, Any],
        measure: Any = "nDCG@10",
        qrels: Any = None,
        strategy: Any = "compare",
        seed: int = 0,
        *,
        labels: Any = None,
        depth: int | None = None,
        top_grade: int = 3,
        encoding: str = "utf-8",
    ) -> None:
        if not isinstance(runs, Mapping) or not runs:
            raise testbed.Error("a pool takes a mapping of names to runs, with one run or more")
        self.names, self.metric, self.strategy = list(runs), Metric.of(measure), Strategy.of(strategy)
        depth = len(self.metric.weights) if depth is None else depth
        if not len(self.metric.weights) <= depth <= MAX_DEPTH:
            raise testbed.Error(f"for {self.metric.name}, the depth must be {len(self.metric.weights)} to {MAX_DEPTH}")
        read = [formats.read_run(run, encoding=encoding) for run in runs.values()]
        self.topics = pooled(read, depth, labels, encoding)
        self.seed, self.top_grade = seed, top_grade
        self.draws: dict[Pair, float] = {}
        """Each pair of the check sample, in order, with the chance that it had at its draw."""
        self._model = GradeModel(self.topics.values(), self.metric)
        self._history: dict[Pair, None] = {}  # what was drawn or judged here, in order
        self._skipped: set[Pair] = set()
        self._turns: Counter[str] = Counter()
        self._estimates: Estimates | None = None
        self._influences: dict[str, np.ndarray] = {}
        self._grades: dict[str, dict[str, int]] = {}
        is_empty = qrels is None or (isinstance(qrels, Mapping) and not any(qrels.values()))
        for topic, judged in spelled({} if is_empty else formats.read_qrels(qrels, encoding), self.topics).items():
            for doc, grade in judged.items():
                self._set(topic, doc, grade)
        self._given = {(topic, doc) for topic, judged in self._grades.items() for doc in judged}

    def next(self, count: int = 1, without: Collection[Pair] = ()) -> list[Pair]:
        """Return the topics and documents that are most worth judging now: fewer than `count` only at the end.

        The topics take turns. Pairs stay on offer until they are recorded, unless they are among `without`.
        """
        return self.choose(self.turns(count, without), without)

    def turns(self, count: int, without: Collection[Pair] = ()) -> list[str]:
        """Return the topics of the next choices: first those that have had the fewest."""
        free = self._free(self.topics, without)
        lots = np.random.default_rng([self.seed, len(self._history), 2]).random(len(free)).tolist()
        busy = self._turns + Counter(topic for topic, _ in without)
        turns = (
            (busy[topic] + turn, lot, topic)
            for (topic, rows), lot in zip(free.items(), lots, strict=True)
            for turn in range(min(len(rows), count))
        )
        return [topic for _, _, topic in heapq.nsmallest(count, turns)]

    def choose(self, topics: Sequence[str], without: Collection[Pair] = ()) -> list[Pair]:
        """Return a pair for each of `topics`, which may repeat, as far as it has any left."""
        random, wanted, chosen = np.random.default_rng([self.seed, len(self._history)]), Counter(topics), {}
        for topic, rows in self._free(wanted, without).items():
            if not (count := min(wanted[topic], len(rows))):
                continue
            rows = random.permutation(rows)
            with testbed.blame(self.strategy):
                chosen[topic] = self.strategy.choose(self.topics[topic], self._model, rows, count, random)
        return [(topic, self.topics[topic].docs[chosen[topic].pop(0)]) for topic in topics if chosen.get(topic)]

    def sample(self, count: int = 1, without: Collection[Pair] = ()) -> list[Pair]:
        """Return a random check sample of open pairs, which makes the intervals valid. Judge all of it.

        Pairs that were drawn before and have no grade yet come first, unless they are among `without`.
        """
        waiting = [pair for pair in self.waiting() if pair not in without][: max(count, 0)]
        if len(waiting) >= count:
            return waiting
        free = self._free(self.topics)
        for topic in free.keys() - self._influences.keys():
            self._influences[topic] = influence(self.topics[topic], self._model)
        sizes = np.concatenate([self._influences[topic][rows] for topic, rows in free.items()])
        random = np.random.default_rng([self.seed, len(self._history), 1])
        order = np.argsort(random.exponential(size=len(sizes)) / sizes)  # as if drawn one after another
        chances = sizes[order] / np.cumsum(sizes[order][::-1])[::-1]
        topics, rows = list(free), np.concatenate(list(free.values()))
        topic_of = np.repeat(np.arange(len(free)), [len(rows) for rows in free.values()])
        for at, chance in zip(order[: count - len(waiting)], chances, strict=False):
            topic = topics[topic_of[at]]
            waiting.append((topic, self.topics[topic].docs[rows[at]]))
            self.drawn(*waiting[-1], float(chance))
        return waiting

    def drawn(self, topic: str, doc: str, chance: float) -> None:
        """Restore a draw that a pool with the same `fingerprint` made. Draws and records must keep their order."""
        if self.has(topic, doc) and (topic, doc) not in self._history:
            self.draws[topic, doc], self._history[topic, doc] = chance, None
            self._estimates = None

    def waiting(self) -> list[Pair]:
        """Return the pairs of the check sample that are neither judged nor skipped."""
        return [pair for pair in self.draws if self.grade(*pair) is None and pair not in self._skipped]

    def record(self, topic: str, doc: str, grade: int | None) -> None:
        """Take a judgment, in place of any earlier one of the pair. None takes that one back."""
        topic, doc = pair = str(topic), str(doc)
        if topic not in self.topics:
            raise testbed.Error(f"no run has results for the topic {topic!r}")
        if grade is not None and not (isinstance(grade, numbers.Real | np.bool_) and float(grade).is_integer()):
            raise testbed.Error(f"a grade must be a whole number, not {grade!r}")
        was_open = self.grade(topic, doc) is None
        self._set(topic, doc, None if grade is None else int(grade))
        self._skipped.discard(pair)
        if pair not in self.draws and self.has(topic, doc):
            self._turns[topic] += was_open - (grade is None)
            if grade is None:
                self._history.pop(pair, None)
            elif was_open:
                self._history[pair] = None

    def skip(self, topic: str, doc: str) -> None:
        """Offer a pair no more. It stays unjudged, and the model's guess of it goes unchecked."""
        self._skipped.add((topic, doc))
        self._estimates = None

    def grade(self, topic: str, doc: str) -> int | None:
        """Return a pair's grade, if it has one."""
        return self._grades.get(topic, {}).get(doc)

    def has(self, topic: str, doc: str) -> bool:
        """Say whether a pair is in the pool."""
        return topic in self.topics and doc in self.topics[topic].row_of

    def was_given(self, topic: str, doc: str) -> bool:
        """Say whether a pair was judged before the pool was made."""
        return (topic, doc) in self._given

    def qrels(self) -> dict[str, dict[str, int]]:
        """Return all judgments, given and recorded, as topic to document to grade."""
        return {topic: dict(judged) for topic, judged in self._grades.items() if judged}

    def progress(self) -> tuple[int, int]:
        """Return how many of the pool's pairs are judged, and how many it has."""
        topics = self.topics.values()
        return sum(len(topic.judged) for topic in topics), sum(len(topic.docs) for topic in topics)

    @property
    def checked(self) -> bool:
        """Whether the intervals come from a check sample, and are not just what is possible."""
        return self._estimated().checked

    def scores(self) -> dict[str, float]:
        """Return each run's estimated score, were the whole pool judged."""
        return dict(zip(self.names, self._estimated().scores.tolist(), strict=True))

    def interval(self, system: str, other: str | None = None) -> tuple[float, float]:
        """Return the 95% interval of a run's score, or of that less another's, on these topics.

        Until 20 sampled pairs are judged, it is the range that no grades of the open documents could leave.
        """
        return self._estimated().interval(self._column(system), -1 if other is None else self._column(other))

    def differences(self) -> list[Difference]:
        """Return every pair of runs, with the one that seems better first."""
        scores, estimates, found = self.scores(), self._estimated(), []
        for system, other in itertools.combinations(sorted(scores, key=lambda name: -scores[name]), 2):
            lead, (low, high) = scores[system] - scores[other], self.interval(system, other)
            settled = low > 0 or high < 0 or high - low < 1e-12
            needs = 0 if settled else None
            if estimates.checked and not settled:
                # The variance goes as 1/n - 1/N, for n draws from N documents.
                shrink = (lead / max(estimates.margin(self._column(system), self._column(other)), 1e-12)) ** 2
                draws, everything = estimates.draws, estimates.draws + estimates.open
                needs = max(round(1 / (shrink * (1 / draws - 1 / everything) + 1 / everything)) - draws, 1)
            found.append(Difference(system, other, lead, (low, high), settled, needs))
        return found

    def result(self, baseline: str | None = None) -> analysis.Result:
        """Return the usual comparison with a baseline, by default the first run. It allows for the topics as well.

        While pairs are open and nothing checks the model, there are no intervals and no tests.
        """
        estimates, name, baseline = self._estimated(), self.metric.name, baseline or self.names[0]
        is_tested, columns = estimates.checked or not estimates.open, estimates.for_tests(self._column(baseline))
        rows = {system: {name: column} for system, column in zip(self.names, columns.T, strict=True)}
        units, measure = testbed.Units(list(self.topics)), testbed.Measure(name, bounds=(0, 1))
        result = analysis.compare(units, [measure], rows, baselines=[baseline] * is_tested, seed=self.seed)
        for system in () if is_tested else result.systems.values():
            system.interval = {name: None}
        result.experiment, result.task, result.unit, result.notes = "pool", "retrieval", "topic", self.notes()
        return result

    def notes(self) -> list[str]:
        """Return what a reader of the estimates must know."""
        estimates, (judged, size) = self._estimated(), self.progress()
        notes = [f"{judged:,} of the pool's {size:,} pairs are judged; {estimates.draws:,} of them check the model."]
        if estimates.open and not estimates.checked:
            notes.append(f"The estimates are unchecked: intervals and tests need a sample of {LEAST_SAMPLE} or more.")
        if waiting := len(self.waiting()):
            notes.append(f"{waiting:,} sampled pairs await a grade. The sample counts only up to the first of them.")
        if skipped := len(self._skipped):
            notes.append(f"{skipped:,} pairs were skipped. The sample does not check the model's guess of those.")
        return notes

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the pairs that could be drawn. A sample says nothing of a pool that has others."""
        pairs = sorted({(topic.id, doc) for topic in self.topics.values() for doc in topic.docs} - self._given)
        return hashlib.sha256(json.dumps(pairs).encode()).hexdigest()[:12]

    def _set(self, topic: str, doc: str, grade: int | None) -> None:
        if grade is None:
            self._grades.get(topic, {}).pop(doc, None)
        elif grade > MAX_GRADE:
            raise testbed.Error(f"a pool takes grades up to {MAX_GRADE}, not {grade}")
        else:
            self._grades.setdefault(topic, {})[doc] = grade
            self.top_grade = max(self.top_grade, grade)
        if topic in self.topics:
            self.topics[topic].grade(doc, grade)
            self._model.changed(self.topics[topic])
            self._influences.pop(topic, None)
            self._estimates = None

    def _free(self, topics: Iterable[str], without: Collection[Pair] = ()) -> dict[str, np.ndarray]:
        """Return the open rows of some topics that are not drawn, skipped or among `without`."""
        masks = {topic: self.topics[topic].open for topic in topics}
        for topic, doc in itertools.chain(without, self.draws, self._skipped):
            if topic in masks and self.has(topic, doc):
                masks[topic][self.topics[topic].row_of[doc]] = False
        return {topic: np.flatnonzero(mask) for topic, mask in masks.items()}

    def _column(self, name: str) -> int:
        if name not in self.names:
            raise testbed.Error(f"the pool has no run called {name!r}. Choose from: {', '.join(map(str, self.names))}.")
        return self.names.index(name)

    def _place(self, pair: Pair) -> Place:
        topic: PooledTopic = self.topics[pair[0]]
        return topic, topic.row_of[pair[1]]

    def _estimated(self) -> Estimates:
        """Only the draws before the first that waits are random: a sheet that is half done has the first topics."""
        if self._estimates is None:
            first_waiting = next(iter(self.waiting()), None)
            counted = itertools.takewhile(lambda pair: pair != first_waiting, self.draws)
            chances = {self._place(pair): self.draws[pair] for pair in counted if self.grade(*pair) is not None}
            since = itertools.dropwhile(lambda pair: pair not in self.draws, self._history)
            history = [self._place(pair) for pair in since if self.grade(*pair) is not None]
            topics = list(self.topics.values())
            self._estimates = Estimates(topics, self._model, history, chances, self.top_grade, self.seed)
        return self._estimates

    def __repr__(self) -> str:
        return "<Pool of {:,} runs, with {:,} of {:,} pairs judged>".format(len(self.names), *self.progress())
