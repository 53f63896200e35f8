"""A map as a table, and where `testbed sense intensity` writes it."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from testbed import InputError
from testbed.formats import atomic_write, write_csv
from testbed_sensing.intensity.bins import MEANINGS, Bins, Map
from testbed_sensing.intensity.survey import Seen

COLUMNS = ["region", "hour", "intensity", "low", "high", "hits", "unit"]


def destinations(outputs: Sequence[Path]) -> list[Path]:
    """Return the files to write, checked before the long work starts."""
    files: list[Path] = []
    for path in outputs:
        files += [path] if path.suffix and not path.is_dir() else [path / "intensity.csv", path / "intensity.html"]
    for path in files:
        if path.suffix.lower() not in (".csv", ".html"):
            raise InputError("-o takes a .csv file, an .html file or a folder", path)
    return files


def rows(bins: Bins, found: Map) -> list[list[Any]]:
    """Return a row of `COLUMNS` for each region and hour. `hits` are the located ones."""
    located, _ = bins.located()
    return [
        [
            name,
            hour,
            *(None if end is None else float(f"{end[region, hour]:.6g}") for end in vars(found).values()),
            int(hits),
            MEANINGS[bins.per],
        ]
        for region, name in enumerate(bins.regions.names)
        for hour, hits in enumerate(located[region])
    ]


def write(seen: Seen, found: Map, files: Sequence[Path], title: str, as_json: bool) -> None:
    """Write each file, and print the table unless it went to a file."""
    table, text = rows(seen.bins, found), io.StringIO()
    write_csv(COLUMNS, table, text)
    for path in files:
        if path.suffix.lower() == ".csv":
            with atomic_write(path) as stream:
                stream.write(text.getvalue().encode())
        else:
            from testbed_sensing.intensity.page import write_map_page

            write_map_page(path, title, seen, found)
    if as_json:
        records = [dict(zip(COLUMNS[:-1], row[:-1], strict=True)) for row in table]
        print(json.dumps({"unit": MEANINGS[seen.bins.per], "facts": seen.facts, "notes": seen.notes, "map": records}))
    elif not any(path.suffix.lower() == ".csv" for path in files):
        sys.stdout.write(text.getvalue())
