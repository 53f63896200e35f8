"""`plugins`: see, start and check plugins."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import testbed
from testbed.cli import options
from testbed.core import registry

Kind = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Only this kind, such as ranker.")]


def list_methods(
    kind: Kind = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the full reference, with the hooks.")] = False,
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Show each method's kind, package, parameters and defaults."""
    from testbed import report
    from testbed.cli import reference

    entries = reference.entries(_kinds(kind))
    if as_json:
        print(json.dumps(entries, indent=2))
    elif markdown:
        print(reference.markdown(entries), end="")
    else:
        report.print_listing(reference.listing(entries))


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new method's name, such as my-smoother.")],
    kind: Annotated[
        str, typer.Option("--kind", metavar="KIND", help="Such as smoother, ranker, prior or task.")
    ] = "ranker",
    folder: Annotated[Path | None, typer.Option("-o", "--output", metavar="DIR", help="[default: NAME]")] = None,
) -> None:
    """Write an installable plugin package, with a working example, a test and an experiment."""
    from testbed.testing.scaffold import write_plugin

    for file in write_plugin(name, kind, folder or Path(name)):
        print(file)


def check(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A method's name or inline table, or a plugin's package.")
    ],
    kind: Kind = None,
    experiment: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A small experiment for a task. [default: experiment.toml]")
    ] = None,
    as_json: options.Json = False,
    plugins: options.Plugins = None,
) -> None:
    """Run the named checks on a method, or on all of a plugin's. Exit 1 if any fails."""
    from testbed import report, testing
    from testbed.testing.trial import kit_experiment

    rows: list[list[Any]] = []
    for method in _named(options.method(name), _kinds(kind)):
        beside = (
            Path("experiment.toml") if kit_experiment(method) is None and Path("experiment.toml").exists() else None
        )
        rows += [[str(method), found.check, found.problem] for found in testing.check(method, experiment or beside)]
    if as_json:
        print(json.dumps([dict(zip(("method", "check", "problem"), row, strict=True)) for row in rows], indent=2))
    else:
        cells = [[method, name, f"FAILED: {problem}" if problem else "ok"] for method, name, problem in rows]
        report.print_listing(testbed.Listing(title="Checks", columns=["Method", "Check", "Result"], rows=cells))
    if any(problem for *_, problem in rows):
        raise typer.Exit(1)


def _kinds(kind: str | None) -> list[str]:
    kinds = registry.current().kinds()
    if kind is not None and kind.replace("-", "_") not in kinds:
        raise testbed.Error(f"there is no kind {kind!r}. Choose from: {', '.join(kinds).replace('_', '-')}.")
    return kinds if kind is None else [kind.replace("-", "_")]


def _named(given: Any, kinds: list[str]) -> list[Any]:
    wanted = given.get("name") if isinstance(given, dict) else given
    offers = [(kind, offer) for kind in kinds for same in registry.current().offers(kind).values() for offer in same]
    methods = [testbed.find_method(kind, given) for kind, offer in offers if offer.name == wanted]
    packages = {wanted, str(wanted).replace("-", "_"), f"testbed_{wanted}".replace("-", "_")}
    methods = methods or [testbed.find_method(kind, offer.name) for kind, offer in offers if offer.plugin in packages]
    if not methods:
        raise testbed.Error(f"no method or plugin is called {wanted!r}. See `testbed plugins list`.")
    return methods


COMMANDS = {"plugins list": list_methods, "plugins new": new, "plugins check": check}
