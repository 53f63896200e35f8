"""The ids of topics and other units: lists of them, and their folds."""

import contextlib
import re
import unicodedata
from typing import Any

from testbed.core.errors import InputError
from testbed.formats.cells.names import Names, key_of
from testbed.formats.opening.files import read_text
from testbed.formats.tables.batches import Batch
from testbed.formats.tables.table import Table
from testbed.identity.sources import files_of

_UNIT_NAMES = ("id", "topic", "qid", "query_id", "topic_id")
_FOLDS = Names(("unit", "fold"), {"unit": _UNIT_NAMES, "fold": ("split",)}, bare=("unit", "fold"))


def read_ids(source: Any, encoding: str = "utf-8") -> list[str]:
    """Read ids, one a line, each once. There may be a header, and lines that start with "# "."""
    ids = []
    for path in files_of(source):
        lines = [line.strip() for line in unicodedata.normalize("NFC", read_text(path, encoding)).split("\n")]
        own = [re.sub(r'^"(.*)"$', r"\1", line.rstrip(",;")) for line in lines if not re.match(r"#(\s|$)", line)]
        own = list(filter(None, own))
        ids += own[1:] if own and key_of(own[0]) in map(key_of, ("unit", *_UNIT_NAMES)) else own
        if not ids:
            raise InputError("there are no ids to read", path)
    return list(dict.fromkeys(ids))


def read_folds(source: Any, encoding: str = "utf-8") -> dict[str, str]:
    """Read the fold of each unit, from two columns with or without a header."""
    table = Table.of(Batch.all_of(source, _FOLDS, encoding), _FOLDS, source)
    labels = table.keys("fold", unique=False).to_pylist()
    numbers = list(map(_whole_number, labels))
    if any(numbers) and not all(numbers):
        row = numbers.index("")
        raise table.error(row, f"the fold {labels[row]!r:.60} is not a whole number, as others are")
    return dict(zip(table.keys("unit").to_pylist(), numbers if any(numbers) else labels, strict=True))


def _whole_number(label: str) -> str:
    """Return one spelling for `1`, `01` and `1.0`, and nothing for what is no whole number."""
    with contextlib.suppress(ValueError):
        if (value := float(label)).is_integer():
            return str(int(value))
    return ""
