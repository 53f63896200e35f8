"""Results as CSV, at full precision: a row for each system, and a group of columns for each experiment."""

import io
from collections.abc import Sequence
from typing import Any

from testbed.analysis.result import Result
from testbed.formats.opening.files import write_csv
from testbed.report import overview


def report(results: Sequence[Result]) -> str:
    """Return columns such as `AP`, `AP low`, `AP p` and `AP p vs lm`; with several experiments, `vaswani AP`."""
    columns: dict[str, dict[str, Any]] = {}
    for label, result in zip(overview.labels(results), results, strict=True):
        prefix = f"{label} " if len(results) > 1 else ""
        for record in sorted(result.records(), key=lambda record: result.measures.index(record["measure"])):
            system, measure, baseline, _ = (record.pop(key) for key in ("system", "measure", "baseline", "run"))
            against = "" if baseline in (None, *result.baselines[:1]) else f" vs {baseline}"
            for key, value in record.items():
                name = "" if key == "score" else f" {key}" if key in ("low", "high") else f" {key}{against}"
                columns.setdefault(prefix + measure + name, {})[system] = value
        columns[f"{prefix}run"] = {name: system.run for name, system in result.systems.items()}
    stream = io.StringIO()
    rows = [[name, *(column.get(name) for column in columns.values())] for name in overview.systems(results)]
    write_csv(["system", *columns], rows, stream)
    return stream.getvalue()
