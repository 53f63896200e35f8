"""Score rankings against judgments. Each part of a run shrinks to its hits, and the measures then see all of those."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import ir_measures
import numpy as np

from testbed.core.errors import Error, PluginError, blame
from testbed.core.task import JUDGED_ONLY, UNJUDGED, Scores
from testbed.data.run import Run
from testbed.retrieval.evaluation import id_forms, measures
from testbed.retrieval.evaluation.contract import Hits, RankingMeasure, Truth
from testbed.retrieval.evaluation.judgments import Judgments

_RESULTS_AT_ONCE = 1 << 21
_SAMPLED_TOPICS, _SAMPLED_IDS = 50, 200
_TOP = 10


def score(judgments: Judgments, parts: Iterable[Run], names: Sequence[Any], audit: bool = False) -> Scores:
    """Return each measure for each topic of a whole run, which comes in parts. A topic with no results scores 0.

    `audit` adds the columns by which a comparison sees what rests on unjudged results.
    """
    tally = _Tally(judgments, names, audit)
    unjudged, samples, shares_an_id = list(judgments.unjudged or ()), list[tuple[list[str], list[str]]](), False
    for run in parts:
        if judgments.unjudged is None:
            run = run.spelled_as(judgments.topics)
            unjudged += [topic for topic in run if topic not in judgments.qrels]
        tally.add(run)
        shares_an_id = shares_an_id or tally.has_hits or judgments.know_any(run.ids)
        if not shares_an_id:
            samples += _samples(judgments, run, _SAMPLED_TOPICS - len(samples))
    empty = [judgments.topics[row] for row in np.flatnonzero(tally.sizes == 0)]
    notes = [
        _note(empty, "judged", "without results, scored 0"),
        _note(unjudged, "unjudged", "left out"),
        f"{_count(judgments.not_asked, 'judged')} not asked" if judgments.not_asked else "",
        _nothing_judged(samples) if samples and not shares_an_id else "",
        *tally.notes(),
    ]
    return Scores(tally.columns() | (tally.audit() if audit else {}), [note for note in dict.fromkeys(notes) if note])


def objective(judgments: Judgments, run: Run, name: str) -> np.ndarray:
    """Return a value for each topic, whose mean a method that learns should raise."""
    tally = _Tally(judgments, [name])
    tally.add(run)
    ((values,), (formula,)) = tally.columns().values(), tally.formulas.values()
    return formula.objective(values) if isinstance(formula, RankingMeasure) else values


class _Tally:
    """The hits of the parts so far, and the values of ir-measures' own objects, which need whole parts."""

    def __init__(self, judgments: Judgments, names: Sequence[Any], audit: bool = False) -> None:
        self.judgments = judgments
        self.formulas = {named.name: named.formula for named in map(measures.parse, names)}
        self.own = {name: each for name, each in self.formulas.items() if isinstance(each, RankingMeasure)}
        sees_zeros = audit or any(each.sees_zeros or each.judged_only for each in self.own.values())
        self.seen = judgments if sees_zeros else judgments.without_zeros
        self.sizes = np.zeros(len(judgments.topics), np.int64)
        self.others = {name: np.zeros(len(self.sizes)) for name in self.formulas if name not in self.own}
        self.has_hits = False
        self._ranks = np.zeros(len(self.seen.columns[0]), np.int64)  # of each judgment's document, or 0

    def add(self, run: Run) -> None:
        topics = [topic for topic in run if topic in self.judgments.qrels]
        step = _RESULTS_AT_ONCE // int(run.sizes.max(initial=1)) + 1
        for start in range(0, len(topics), step):
            some = run.select(topics[start : start + step])
            self.sizes[[self.judgments.row_of[topic] for topic in some]] = some.sizes
            entries, found = self.seen.judged(some)
            self._ranks[found] = entries - some.offsets[some.rows[entries]] + 1
            self.has_hits |= bool(len(found))
            for name, column in self.others.items():
                for topic, value in _by_ir_measures(name, self.formulas[name], self.judgments, some):
                    column[self.judgments.row_of[topic]] = value

    def _hits(self) -> Hits:
        rows, docs, _, grades = self.seen.columns
        found = np.flatnonzero(self._ranks)
        found = found[np.argsort((rows[found] << 32) | self._ranks[found])]
        return Hits(rows[found], self._ranks[found], grades[found], docs[found], self.sizes)

    def audit(self) -> dict[str, np.ndarray]:
        """Where only relevant documents are judged, rankings without the unjudged ones would all be perfect."""
        hits, name = self._hits(), next(iter(self.formulas))
        top = hits.cut(_TOP)
        columns = {UNJUDGED: RankingMeasure.share(top.sizes - top.count(), top.sizes)}
        if name in self.own and (self.seen.columns[3] == 0).any():
            columns[JUDGED_ONLY + name] = _values(name, self.own[name], hits.at_least(0).condensed(), self._truth)
        return columns

    def columns(self) -> dict[str, np.ndarray]:
        hits = self._hits()
        columns = {name: _values(name, each, hits, self._truth) for name, each in self.own.items()} | self.others
        for name, column in columns.items():
            if not (finite := np.isfinite(column)).all():
                row = int(finite.argmin())
                raise PluginError(f"the measure {name} is {column[row]} for topic {self.judgments.topics[row]!r}")
        return {name: columns[name] for name in self.formulas}

    def notes(self) -> list[str]:
        by_subtopic = {each.by_subtopic for each in self.own.values()}
        notes = [f"{name}: {note}" for name, each in self.own.items() if (note := each.note(self._truth))]
        if True in by_subtopic and all(len(subtopics) == 1 for subtopics in self._truth.subtopics):
            notes.append("the judgments name no subtopics in their second field, so each topic counts as one")
        if False in by_subtopic and self.judgments.regraded:
            notes.append("a document with several grades, by the judgments' second field, counts at its highest")
        return notes

    @property
    def _truth(self) -> Truth:
        return Truth(self.seen.ideal, self.judgments.subtopics)


