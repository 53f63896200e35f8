"""The commands on stored results: `log`, `show`, `diff`, `verify`, `port` and `gc`."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from testbed.cli.options import Json, Plugins, Runs

_MEANS = "A run id, a version id, the start of either, an experiment's name, or NAME:SYSTEM."
Id = Annotated[str, typer.Argument(metavar="ID", help=_MEANS)]
AnyId = Annotated[str | None, typer.Argument(metavar="[ID]", help=f"{_MEANS} Without it, every experiment.")]
Data = Annotated[Path | None, typer.Option("--data", metavar="DIR", help="Find the data here, by name and digest.")]


def log(
    experiment: Annotated[str | None, typer.Argument(metavar="[NAME]", help="List one experiment only.")] = None,
    runs: Runs = Path("runs"),
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """List the versions, newest first, with their runs."""
    from testbed.versions.catalogue import Catalogue
    from testbed.versions.log import log_entries, log_lines

    catalogue = Catalogue(runs)
    entries = log_entries(catalogue, experiment)
    print(json.dumps(entries) if as_json else "\n".join(log_lines(entries)) or f"There are no runs in {runs}.")


def show(id: Id, runs: Runs = Path("runs"), plugins: Plugins = None, as_json: Json = False) -> None:
    """Show a version or a run, with all that produced it."""
    import msgspec

    from testbed.cli.listings import origin_listings
    from testbed.experiment.results import provenance
    from testbed.report import print_result
    from testbed.versions.catalogue import Catalogue
    from testbed.versions.changes import narrowed
    from testbed.versions.history import stored_result

    catalogue = Catalogue(runs)
    found = catalogue.find(id)
    result = stored_result(found, catalogue)
    version = narrowed(found, catalogue.store) if found.run else found.version
    record = msgspec.to_builtins(msgspec.structs.asdict(found.record(catalogue.store) if found.run else version))
    if as_json and found.run:
        origin = {"code": version.code, "libraries": version.libraries, "commit": version.commit}
        place = {"experiment": result.experiment, "version": result.version, "name": found.system, "run": found.run}
        _print_json({**place, "scores": found.scores, **record.pop("saved"), **record, **origin})
    elif as_json:
        summary = result.summary()
        for name, system in result.systems.items():
            summary["systems"][name]["params"] = system.params
        _print_json({key: value for key, value in record.items() if key != "result"} | summary)
    else:
        print_result(result)
        result.provenance = provenance(version)
        print()
        _print_listings(origin_listings(result))


def diff(
    old: Id, new: Id, data: Data = None, runs: Runs = Path("runs"), plugins: Plugins = None, as_json: Json = False
) -> None:
    """Show what differs between two runs or versions, and what it did to the scores."""
    from testbed.cli.listings import diff_listings
    from testbed.core.text import printable
    from testbed.versions.catalogue import Catalogue
    from testbed.versions.diff import diff as compute
    from testbed.versions.locate import Locator

    catalogue = Catalogue(runs)
    found = compute(catalogue.find(old), catalogue.find(new), catalogue.store, Locator(runs, data))
    if as_json:
        _print_json(found)
        return
    _print_listings(diff_listings(found))
    for note in found.notes:
        print(f"\n{printable(note)}")


def verify(
    id: AnyId = None, data: Data = None, runs: Runs = Path("runs"), plugins: Plugins = None, as_json: Json = False
) -> None:
    """Compute stored results again. Exits 0 if identical or equivalent, 1 if changed, and 2 if unavailable."""
    from testbed.cli.listings import verdict_listing
    from testbed.identity.cache import distrusted
    from testbed.versions.catalogue import Catalogue
    from testbed.versions.locate import Locator
    from testbed.versions.verify import SEVERITY
    from testbed.versions.verify import verify as compute

    catalogue, locator = Catalogue(runs), Locator(runs, data)
    with distrusted():  # once for all versions
        verdicts = [verdict for found in catalogue.chosen(id) for verdict in compute(found, catalogue.store, locator)]
    statuses = [verdict.status for verdict in verdicts]
    if id is None and any(path.parent.name == "versions" for path in catalogue.store.damaged):
        statuses.append("unavailable")
    status = max(statuses, key=SEVERITY.index)
    if as_json:
        _print_json({"status": status, "runs": verdicts})
    else:
        _print_listings([verdict_listing(verdicts)])
        print(f"\n{status}")
    raise typer.Exit({"changed": 1, "unavailable": 2}.get(status, 0))


def port(
    id: AnyId = None,
    data: Data = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Also write the report: .html or .md.")
    ] = None,
    runs: Runs = Path("runs"),
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Run stored results on today's code, and report what moved and why. Exits 2 if nothing can be run."""
    from testbed.cli.listings import glue_listings
    from testbed.report import write_page
    from testbed.versions.catalogue import Catalogue
    from testbed.versions.locate import Locator
    from testbed.versions.port import port as compute

    catalogue = Catalogue(runs)
    glues = compute(catalogue.chosen(id), catalogue.store, Locator(runs, data))
    listings = [listing for glue in glues for listing in glue_listings(glue)]
    if as_json:
        _print_json({"ports": glues})
    else:
        _print_listings(listings)
    if output:
        write_page(output, "Glue report", listings, lead="Stored results beside the same experiments on today's code.")
    raise typer.Exit(0 if any(glue.new for glue in glues) else 2)


def gc(
    outputs: Annotated[bool, typer.Option("--outputs", help="Also free rankings and other outputs.")] = False,
    runs: Runs = Path("runs"),
    as_json: Json = False,
) -> None:
    """Free the caches. The records stay, so every result can still be reported and verified."""
    from testbed.identity.artifacts import free_cache
    from testbed.store.store import Store

    freed = {"cache": free_cache(), **Store(runs).free(outputs)}
    sizes = ", ".join(f"{what} {size / 1e6:,.1f} MB" for what, size in freed.items() if size)
    print(json.dumps({"freed_bytes": freed}) if as_json else f"Freed: {sizes or 'nothing'}.")


def _print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, default=dataclasses.asdict))


def _print_listings(listings: Iterable[Any]) -> None:
    from testbed.report.tables import listing_text

    print("\n\n".join(map(listing_text, listings)))


COMMANDS = {"log": log, "show": show, "diff": diff, "verify": verify, "port": port, "gc": gc}
