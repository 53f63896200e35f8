"""`testbed judge`, `testbed pool` and `testbed agree`."""

import getpass
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import testbed
from testbed.cli import options

if TYPE_CHECKING:
    from testbed_judging.desk import Desk

log = logging.getLogger("testbed")
_RUN = "Run files, or stored runs by id or as NAME:SYSTEM."
RunNames = Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUN)]
Into = Annotated[Path, typer.Option(metavar="FILE", help="The file of judgments, which only grows.")]
Measure = Annotated[str, typer.Option("-m", "--measure", metavar="NAME", help="The measure that compares the runs.")]
Strategy = Annotated[str, typer.Option(metavar="METHOD", help="How to choose what to judge.")]
Given = Annotated[Path | None, typer.Option(metavar="FILE", help="Judgments that exist already.")]
Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="A model's grades, which never count as judgments.")]
Depth = Annotated[int | None, typer.Option(metavar="N", help="Pool each run this deep. [default: as the measure]")]
TopGrade = Annotated[int, typer.Option(metavar="N", min=1, max=9, help="The highest grade; 1 for yes or no.")]
Check = Annotated[float, typer.Option(metavar="SHARE", min=0, max=1, help="The share of pairs to draw at random.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the sample.")]
DocFields = Annotated[str | None, typer.Option(metavar="A,B", help="The fields to show. [default: title,text]")]


def judge(
    given: RunNames,
    docs: Annotated[str, typer.Option(metavar="FILE", help="The documents: a file, a folder or a quoted glob.")],
    topics: Annotated[Path, typer.Option(metavar="FILE", help="The topics.")],
    into: Into,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 for any free one.")] = 0,
    measure: Measure = "nDCG@10",
    strategy: Strategy = "compare",
    qrels: Given = None,
    labels: Labels = None,
    depth: Depth = None,
    top_grade: TopGrade = 3,
    check: Check = 0.5,
    seed: Seed = 0,
    doc_fields: DocFields = None,
    runs: options.Runs = Path("runs"),
    encoding: options.Encoding = "utf-8",
    plugins: options.Plugins = None,
) -> None:
    """Serve a page on this machine for judging the runs' results, and print its address. Ctrl-C stops it."""
    from testbed_judging.server import serve
    from testbed_judging.texts import Texts

    keys = {"measure": measure, "qrels": qrels, "labels": labels, "depth": depth, "top_grade": top_grade, "seed": seed}
    desk = _desk(_read(given, runs, encoding), into, check, strategy, encoding=encoding, **keys)
    serve(desk, Texts(desk.pool, docs, topics, _names(doc_fields), encoding), port)


def pool(
    given: RunNames,
    into: Into,
    size: Annotated[int | None, typer.Option(metavar="N", min=1, help="Write a sheet of so many pairs.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="The sheet to write.")] = None,
    read: Annotated[Path | None, typer.Option(metavar="FILE", help="Take back a sheet, as CSV or a workbook.")] = None,
    assessor: Annotated[str, typer.Option(metavar="NAME", help="Who filled it in. [default: your login]")] = "",
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write all judgments as TREC qrels.")] = None,
    docs: Annotated[str | None, typer.Option(metavar="FILE", help="The documents, for the sheet's texts.")] = None,
    topics: Annotated[Path | None, typer.Option(metavar="FILE", help="The topics, for the sheet's texts.")] = None,
    measure: Measure = "nDCG@10",
    strategy: Strategy = "compare",
    qrels: Given = None,
    labels: Labels = None,
    depth: Depth = None,
    top_grade: TopGrade = 3,
    check: Check = 0.5,
    seed: Seed = 0,
    doc_fields: DocFields = None,
    runs: options.Runs = Path("runs"),
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Write a sheet of results to judge, or take one back. With neither, print the runs' estimated scores."""
    from testbed import report
    from testbed_judging import sheet, standings
    from testbed_judging.texts import Texts

    if (size is None) != (output is None) or (docs is None) != (topics is None):
        raise testbed.Error("--size goes with -o, and --docs with --topics")
    if into.resolve() in [path.resolve() for path in (output, export) if path]:
        raise testbed.Error(f"{into} holds the judgments, so it will not be overwritten")
    options.spare_inputs(export, qrels, labels, docs, topics, read, *(run for run in given if Path(run).exists()))
    if not (into.exists() or output or read or qrels):
        raise testbed.InputError("there are no judgments yet; start with `judge`, or with --size N -o sheet.csv", into)
    keys = {"measure": measure, "qrels": qrels, "labels": labels, "depth": depth, "top_grade": top_grade, "seed": seed}
    desk = _desk(_read(given, runs, encoding), into, check, strategy, encoding=encoding, **keys)
    if read:
        new, blank = sheet.read_sheet(desk, read, assessor or getpass.getuser(), encoding)
        log.info("%s: %d new rows are saved in %s, and %d have no grade", read, new, into, blank)
    texts = Texts(desk.pool, docs, topics, _names(doc_fields), encoding) if docs else None
    if size and output:
        log.info("%s has %d pairs to judge", output, sheet.write_sheet(desk, size, output, texts))
    if export:
        standings.write_qrels(export, desk.pool.qrels(), desk.journal.grades())
    if as_json:
        print(json.dumps(standings.summary(desk.pool), indent=2))
    elif not (read or output or export):
        report.print_listing(standings.listing(desk.pool))


def agree(
    first: Annotated[str, typer.Argument(metavar="QRELS", help="One set of judgments.")],
    second: Annotated[str, typer.Argument(metavar="QRELS", help="Another.")],
    given: Annotated[list[str] | None, typer.Argument(metavar="[RUN...]", help=_RUN)] = None,
    measure: Measure = "nDCG@10",
    rel: Annotated[int, typer.Option(metavar="N", help="The lowest relevant grade, for the binary κ.")] = 1,
    runs: options.Runs = Path("runs"),
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Say how far two sets of judgments agree, and whether they order the runs alike."""
    from testbed import formats, report
    from testbed_judging.agreement import agreement, listings

    sides = [formats.read_qrels(side, encoding) for side in (first, second)]
    found = agreement(sides[0], sides[1], _read(given or [], runs, encoding), measure, rel)
    if as_json:
        print(json.dumps(found, indent=2))
    for table in () if as_json else listings(found, rel):
        report.print_listing(table)
        print()


def _read(names: list[str], store: Path, encoding: str) -> "dict[str, testbed.Run]":
    def read(name: str) -> testbed.Run:
        if Path(name).exists():
            return testbed.formats.read_run(name, encoding=encoding)
        try:
            table = testbed.read_output(name, store).table
        except testbed.Error as error:
            raise testbed.Error(f"there is no file {name}, and {error}") from None
        if not {"doc", "score"} <= set(table.column_names):
            raise testbed.Error(f"the stored run {name} is no ranking")
        return testbed.Run.from_table(table)

    return {name: read(name) for name in names}


def _desk(runs: "dict[str, testbed.Run]", into: Path, check: float, strategy: str, **keys: Any) -> "Desk":
    from testbed_judging.desk import Desk
    from testbed_judging.pool import Pool

    return Desk(Pool(runs, strategy=options.method(strategy), **keys), into, check)


def _names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",")] if text else None
