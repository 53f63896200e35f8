"""Results as CSV, at full precision: a row for each system, and a group of columns for each experiment."""

import io
import itertools
from collections.abc import Sequence
from typing import Any

from testbed.analysis.result import Result
from testbed.formats.tables.csv_writer import write_csv
from testbed.report import overview
from testbed.report.layout import Layout

Columns = dict[str, dict[str, Any]]


def report(results: Sequence[Result], layout: Layout) -> str:
    """Return columns such as `AP`, `AP low`, `AP p` and `AP p vs lm`; for one of several, `vaswani AP`."""
    columns: Columns = {}
    for label, result in zip(overview.labels(results), results, strict=True):
        columns |= _columns(result, f"{label} " if len(results) > 1 else "")
    stream, systems = io.StringIO(), overview.table(results, list(map(layout.name, layout.systems))).systems
    write_csv(
        ["system", *columns], [[name, *(column.get(name) for column in columns.values())] for name in systems], stream
    )
    return stream.getvalue()


def _columns(result: Result, prefix: str) -> Columns:
    columns: Columns = {}
    for record in sorted(result.records(), key=lambda record: result.measures.index(record["measure"])):
        system, measure, baseline, _ = (record.pop(key) for key in ("system", "measure", "baseline", "run"))
        against = "" if baseline in (None, *result.baselines[:1]) else f" vs {baseline}"
        for key, value in record.items():
            name = "" if key == "score" else f" {key}" if key in ("low", "high") else f" {key}{against}"
            columns.setdefault(prefix + measure + name, {})[system] = value
    for name, standing in result.systems.items():
        facts = {} if standing.unjudged is None else {"unjudged": standing.unjudged}
        for key, value in {"run": standing.run, **facts, **dict(standing.cost or ())}.items():
            columns.setdefault(prefix + key, {})[name] = value
    for name, part in result.collections.items():
        columns |= _columns(part, f"{prefix}{name} ")
        for row, key in itertools.product(result.borrowed, ("own", "defaults")):
            if row.collection == name:
                columns.setdefault(f"{prefix}{name} {result.deciding} {key}", {})[row.system] = getattr(row, key)
    return columns
