"""The table of a report: a row for each system, and columns for the experiments' measures or for the collections."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from testbed.analysis.result import Result, SystemResult
from testbed.report import tables

NEITHER, MEAN = "·", "Mean"


@dataclass(frozen=True)
class ShownScore:
    """One cell of the table."""

    text: str
    interval: str = ""
    marks: str = ""
    best: bool = False


class Column(NamedTuple):
    """A heading, under that of its experiment if there are several, and a cell for each block and system."""

    group: str
    name: str
    cells: dict[tuple[str, str], ShownScore]

    @property
    def title(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass(frozen=True)
class Table:
    """Scores. With collections as the columns there is a block of rows for each measure; otherwise one, unnamed."""

    systems: list[str]
    blocks: list[str]
    columns: list[Column]

    def rows(self, block: str) -> dict[str, list[ShownScore]]:
        """Return each system's cells in a block."""
        return {name: [c.cells.get((block, name), ShownScore("–")) for c in self.columns] for name in self.systems}

    def groups(self) -> dict[str, int]:
        """Return how many columns each experiment has, if there are several."""
        names = [column.group for column in self.columns if column.group]
        return {name: names.count(name) for name in names}

    def parts(self, fits: Callable[["Table"], bool]) -> Iterator["Table"]:
        """Yield the columns as several tables that each fit. An experiment is split only if it cannot fit."""
        start = 0
        while start < len(self.columns):
            end = start + 1
            while end < len(self.columns) and fits(Table(self.systems, self.blocks, self.columns[start : end + 1])):
                end += 1
            groups = [column.group for column in self.columns[start : end + 1]]
            if end < len(self.columns) and groups[0] != groups[-1]:
                end = start + groups.index(groups[-1])
            yield Table(self.systems, self.blocks, self.columns[start:end])
            start = end


def labels(results: Sequence[Result]) -> list[str]:
    """Return a distinct name for each result. Versions of one experiment are told apart by their ids."""
    names = [result.experiment or "comparison" for result in results]
    versioned = [f"{name} {result.version or ''}".strip() for name, result in zip(names, results, strict=True)]
    longer = [long if names.count(name) > 1 else name for name, long in zip(names, versioned, strict=True)]
    return [f"{name} ({at})" if longer.count(name) > 1 else name for at, name in enumerate(longer, 1)]


def systems(results: Sequence[Result]) -> list[str]:
    """Return the systems of all results, each once."""
    return list(dict.fromkeys(name for result in results for name in result.systems))


def table(results: Sequence[Result], order: Sequence[str] = ()) -> Table:
    """Return the scores of all results. The systems in `order` come first."""
    groups, columns = labels(results) if len(results) > 1 else [""], list[Column]()
    by_collection = any(result.collections for result in results)
    for group, result in zip(groups, results, strict=True):
        if not by_collection:
            columns += [
                Column(group, m, {("", n): _score(result, n, m) for n in result.systems}) for m in result.measures
            ]
            continue
        for title, part in [*_wholes(result).items(), (MEAN if result.collections else "all", result)]:
            cells = {(m, name): _score(part, name, m) for m in part.measures for name in part.systems}
            columns.append(Column(group, title, cells))
    blocks = dict.fromkeys(block for column in columns for block, _ in column.cells)
    names = systems(results)
    return Table(list(dict.fromkeys([*(name for name in order if name in names), *names])), list(blocks), columns)


def _wholes(result: Result) -> dict[str, Result]:
    """Return each collection's result. One that has parts gets their mean, with no test."""
    members: dict[str, list[Result]] = {}
    for name, part in result.collections.items():
        members.setdefault(part.part_of or name, []).append(part)

    def averaged(parts: list[Result], name: str) -> SystemResult:
        values = {measure: [part.systems[name].scores[measure] for part in parts] for measure in result.measures}
        scores = {m: None if None in each else fmean(v or 0 for v in each) for m, each in values.items()}
        return SystemResult(scores=scores, compare=result.systems[name].compare)

    def whole(parts: list[Result]) -> Result:
        means = {name: averaged(parts, name) for name in parts[0].systems}
        return parts[0].model_copy(update={"systems": means, "contrasts": []})

    return {name: whole(parts) if len(parts) > 1 else parts[0] for name, parts in members.items()}


def leaders(result: Result, measure: str) -> list[str]:
    """Return the compared systems that have the best score, if the measure is one of quality."""
    scores = {n: score for n, s in result.systems.items() if s.compare and (score := s.scores[measure]) is not None}
    top = (min if measure in result.lower_is_better else max)(scores.values(), default=None)
    return [name for name, score in scores.items() if score == top and measure not in result.descriptive]


def _score(result: Result, name: str, measure: str) -> ShownScore:
    system, places = result.systems[name], tables.places_of(result, measure)
    marks = [tables.mark(result, result.contrast(name, measure, baseline)) for baseline in result.baselines]
    return ShownScore(
        text=tables.number(system.scores[measure], places),
        interval=tables.span(system.interval[measure], places) if system.interval.get(measure) else "",
        marks="".join(mark or NEITHER for mark in marks) if any(marks) else "",
        best=len(result.systems) > 1 and name in leaders(result, measure),
    )


def caption(
    results: Sequence[Result], bold: bool = True, name: Callable[[str], str] = str, prose: Callable[[str], str] = str
) -> str:
    """Return what the table shows, and what its marks mean. `name` and `prose` escape names and all other text."""

    def listed(names: Sequence[str]) -> str:
        return ", ".join(map(name, names))

    about: dict[str, list[str]] = {}
    for label, result in zip(labels(results), results, strict=True):
        facts = []
        if result.baselines:
            facts.append(f"baseline{'s' * (len(result.baselines) > 1)} {listed(result.baselines)}")
        if tuned := tables.tuned(result):
            fixed = [each for each in result.systems if each not in tuned]
            who = listed(tuned) if len(tuned) < len(fixed) + 3 else f"all but {listed(fixed)}" if fixed else "all"
            facts.append(f"{who} {tables.how_tuned(result)}")
        if untested := [each for each, system in result.systems.items() if not system.compare]:
            facts.append(f"{listed(untested)} not tested")
        facts += [
            f"lower {name(measure)} is better" for measure in result.measures if measure in result.lower_is_better
        ]
        about.setdefault("; ".join(["", *facts]), []).append(f"{name(label)}: {prose(tables.size(result))}")
    parts = [f"{', '.join(sizes)}{facts}." for facts, sizes in about.items()]
    parts += ["The best score is bold."] if bold else []
    if tests := dict.fromkeys(tables.test_name(result) for result in results if result.contrasts):
        parts.append(prose(f"{tables.BETTER} better, {tables.WORSE} worse at p < 0.05 ({'; '.join(tests)})."))
    if any(len(result.baselines) > 1 for result in results):
        parts.append(prose(f"There is a mark for each baseline in turn, and {NEITHER} is neither."))
    if doubted := list(dict.fromkeys(each for result in results for each in tables.doubted(result))):
        parts.append(f"Unjudged results could change a verdict for {listed(doubted)}.")
    return " ".join(parts)
