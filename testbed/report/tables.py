"""A result as tables of text. The terminal, notebooks and every kind of report share these words and numbers."""

import html
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from testbed.analysis.result import Contrast, Effect, Interval, Result, SystemResult
from testbed.core.exhibits import Listing, Value
from testbed.core.text import printable, setting

BETTER, WORSE, ALIKE = "▲", "▼", "≈"
CONTRAST_COLUMNS = ["Δ", "95% CI of Δ", "d", "W/T/L", "p"]


def decimals(values: Iterable[float | None]) -> int:
    """Return how many decimals suit a column: four for scores up to 10, fewer for large and more for small ones."""
    largest = max((abs(value) for value in values if value and math.isfinite(value)), default=1.0)
    magnitude = math.floor(math.log10(largest))
    return max(0, 4 - magnitude) if magnitude > 0 else min(12, max(4, 2 - magnitude))


def number(value: float | None, places: int = 4, sign: str = "") -> str:
    """Return a number, or a dash for one that is missing."""
    return "–" if value is None or math.isnan(value) else f"{value:{sign}z.{places}f}"


def span(interval: Interval | None, places: int, sign: str = "") -> str:
    """Return an interval in brackets."""
    return "–" if interval is None else f"[{number(interval[0], places, sign)}, {number(interval[1], places, sign)}]"


def p_value(p: float | None) -> str:
    """Return a p-value to three decimals."""
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def settings(params: Mapping[str, Any]) -> str:
    """Return parameters as `key=value`, leaving out those that are not set."""
    return ", ".join(f"{key}={setting(value)}" for key, value in params.items() if value not in (None, [], ()))


def plural(noun: str) -> str:
    """Return `topics` or `queries`."""
    return noun[:-1] + "ies" if noun.endswith("y") and noun[-2:-1] not in "aeiou" else noun + "s"


def count(how_many: int, noun: str) -> str:
    """Return `1 topic` or `1,000 topics`."""
    return f"{how_many:,} {noun if how_many == 1 else plural(noun)}"


def size(result: Result) -> str:
    """Return how many units and groups a result has."""
    if not result.units:
        return "not scored"
    if result.collections:
        wholes = {part.part_of or name for name, part in result.collections.items()}
        return f"{count(result.units, result.unit)} in {count(len(wholes), 'collection')}"
    return count(result.units, result.unit) + (f" in {count(result.groups, 'group')}" if result.groups else "")


def tuned(result: Result) -> list[str]:
    """Return the systems that were swept or fitted."""
    systems = (pair for part in (result, *result.collections.values()) for pair in part.systems.items())
    found = {name for name, system in systems if system.cells or system.learned}
    return [name for name in result.systems if name in found]


def how_tuned(result: Result) -> str:
    """Return where the tuned systems' parameters come from."""
    parts = [result, *result.collections.values()]
    if any(part.tuned_on for part in parts):
        return "tuned on other collections"
    folds = max(part.folds for part in parts)
    return f"cross-validated in {folds} folds" if folds > 1 else "tuned on a training split"


def doubted(result: Result) -> list[str]:
    """Return the systems with a verdict that rests on unjudged results, in any collection."""
    parts = (result, *result.collections.values())
    return list(dict.fromkeys(c.system for part in parts for c in part.contrasts if c.rests_on_unjudged))


def choices(system: SystemResult) -> list[tuple[str, int]]:
    """Return what a sweep chose and in how many folds, the most frequent first."""
    texts = (", ".join(f"{key}={setting(value)}" for key, value in params.items()) for params in system.chosen)
    return Counter(texts).most_common()


def places_of(result: Result, measure: str) -> int:
    """Return the decimals with which a measure is shown."""
    if result.digits is not None:
        return result.digits
    return decimals(system.scores[measure] for system in result.systems.values())


def mark(result: Result, contrast: Contrast | None) -> str:
    """Return the sign of a significant difference, or nothing."""
    if contrast is None or not contrast.significant:
        return ""
    return BETTER if result.improves(contrast) else WORSE


