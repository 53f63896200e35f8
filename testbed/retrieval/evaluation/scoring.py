"""Score rankings against judgments, through ir-measures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import ir_measures
import numpy as np

from testbed.core.task import Scores
from testbed.data.run import Run
from testbed.retrieval.evaluation import measures
from testbed.retrieval.evaluation.judgments import Judgments

_RESULTS_AT_ONCE = 1 << 21
# What follows the last relevant document changes none of these.
_END_AT_LAST_RELEVANT = {"AP", "nDCG", "P", "R", "RR", "Rprec", "Success", "Bpref", "IPrec", "infAP"}
# To these, a document of grade 0 is the same as an unjudged one.
_BLIND_TO_ZEROS = _END_AT_LAST_RELEVANT - {"Bpref", "infAP"}
_OF_THE_JUDGMENTS = {"NumQ", "NumRel"}  # these count a topic with no results too


def score(judgments: Judgments, parts: Iterable[Run], names: Sequence[str]) -> Scores:
    """Return each measure for each topic of a run, which comes in parts. A topic with no results scores 0."""
    parsed, topics = list(dict.fromkeys(map(measures.parse, names))), judgments.topics
    seen = judgments.without_zeros if all(map(_is_blind_to_zeros, parsed)) else judgments
    columns, row_of = (
        {str(each): np.zeros(len(topics)) for each in parsed},
        {topic: row for row, topic in enumerate(topics)},
    )
    sizes, unjudged, mismatches = np.zeros(len(topics), np.int64), list(judgments.unjudged or ()), []

    def measure(run: Run) -> None:
        some = seen if run.topics == topics else Judgments({topic: seen.qrels[topic] for topic in run})
        sizes[rows := [row_of[topic] for topic in run]] = run.sizes
        for each, column in _measured(some, run, parsed).items():
            columns[str(each)][rows] = column

    for run in parts:
        if judgments.unjudged is None:
            run = run.spelled_as(topics)
            unjudged += [topic for topic in run if topic not in row_of]
        judged, step = (
            sorted(filter(row_of.__contains__, run), key=row_of.__getitem__),
            _RESULTS_AT_ONCE // int(run.sizes.max(initial=1)) + 1,
        )
        for start in range(0, len(judged), step):
            measure(some := run.select(judged[start : start + step]))
            if not all(column.any() for column in columns.values()):
                mismatches.append(_nothing_judged(judgments, some))
    if (empty := [topics[row] for row in np.flatnonzero(sizes == 0)]) and _OF_THE_JUDGMENTS & {
        each.NAME for each in parsed
    }:
        measure(Run.from_dict({topic: {} for topic in empty}))
    notes = [
        _note(empty, "judged", "without results, scored 0"),
        _note(unjudged, "unjudged", "left out"),
        f"{_count(judgments.not_asked, 'judged')} not asked" if judgments.not_asked else "",
        mismatches[0] if mismatches and all(mismatches) and not all(c.any() for c in columns.values()) else "",
    ]
    return Scores(columns, [note for note in notes if note])


def _nothing_judged(judgments: Judgments, run: Run) -> str:
    """Return a note if no result is judged, which usually means that the ids are spelled differently."""
    if not len(run.docs) or len(judgments.judged(run)[0]):
        return ""
    ours, theirs = run.ids[int(run.docs[0])].as_py(), next(iter(judgments.qrels[run.topics[run.rows[0]]]), "")
    return f"none of the results is judged: the run has ids such as {ours!r:.60}, the judgments {theirs!r:.60}"


def _measured(judgments: Judgments, run: Run, parsed: Sequence[Any]) -> dict[Any, np.ndarray]:
    rankings, row_of = _rankings(judgments, run, parsed), {topic: row for row, topic in enumerate(judgments.topics)}
    columns = {measure: np.zeros(len(judgments.topics)) for measure in parsed}
    for group, evaluator in _evaluators_for(judgments, [measure for measure in parsed if measure.NAME != "IPrec"]):
        padding = {topic: {" ": 0.0} for topic in judgments.topics} if group[0].NAME in _OF_THE_JUDGMENTS else {}
        for metric in evaluator.iter_calc(padding | rankings):
            columns[metric.measure][row_of[metric.query_id]] = metric.value
    return columns | {each: _interpolated(judgments, each, rankings) for each in parsed if each.NAME == "IPrec"}


def _rankings(judgments: Judgments, run: Run, parsed: Sequence[Any]) -> dict[str, dict[str, float]]:
    """Return what ir-measures sees: scores made from the ranks, and stand-ins for the ids that it cannot know."""
    entries, found = judgments.judged(run)
    rows, ranks = run.rows[entries], entries - run.offsets[run.rows[entries]]
    last_relevant = np.ones(len(judgments.topics), np.int64)
    relevant = judgments.columns[3][found] > 0
    last_relevant[rows[relevant]] = ranks[relevant] + 1
    depths = np.max([_depth_that_counts(measure, run.sizes, last_relevant) for measure in parsed], axis=0)
    deepest = int(depths.max(initial=0))
    stand_ins = np.array([f" {rank}" for rank in range(deepest)], object)
    scores = np.arange(deepest, 0, -1.0).tolist()
    within = ranks < depths[rows]
    docs, ranks = judgments.columns[1][found[within]], ranks[within]
    bounds = np.searchsorted(rows[within], np.arange(len(depths) + 1)).tolist()
    rankings = {}
    for topic, depth, start, end in zip(judgments.topics, depths.tolist(), bounds, bounds[1:], strict=False):
        if depth:
            ids = stand_ins[:depth].copy()
            ids[ranks[start:end]] = docs[start:end]
            rankings[topic] = dict(zip(ids.tolist(), scores, strict=False))
    return rankings


def _evaluators_for(judgments: Judgments, parsed: Sequence[Any]) -> list[tuple[tuple[Any, ...], Any]]:
    """Keep measures with other `judged_only` or `gains` apart: ir-measures lets those leak to their neighbours."""
    groups: dict[str, list[Any]] = {}
    for measure in parsed:
        traits = measure.params.get("judged_only"), measure.params.get("gains"), measure.NAME in _OF_THE_JUDGMENTS
        groups.setdefault(str(traits), []).append(measure)
    for group in map(tuple, groups.values()):
        if group not in judgments.evaluators:
            qrels = {topic: dict(judged) for topic, judged in judgments.qrels.items()}
            judgments.evaluators[group] = ir_measures.evaluator(group, qrels)
    return [(group, judgments.evaluators[group]) for group in map(tuple, groups.values())]


def _interpolated(judgments: Judgments, measure: Any, rankings: Mapping[str, Mapping[str, float]]) -> np.ndarray:
    """IPrec as trec_eval now has it, with the recall rounded to the nearest document. ir-measures rounds it up."""
    values = np.zeros(len(judgments.topics))
    for row, (topic, judged) in enumerate(judgments.qrels.items()):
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
