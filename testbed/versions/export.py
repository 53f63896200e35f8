"""Write what a stored run holds: its output, an extra table, its scores, or the system that it fitted."""

import contextlib
import io
import itertools
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from testbed.core.errors import Error, blame
from testbed.core.task import Output
from testbed.experiment.results import file_names, recorded_task, reported, with_files
from testbed.formats import write_csv
from testbed.store.evaluations import unit_names
from testbed.store.outputs import Outputs
from testbed.store.store import Store
from testbed.versions.catalogue import Found
from testbed.versions.changes import parameters, upstream
from testbed.versions.locate import Locator

log = logging.getLogger("testbed")


def export(found: Found, what: str, store: Store, locator: Locator, as_json: bool) -> Iterable[bytes]:
    """Return one part of a run. A version stands for its only system; its scores and its model have all systems."""
    if what == "scores":
        return _table(*_scores(found, store), as_json)
    if what == "model":
        return [_model(found, store, as_json).encode()]
    if found.version.collections:
        raise found.choose_collection(f"each collection has its own {what}")
    run = one_system(found)
    if what not in (names := ["output", *run.record(store).saved.extras]):
        raise Error(f"run {run.id} has no {what!r}. Choose from: {', '.join([*names, 'scores', 'model'])}.")
    output = stored_output(run, store, locator)
    parts = output.parts() if what == "output" else iter([output.extras[what]])
    first = next(parts)
    if what == "output" and not as_json and (chunks := _in_own_format(run, first)) is not None:
        return itertools.chain(chunks, (chunk for part in parts for chunk in _in_own_format(run, part) or ()))
    batches = (
        batch.to_pydict().values() for part in itertools.chain([first], parts) for batch in part.to_batches(1 << 16)
    )
    return _table(first.column_names, (row for columns in batches for row in zip(*columns, strict=True)), as_json)


def one_system(found: Found) -> Found:
    """Return a run, or the only system of a version."""
    run, *others = found.each_system()
    if others:
        choices = ", ".join(f"{found.version.experiment}:{name}" for name in found.systems)
        raise Error(f"version {found.id} has several systems. Give a run's id, or one of: {choices}.")
    return run


def stored_output(run: Found, store: Store, locator: Locator) -> Output:
    """Return the output. One that was freed, or never came with the records, is computed again."""
    if output := Outputs(store).load(run.record(store).saved):
        return output
    from testbed.versions.verify import verify

    log.info("the output of run %s is not in %s, so it is computed again", run.id, store.folder)
    (verdict,) = verify(run, store, locator, restore=True)
    if output := Outputs(store).load(run.record(store).saved):
        return output
    why = verdict.reason or "today's code does not give the very same one; port the run, and export the new one"
    raise Error(f"the output of run {run.id} cannot be restored: {why}")


def _in_own_format(run: Found, table: Any) -> Iterable[bytes] | None:
    task = None
    with contextlib.suppress(Error):
        task = recorded_task(run.version)
    with blame(f"the task {run.version.task['name']}"):
        return None if task is None else task.export(table, str(run.system))


def _scores(found: Found, store: Store) -> tuple[list[str], list[list[Any]]]:
    if members := {name: _scores(member, store) for name, member in found.members(store).items()}:
        shared = [column for column in next(iter(members.values()))[0] if all(column in m[0] for m in members.values())]
        return ["collection", *shared], [
            [name, *(line[own.index(column)] for column in shared)]
            for name, (own, rows) in members.items()
            for line in rows
        ]
    columns, lines = [], []
    for run in found.each_system():
        units, rows = reported(run.version, run.id, store)
        columns = [name for name in dict.fromkeys([*run.scores, *rows]) if name in rows and name[:1] != "_"]
        ids = unit_names(store, run.version.units, units.ids)
        values = zip(ids, *(rows[name].tolist() for name in columns), strict=True)
        lines += [[*([] if found.run else [run.system]), *line] for line in values]
    return [*([] if found.run else ["system"]), "unit", *columns], lines


def _model(found: Found, store: Store, as_json: bool) -> str:
    import tomli_w

    systems = {name: system for run in found.each_system() for name, system in final_systems(run, store).items()}
    systems = with_files(systems, file_names(found.version))
    if as_json:
        return json.dumps({"systems": systems}) + "\n"
    return tomli_w.dumps({"systems": _without_none(systems)})


def final_systems(run: Found, store: Store) -> dict[str, Any]:
    """Return a system as it was finally chosen and fitted, after all that it takes."""
    if run.version.collections:
        if not run.version.final.keys() >= set(names := [*upstream(run, store), str(run.system)]):
            raise run.choose_collection(
                f'without tuning.by = "collection", each collection tunes {run.system} for itself'
            )
        return {name: run.version.final[name] for name in names}
    model: Any = run.record(store).model or {"system": {}}
    if isinstance(model, str) and (model := Outputs(store).value(model)) is None:
        raise Error(f"the fitted system of run {run.id} is not in {store.folder}. Run its experiment with --force.")
    if "upstream" in model:  # as format 1 has it
        return {**model["upstream"], run.system: model["system"]}
    cell = (run.cells() or [run])[model.get("cell", 0)]
    taken = [final_systems(run.of(name), store) for name in cell.record(store).inputs]
    return {name: system for some in taken for name, system in some.items()} | {
        str(run.system): parameters(cell, store) | model["system"]
    }


def _without_none(value: Any) -> Any:
    """TOML has no null: a parameter that is None is left to its default."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value


def _table(columns: Sequence[str], rows: Iterable[Sequence[Any]], as_json: bool) -> Iterator[bytes]:
    if not as_json:
        write_csv(columns, rows, text := io.StringIO())
        yield text.getvalue().encode()
        return
    yield b"["
    for separator, row in zip(itertools.chain(["\n"], itertools.repeat(",\n")), rows, strict=False):
        known = (None if value != value else value for value in row)
        yield (separator + json.dumps(dict(zip(columns, known, strict=True)), default=str)).encode()
    yield b"\n]\n"