def heading(result: Result) -> str:
    """Return one line that says what was compared."""
    version = f", version {result.version}" if result.version else ""
    return f"{result.experiment}: {size(result)}{version}" if result.experiment else size(result)


def measure_title(result: Result, measure: str) -> str:
    """Return a measure's name, with its direction where that is unusual."""
    return f"{measure} (lower is better)" if measure in result.lower_is_better else measure


def test_name(result: Result) -> str:
    """Return the test in words."""
    name = "paired t-test" if result.test == "t" else "paired permutation test"
    return f"{name}{' by group' if result.groups else ''}, Holm's correction"


def legend(result: Result) -> list[str]:
    """Return the sentences that a reader needs to read the tables rightly."""
    lines = []
    if any(contrast.p is not None for contrast in result.contrasts):
        lines.append(f"{BETTER} better, {WORSE} worse at p < 0.05 ({test_name(result)}). W/T/L: wins, ties, losses.")
    elif (result.groups or result.units) == 1:
        lines.append(f"One {'group' if result.groups else result.unit} gives no interval and no test.")
    names = ", ".join(tuned(result))
    if names and (result.collections or result.tuned_on):
        lines.append(f"{how_tuned(result).capitalize()}: {names}.")
    elif names and result.folds > 1:
        lines.append(f"Cross-validated in {result.folds} folds, which intervals and tests allow for: {names}.")
    elif names and result.folds:
        lines.append(f"Tuned on the training split, which is not reported: {names}.")
    if untested := [name for name, system in result.systems.items() if not system.compare] + [
        measure for measure in result.measures if measure in result.descriptive
    ]:
        lines.append(f"Shown but not tested: {', '.join(untested)}.")
    if any(same(contrast) for contrast in result.contrasts):
        lines.append('"same": the two systems do not differ.')
    for where, part in [("", result), *((f" in {name}", part) for name, part in result.collections.items())]:
        if doubts := [contrast for contrast in part.contrasts if contrast.rests_on_unjudged]:
            who = ", ".join(dict.fromkeys(contrast.system for contrast in doubts))
            lines.append(f"Warning: unjudged results could change the verdict on {doubts[0].measure} for {who}{where}.")
    return lines


def same(contrast: Contrast) -> bool:
    """Return whether two systems score alike on every unit or, if the measure is no mean, on every subsample."""
    return contrast.interval == (0, 0) if contrast.wins is None else contrast.wins == contrast.losses == 0


def contrast_cells(result: Result, contrast: Contrast) -> list[Value]:
    """Return a contrast under `CONTRAST_COLUMNS`."""
    places = places_of(result, contrast.measure)
    return [
        "same" if same(contrast) else number(contrast.difference, places, "+"),
        "" if same(contrast) else span(contrast.interval, places, "+"),
        "" if same(contrast) else number(contrast.effect_size, 2, "+"),
        "–" if contrast.wins is None else f"{contrast.wins}/{contrast.ties}/{contrast.losses}",
        f"{mark(result, contrast)} {p_value(contrast.p)}".strip(),
    ]


def measure_listing(result: Result, measure: str) -> Listing:
    """Return every system's score on one measure, and its test against the first baseline."""
    places, rows = places_of(result, measure), list[list[Value]]()
    tests = {name: result.contrast(name, measure) for name in result.systems}
    extra = CONTRAST_COLUMNS if any(tests.values()) else []
    for name, system in result.systems.items():
        row: list[Value] = [name, number(system.scores[measure], places), span(system.interval.get(measure), places)]
        if contrast := tests[name]:
            row += contrast_cells(result, contrast)
        elif extra:
            row += ["baseline" if name == result.baselines[0] else "", *[""] * (len(extra) - 1)]
        rows.append(row)
    return _tests(result, measure_title(result, measure), ["system", measure, "95% CI", *extra], rows)


