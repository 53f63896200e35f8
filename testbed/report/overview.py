"""The table of a report: a row for each system, and a group of columns for each experiment."""

from collections.abc import Sequence
from dataclasses import dataclass

from testbed.analysis.result import Result
from testbed.report import tables

NEITHER = "·"


@dataclass(frozen=True)
class ShownScore:
    """One cell of the table."""

    text: str
    interval: str = ""
    marks: str = ""
    best: bool = False


def labels(results: Sequence[Result]) -> list[str]:
    """Return a distinct name for each result. Versions of one experiment are told apart by their ids."""
    names = [result.experiment or "comparison" for result in results]
    versioned = [f"{name} {result.version or ''}".strip() for name, result in zip(names, results, strict=True)]
    longer = [long if names.count(name) > 1 else name for name, long in zip(names, versioned, strict=True)]
    return [f"{name} ({at})" if longer.count(name) > 1 else name for at, name in enumerate(longer, 1)]


def systems(results: Sequence[Result]) -> list[str]:
    """Return the systems of all results, each once."""
    return list(dict.fromkeys(name for result in results for name in result.systems))


def columns(results: Sequence[Result]) -> list[str]:
    """Return a heading for each cell of a row: its measure, after its experiment if there are several."""
    prefixes = [f"{label} " for label in labels(results)] if len(results) > 1 else [""]
    return [prefix + measure for prefix, result in zip(prefixes, results, strict=True) for measure in result.measures]


def rows(results: Sequence[Result]) -> dict[str, list[ShownScore]]:
    """Return each system's cells: every measure of the first result, then of the next."""
    return {name: [_score(r, name, measure) for r in results for measure in r.measures] for name in systems(results)}


def leaders(result: Result, measure: str) -> list[str]:
    """Return the compared systems that have the best score."""
    scores = {n: score for n, s in result.systems.items() if s.compare and (score := s.scores[measure]) is not None}
    top = (min if measure in result.lower_is_better else max)(scores.values(), default=None)
    return [name for name, score in scores.items() if score == top]


def _score(result: Result, name: str, measure: str) -> ShownScore:
    if name not in result.systems:
        return ShownScore("–")
    system, places = result.systems[name], tables.places_of(result, measure)
    marks = [tables.mark(result, result.contrast(name, measure, baseline)) for baseline in result.baselines]
    return ShownScore(
        text=tables.number(system.scores[measure], places),
        interval=tables.span(system.interval[measure], places) if system.interval.get(measure) else "",
        marks="".join(mark or NEITHER for mark in marks) if any(marks) else "",
        best=len(result.systems) > 1 and name in leaders(result, measure),
    )


def caption(results: Sequence[Result], bold: bool = True) -> str:
    """Return what the table shows, and what its marks mean."""
    parts = []
    for label, result in zip(labels(results), results, strict=True):
        facts = [tables.size(result)]
        if result.baselines:
            facts.append(f"baseline{'s' * (len(result.baselines) > 1)} {', '.join(result.baselines)}")
        if tuned := tables.tuned(result):
            how = f"cross-validated in {result.folds} folds" if result.folds > 1 else "tuned on a training split"
            facts.append(f"{', '.join(tuned)} {how}")
        facts += [f"{name} not tested" for name, system in result.systems.items() if not system.compare]
        facts += [f"lower {measure} is better" for measure in result.lower_is_better]
        parts.append(f"{label}: {'; '.join(facts)}.")
    parts += ["The best score is bold."] if bold else []
    if tests := dict.fromkeys(tables.test_name(result) for result in results if result.contrasts):
        parts.append(
            f"{tables.BETTER} better, {tables.WORSE} worse than the baseline at p < 0.05 ({'; '.join(tests)})."
        )
    if any(len(result.baselines) > 1 for result in results):
        parts.append(f"There is a mark for each baseline in turn, and {NEITHER} is neither.")
    return " ".join(parts)
