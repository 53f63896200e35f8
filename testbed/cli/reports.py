"""The command that reports stored results."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer

from testbed.cli.options import Json, Plugins, Runs


def report(
    ids: Annotated[
        list[str],
        typer.Argument(metavar="ID...", help="A run, a version, a unique prefix of either, or an experiment's name."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .html, .md, .tex or .csv instead of printing."),
    ] = None,
    runs: Runs = Path("runs"),
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Report stored results. Several experiments make one table, with a group of columns each."""
    from testbed import report, versions

    results = [versions.load_result(runs, id) for id in dict.fromkeys(ids)]
    if output:
        logging.getLogger("testbed").info("wrote %s", report.write_report(results, output))
    if as_json:
        summaries = [result.summary() for result in results]
        print(json.dumps(summaries if len(ids) > 1 else summaries[0], indent=2))
    elif not output:
        report.print_result(results)


COMMANDS = {"report": report}