def pairs_listing(result: Result, measure: str) -> Listing:
    """Return the tests on one measure that are not against the first baseline."""
    others = [c for c in result.contrasts if c.measure == measure and c.baseline not in result.baselines[:1]]
    rows = [[c.system, c.baseline, *contrast_cells(result, c)] for c in others]
    title = f"{measure}: {'other ' if result.baselines else ''}pairs"
    return _tests(result, title, ["system", "against", *CONTRAST_COLUMNS], rows)


def _tests(result: Result, title: str, columns: list[str], rows: list[list[Value]]) -> Listing:
    """A mean over collections has no effect size."""
    if result.collections and columns[-3:] == CONTRAST_COLUMNS[-3:]:
        columns, rows = columns[:-3] + columns[-2:], [row[:-3] + row[-2:] for row in rows]
    return Listing(title=title, columns=columns, rows=rows)


def chosen_listing(result: Result) -> Listing:
    """Return what each sweep chose, and in how many folds."""
    rows: list[list[Value]] = [
        [name, len(system.cells), f"{folds}/{len(system.chosen)}", choice]
        for name, system in result.systems.items()
        for choice, folds in choices(system)
    ]
    columns = ["sweep", "cells", plural(chooser(result)), "choice"]
    return Listing(title=f"Chosen by {result.deciding}", columns=columns, rows=rows)


def chooser(result: Result) -> str:
    """Return what a sweep makes one choice for."""
    return "collection" if result.tuned_on else "fold"


def source(effect: Effect) -> str:
    """Return the choices that an effect comes from."""
    return " × ".join(effect.choices) or "higher interactions"


def effects_listing(result: Result) -> Listing:
    """Return the component effects of every grid."""
    rows: list[list[Value]] = [
        [name, f"{effect.share:.1%}", source(effect)]
        for name, system in result.systems.items()
        for effect in system.effects
    ]
    title = f"Share of the variation in {result.deciding} among cells"
    return Listing(title=title, columns=["sweep", "share", "source"], rows=rows)


def cell_texts(listing: Listing) -> tuple[list[str], list[list[str]], list[bool]]:
    """Return a table's header and cells as printable text, and whether each column is of numbers, set flush right."""
    width = max([len(listing.columns), *map(len, listing.rows)])
    columns = [[row[at] if at < len(row) else None for row in listing.rows] for at in range(width)]
    texts = [_column_texts(column) for column in columns]
    right = [_numeric(column, first=at == 0) for at, column in enumerate(columns)]
    header = [printable(name) for name in listing.columns] + [""] * (width - len(listing.columns))
    return header, [list(row) for row in zip(*texts, strict=True)], right


def _column_texts(column: Sequence[Value]) -> list[str]:
    floats = [cell for cell in column if isinstance(cell, float)]
    places = 0 if all(map(float.is_integer, floats)) and max(map(abs, floats), default=0) > 1 else decimals(floats)
    return [
        number(cell, places) if isinstance(cell, float) else "" if cell is None else printable(str(cell))
        for cell in column
    ]


def _numeric(column: Sequence[Value], first: bool) -> bool:
    texts = [cell for cell in column if isinstance(cell, str) and cell]
    figures = set(f"0123456789.,+-–%/[]< {BETTER}{WORSE}{ALIKE}")
    return not texts or (not first and all(text in ("baseline", "same") or figures.issuperset(text) for text in texts))


def listing_text(listing: Listing) -> str:
    """Return a table in aligned columns. Nothing is cut or wrapped, so a pipe gets every value whole."""
    from rich.cells import cell_len

    header, rows, right = cell_texts(listing)
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        return "  ".join(p + c if r else c + p for c, p, r in zip(cells, pads, right, strict=True)).rstrip()

    title = [] if listing.title in listing.columns else [printable(listing.title)]
    lines = [
        *title,
        line(header),
        line(["─" * width for width in widths]),
        *map(line, rows),
        printable(listing.note, "\n"),
    ]
    return "\n".join(lines).strip("\n")


def listing_html(listing: Listing) -> str:
    """Return a table as an HTML element."""
    header, rows, right = cell_texts(listing)

    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if flush else "left" for flush in right)
        parts = (
            f'<{tag} class="{side}" style="text-align:{side}">{html.escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    body = "\n".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
