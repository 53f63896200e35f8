"""`testbed judge`, `testbed pool` and `testbed agree`."""

import dataclasses
import functools
import getpass
import inspect
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import testbed
from testbed.cli import options

if TYPE_CHECKING:
    from testbed_judging.desk import Desk
    from testbed_judging.texts import Texts

log = logging.getLogger("testbed")
_RUN = "Run files, or stored runs by id or as NAME:SYSTEM."
Measure = Annotated[str, typer.Option("-m", "--measure", metavar="NAME", help="The measure that compares the runs.")]


@dataclasses.dataclass(frozen=True)
class _Shared:
    """The arguments that `judge` and `pool` have in common."""

    given: Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUN)]
    into: Annotated[Path, typer.Option(metavar="FILE", help="The file of judgments, which only grows.")]
    measure: Measure = "nDCG@10"
    strategy: Annotated[str, typer.Option(metavar="METHOD", help="How to choose what to judge.")] = "compare"
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="Judgments that exist already.")] = None
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="A model's grades, which are no judgments.")] = (
        None
    )
    depth: Annotated[int | None, typer.Option(metavar="N", help="Pool each run deeper than the measure looks.")] = None
    top_grade: Annotated[int, typer.Option(metavar="N", min=1, max=9, help="The highest grade; 1 for yes or no.")] = 3
    check: Annotated[float, typer.Option(metavar="SHARE", min=0, max=1, help="The share to draw at random.")] = 0.5
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed of the sample.")] = 0
    doc_fields: Annotated[str | None, typer.Option(metavar="A,B", help="Fields to show. [default: title,text]")] = None
    runs: options.Runs = Path("runs")
    encoding: options.Encoding = "utf-8"
    plugins: options.Plugins = None

    def desk(self) -> "Desk":
        from testbed_judging.desk import Desk
        from testbed_judging.pool import Pool

        runs, strategy = _read(self.given, self.runs, self.encoding), options.method(self.strategy)
        keys = {name: getattr(self, name) for name in ("labels", "depth", "top_grade", "encoding")}
        return Desk(Pool(runs, self.measure, self.qrels, strategy, self.seed, **keys), self.into, self.check)

    def texts(self, desk: "Desk", docs: str, topics: Path) -> "Texts":
        from testbed_judging.texts import Texts

        fields = [name.strip() for name in self.doc_fields.split(",")] if self.doc_fields else None
        return Texts(desk.pool, docs, topics, fields, self.encoding)


def _sharing(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `_Shared` in place of a command's first parameter."""
    shared, (_, *own) = inspect.signature(_Shared).parameters, inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(_Shared(**{name: arguments.pop(name) for name in shared}), **arguments)

    given, into, *others = shared.values()
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (given, into, *own, *others)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


@_sharing
def judge(
    shared: _Shared,
    docs: Annotated[str, typer.Option(metavar="FILE", help="The documents: a file, a folder or a quoted glob.")],
    topics: Annotated[Path, typer.Option(metavar="FILE", help="The topics.")],
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 for any free one.")] = 0,
    stretch: Annotated[int, typer.Option(metavar="N", min=1, help="Stay on a topic for about so many pairs.")] = 6,
) -> None:
    """Serve a page on this machine for judging the runs' results, and print its address. Ctrl-C stops it."""
    from testbed_judging.server import serve

    desk = shared.desk()
    serve(desk, shared.texts(desk, docs, topics), port, stretch)


@_sharing
def pool(
    shared: _Shared,
    size: Annotated[int | None, typer.Option(metavar="N", min=1, help="Write a sheet of so many pairs.")] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="The sheet to write.")] = None,
    read: Annotated[Path | None, typer.Option(metavar="FILE", help="Take back a sheet, as CSV or a workbook.")] = None,
    assessor: Annotated[str, typer.Option(metavar="NAME", help="Who filled it in. [default: your login]")] = "",
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write all judgments as TREC qrels.")] = None,
    docs: Annotated[str | None, typer.Option(metavar="FILE", help="The documents, for the sheet's texts.")] = None,
    topics: Annotated[Path | None, typer.Option(metavar="FILE", help="The topics, for the sheet's texts.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="RUN", help="Test the others against this run.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a sheet of results to judge, or take one back. With neither, print the runs' estimated scores."""
    from testbed import report
    from testbed_judging import sheet, standings

    into, run_files = shared.into, [run for run in shared.given if Path(run).exists()]
    if (size is None) != (output is None) or (docs is None) != (topics is None):
        raise testbed.Error("--size goes with -o, and --docs with --topics")
    if into.resolve() in [path.resolve() for path in (output, export) if path]:
        raise testbed.Error(f"{into} holds the judgments, so it will not be overwritten")
    options.spare_inputs(export, shared.qrels, shared.labels, docs, topics, read, *run_files)
    if not (into.exists() or output or read or shared.qrels):
        raise testbed.InputError("there are no judgments yet; start with `judge`, or with --size N -o sheet.csv", into)
    desk = shared.desk()
    if read:
        new, blank = sheet.read_sheet(desk, read, assessor or getpass.getuser(), shared.encoding)
        log.info("%s: %d new rows are saved in %s, and %d have no grade", read, new, into, blank)
    texts = shared.texts(desk, docs, topics) if docs and topics else None
    if size and output:
        log.info("%s has %d pairs to judge", output, sheet.write_sheet(desk, size, output, texts))
    if export:
        standings.write_qrels(export, desk.pool.qrels(), desk.journal.grades())
    if as_json:
        print(json.dumps(desk.pool.result(baseline).summary() if baseline else standings.summary(desk.pool), indent=2))
    elif baseline:
        report.print_result(desk.pool.result(baseline))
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