def _values(name: str, formula: RankingMeasure, hits: Hits, truth: Truth) -> np.ndarray:
    hits = hits.at_least(0).condensed() if formula.judged_only else hits
    with blame(f"the measure {name}"):
        values = np.array(formula.values(hits.cut(formula.cutoff), truth), float)
    if values.shape != hits.sizes.shape:
        raise PluginError(f"the measure {name} gave no value for each of the {len(hits.sizes):,} topics")
    return values


def _by_ir_measures(name: str, formula: Any, judgments: Judgments, run: Run) -> list[tuple[str, float]]:
    """Functions from `ir_measures.define` get the scores, in our order. Others might break ties anew, so get ranks."""
    qrels = [
        ir_measures.Qrel(topic, doc, grade, subtopic)
        for topic in run
        for subtopic, judged in judgments.subtopics[judgments.row_of[topic]].items()
        for doc, grade in judged.items()
    ]
    run = run if hasattr(formula, "runtime_impl") else replace(run, scores=1 / run.ranks)
    if not len(run.docs):
        return []
    with blame(f"the measure {name}"):
        metrics = ir_measures.iter_calc([formula], qrels, run.to_dict())
        return [(metric.query_id, float(metric.value)) for metric in metrics]


def _samples(judgments: Judgments, run: Run, count: int) -> list[tuple[list[str], list[str]]]:
    topics = (topic for topic, size in zip(run, run.sizes, strict=True) if size and topic in judgments.qrels)
    top = run.select(list(islice(topics, count))).cut(_SAMPLED_IDS)
    return [(list(top[topic]), list(islice(judgments.qrels[topic], _SAMPLED_IDS))) for topic in top]


def _nothing_judged(samples: Sequence[tuple[list[str], list[str]]]) -> str:
    """Return the note for a run that shares no id with the judgments. Raise `Error` if it never could."""
    differing = id_forms.differ(samples)
    ours, theirs = (", ".join(f"{doc!r:.60}" for doc in docs[:3]) for docs in differing or samples[0])
    both = f"the run has ids such as {ours}, the judgments {theirs}"
    if differing:
        raise Error(f"none of the results is judged, since the document ids are of another form: {both}")
    return f"none of the results is judged: {both}"


def _note(topics: Sequence[str], kind: str, fate: str) -> str:
    examples = ", ".join(topics[:3]) + (", …" if len(topics) > 3 else "")
    return f"{_count(len(topics), kind)} {fate} ({examples})" if topics else ""


def _count(number: int, kind: str) -> str:
    return f"{number:,} {kind} topic{'s' * (number != 1)}"
