"""The command that reports stored results."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testbed.cli.options import Json, Plugins, Runs
from testbed.core.errors import Error

if TYPE_CHECKING:
    from testbed.analysis.result import Result

Several = list[str] | None


def report(
    ids: Annotated[
        list[str],
        typer.Argument(metavar="ID...", help="A run, a version, a unique prefix of either, or an experiment's name."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .html, .md, .tex or .csv instead of printing."),
    ] = None,
    figure: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Write differences, parameters, collections or cost to .pdf, .svg or .png."),
    ] = None,
    systems: Annotated[Several, typer.Option(metavar="A,B", help="Show these systems, in this order.")] = None,
    measures: Annotated[Several, typer.Option(metavar="A,B", help="Show these measures, in this order.")] = None,
    digits: Annotated[int | None, typer.Option(min=0, max=12, metavar="N", help="The decimals of scores.")] = None,
    name: Annotated[
        Several, typer.Option(metavar="OLD=NEW", help="Rename a system, measure or collection. Repeatable.")
    ] = None,
    latex_name: Annotated[Several, typer.Option(metavar="OLD=CODE", help="The same in .tex, as LaTeX code.")] = None,
    caption: Annotated[str | None, typer.Option(metavar="TEXT", help="The table's caption.")] = None,
    label: Annotated[str, typer.Option(metavar="KEY", help="The table's LaTeX label.")] = "",
    wide: Annotated[bool, typer.Option("--wide", help="Make it a table*, even if it fits a column.")] = False,
    difference: Annotated[
        float | None, typer.Option(min=0, metavar="SIZE", help="Say how many topics it takes to find this difference.")
    ] = None,
    runs: Runs = Path("runs"),
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Report stored results. Several experiments make one table, with a group of columns each."""
    from testbed import report, versions
    from testbed.report.layout import Layout, names_in

    if figure and not output:
        raise Error(f"--figure needs a file to write, such as -o {figure}.pdf")
    if output and not figure and output.suffix.lower() in (".pdf", ".svg", ".png"):
        raise Error(f"{output} is a picture, so it needs --figure. A table goes to .html, .md, .tex or .csv.")
    each = [versions.load_result(runs, id) for id in dict.fromkeys(ids)]
    results, known = _one_for_each_version(each, runs), names_in(each)
    layout = Layout(
        systems=_split(systems, known),
        measures=_split(measures, known),
        digits=digits,
        names=_pairs(name, known),
        latex_names=_pairs(latex_name, known),
        caption=caption,
        label=label,
        wide=wide,
        difference=difference,
    )
    if output:
        path = (
            report.write_figure(results, figure, output, layout)
            if figure
            else report.write_report(results, output, layout)
        )
        logging.getLogger("testbed").info("wrote %s", path)
    if as_json:
        summaries = [result.summary() for result in layout.apply(each)]
        print(json.dumps(summaries if len(ids) > 1 else summaries[0], indent=2))
    elif not output:
        report.print_result(results, layout)


def _one_for_each_version(results: Sequence["Result"], runs: Path) -> list["Result"]:
    """Join the systems of one version, with any tests between them. A cell of a sweep stays apart."""
    from testbed import versions
    from testbed.report.layout import Layout

    joined: list[Result] = []
    for version in dict.fromkeys(result.version for result in results):
        parts = [result for result in results if result.version == version]
        if len(parts) > 1:
            whole = versions.load_result(runs, str(version))
            names = dict.fromkeys(name for part in parts for name in part.systems if name in whole.systems)
            cells = [part for part in parts if names.keys().isdisjoint(part.systems)]
            parts = (Layout(systems=list(names)).apply([whole]) if names else []) + cells
        joined += parts
    return joined


def _split(given: Several, known: Sequence[str]) -> list[str]:
    """Split at commas, but not within a name or a measure's parentheses."""
    parts = (part for text in given or () for part in ([text] if text in known else re.split(r",(?![^()]*\))", text)))
    return list(dict.fromkeys(part if part in known else part.strip() for part in parts if part.strip()))


def _pairs(given: Several, known: Sequence[str]) -> dict[str, str]:
    """Read `OLD=NEW`, where either may hold an equals sign."""
    pairs = {}
    for text in given or ():
        old = max((name for name in known if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
        if not (new := text[len(old) + 1 :].strip()):
            raise Error(f"a name is given as OLD=NEW, such as bm25=BM25, not {text!r}")
        pairs[old.strip()] = new
    return pairs


COMMANDS = {"report": report}
