"""Write what a stored run holds: its output, an extra table, its scores, or the system that it fitted."""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from testbed import registry
from testbed.errors import Error, blame
from testbed.experiment.results import reported
from testbed.formats import write_csv
from testbed.methods import Output
from testbed.store import Outputs, Store
from testbed.versions.catalogue import Found
from testbed.versions.changes import file_names, parameters, upstream, with_files
from testbed.versions.locate import Locator

log = logging.getLogger("testbed")


def export(found: Found, what: str, store: Store, locator: Locator, stream: TextIO, as_json: bool) -> None:
    """Write one part of a run. A version stands for its only system; its scores are those of all its systems."""
    if what == "scores":
        _write(*_scores(found, store), stream, as_json)
        return
    run, *others = found.each_system()
    if others:
        choices = ", ".join(f"{found.version['experiment']}:{name}" for name in found.systems)
        raise Error(f"version {found.id} has several systems. Give a run's id, or one of: {choices}.")
    if what == "model":
        _write_model(run, store, stream, as_json)
        return
    if what not in (parts := ["output", *run.record(store)["extras"]]):
        raise Error(f"run {run.id} has no {what!r}. Choose from: {', '.join([*parts, 'scores', 'model'])}.")
    output = _output(run, store, locator)
    table = output.table if what == "output" else output.extras[what]
    if what == "output" and not as_json and (chunks := _in_own_format(run, table)) is not None:
        stream.flush()
        stream.buffer.writelines(chunks)
        return
    batches = (batch.to_pydict().values() for batch in table.to_batches(1 << 16))
    _write(table.column_names, (row for columns in batches for row in zip(*columns, strict=True)), stream, as_json)


def _output(run: Found, store: Store, locator: Locator) -> Output:
    """Return the output. One that was freed, or never came with the records, is computed again."""
    if output := Outputs(store).load(run.record(store)):
        return output
    from testbed.versions.verify import verify

    log.info("the output of run %s is not in %s, so it is computed again", run.id, store.folder)
    (verdict,) = verify(run, store, locator, restore=True)
    if output := Outputs(store).load(run.record(store)):
        return output
    why = verdict.reason or "today's code does not give the very same one; port the run, and export the new one"
    raise Error(f"the output of run {run.id} cannot be restored: {why}")


def _in_own_format(run: Found, table: Any) -> Iterable[bytes] | None:
    settings, task = dict(run.version["task"]), None
    with contextlib.suppress(Error):
        task = registry.current().find("task", settings.pop("name")).model_construct(**settings)
    with blame(f"the task {run.version['task']['name']}"):
        return task and task.export(table, str(run.system))


def _scores(found: Found, store: Store) -> tuple[list[str], list[list[Any]]]:
    columns, lines = [], []
    for run in found.each_system():
        units, rows = reported(run.version, run.id, store)
        columns = [name for name in dict.fromkeys([*run.scores, *rows]) if name in rows]
        values = zip(units.ids, *(rows[name].tolist() for name in columns), strict=True)
        lines += [[*([] if found.run else [run.system]), *line] for line in values]
    return [*([] if found.run else ["system"]), "unit", *columns], lines


def _write_model(run: Found, store: Store, stream: TextIO, as_json: bool) -> None:
    import tomli_w

    model = run.record(store).get("model")
    if model is None:
        inputs = {name: parameters(run.of(name), store) for name in upstream(run, store)}
        model = {"system": parameters(run, store), "upstream": inputs}
    elif isinstance(model, str) and (model := Outputs(store).value(model)) is None:
        raise Error(f"the fitted system of run {run.id} is not in {store.folder}. Run its experiment with --force.")
    systems = with_files({**model["upstream"], run.system: model["system"]}, file_names(run.version))
    stream.write(
        json.dumps({"systems": systems}) + "\n" if as_json else tomli_w.dumps({"systems": _without_none(systems)})
    )


def _without_none(value: Any) -> Any:
    """TOML has no null: a parameter that is None is left to its default."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value


def _write(columns: Sequence[str], rows: Iterable[Sequence[Any]], stream: TextIO, as_json: bool) -> None:
    if not as_json:
        write_csv(columns, rows, stream)
        return
    stream.write("[")
    for at, row in enumerate(rows):
        known = (None if value != value else value for value in row)
        stream.write(("," if at else "") + "\n" + json.dumps(dict(zip(columns, known, strict=True)), default=str))
    stream.write("\n]\n")
