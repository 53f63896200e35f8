"""The commands `run` and `export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from testbed.cli.options import Json, Plugins, Runs, write_bytes
from testbed.cli.versions import Data, Id


def run(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The experiment file.")],
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of the data. [default: the file's]")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a dotted key to a TOML value or plain text. Repeatable."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Compute again what is stored.")] = False,
    time: Annotated[
        bool, typer.Option("--time", help="Also measure each system's time and size, with nothing shared or cached.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
    ] = None,
    runs: Runs = Path("runs"),
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Run an experiment and compare its systems."""
    from testbed.experiment.api import run_experiment
    from testbed.experiment.results import with_costs
    from testbed.report import print_result
    from testbed.store.store import Store

    version, result = run_experiment(file, store := Store(runs), data, overrides or (), force, scheduler)
    if time:
        from testbed.versions.timing import time_systems

        time_systems(version, store)
    with_costs(result, store)
    if as_json:
        print(json.dumps(result.summary(), indent=1))
    else:
        print_result(result)


def export(
    id: Id,
    what: Annotated[
        str, typer.Option(metavar="PART", help="output, scores, model, or an extra table such as queries.")
    ] = "output",
    data: Data = None,
    runs: Runs = Path("runs"),
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Write a stored run's output to standard output; a ranking as a TREC run."""
    from testbed.versions.catalogue import Catalogue
    from testbed.versions.export import export as exported
    from testbed.versions.locate import Locator

    catalogue = Catalogue(runs)
    write_bytes(exported(catalogue.find(id), what, catalogue.store, Locator(runs, data), as_json))


COMMANDS = {"run": run, "export": export}
