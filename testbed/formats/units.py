"""The ids of topics and other units: lists of them, their folds, and how two files spell them."""

from __future__ import annotations

import contextlib
import logging
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from testbed.errors import InputError
from testbed.formats.blocks import blocks_of
from testbed.formats.files import files_of, read_text
from testbed.formats.names import Names, key_of, listed
from testbed.formats.tables import Table

log = logging.getLogger("testbed")
_UNIT_NAMES = ("id", "topic", "qid", "query_id", "topic_id")
_FOLDS = Names(("unit", "fold"), {"unit": _UNIT_NAMES, "fold": ("split",)}, bare=("unit", "fold"))
_NUMBERED = re.compile(r"(?i:MB)?0*([0-9]+)")


def match_topics(ids: Iterable[str], reference_ids: Iterable[str]) -> dict[str, str]:
    """Return, for each id that has one, the reference id of the same topic.

    Ids match as written. Where none does, `MB001`, `001` and `1` are one topic if most numbers match, one to one.
    """
    ids, reference = list(dict.fromkeys(ids)), dict.fromkeys(reference_ids)
    as_written = {own: own for own in ids if own in reference}
    # Topics 051 to 100 share 100 with qrels for 51 to 100, and still need their numbers matched.
    if len(as_written) == len(ids) or (as_written and not (_is_padded(ids) or _is_padded(reference))):
        return as_written
    ours, theirs = _by_number(ids), _by_number(reference)
    matched = {own: theirs[number] for number, own in ours.items() if number in theirs}
    if len(matched) > max(len(as_written), min(len(ids), len(reference)) / 2):
        example = next(pair for pair in matched.items() if pair[0] != pair[1])
        log.info("topic ids are spelled differently and were matched by number, such as %s with %s", *example)
        return matched
    if not as_written:
        raise InputError(f"no topic ids match: one side has {listed(ids, 5)}; the other has {listed(reference, 5)}")
    return as_written


def _is_padded(ids: Iterable[str]) -> bool:
    return len(set(map(len, ids))) == 1 and all(map(str.isdigit, ids)) and any(own.startswith("0") for own in ids)


def _by_number(ids: Iterable[str]) -> dict[str, str]:
    """Return the ids by their numbers, or nothing if two share one."""
    numbered = [(found[1] if (found := _NUMBERED.fullmatch(own)) else own, own) for own in ids]
    return by_number if len(by_number := dict(numbered)) == len(numbered) else {}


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
    table = Table.of(blocks_of(source, _FOLDS, encoding), _FOLDS, source)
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
