"""Topics, and how two files spell their ids."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from testbed.core.errors import InputError

log = logging.getLogger("testbed")

_NUMBERED = re.compile(r"(?i:MB|AR|CH|SP|C|WT04-)?0*([0-9]+)")


@dataclass(frozen=True, slots=True)
class Topic:
    """A topic. `text` is its chosen fields, a line each. It sees no post after `last_id`, or else after `time`."""

    id: str
    """As the topics' file spells it."""
    text: str
    """What is searched for."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """All that the file says of it, by name in lower case."""
    time: float | None = None
    """When it is asked, in Unix seconds."""
    last_id: int | None = None
    """The id of the last post that it may see."""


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
        raise InputError(f"no topic ids match: one side has {_some(ids)}; the other has {_some(list(reference))}")
    return as_written


def _is_padded(ids: Iterable[str]) -> bool:
    return len(set(map(len, ids))) == 1 and all(map(str.isdigit, ids)) and any(own.startswith("0") for own in ids)


def _by_number(ids: Iterable[str]) -> dict[str, str]:
    """Return the ids by their numbers, or nothing if two share one."""
    numbered = [(found[1] if (found := _NUMBERED.fullmatch(own)) else own, own) for own in ids]
    return by_number if len(by_number := dict(numbered)) == len(numbered) else {}


def _some(ids: list[str]) -> str:
    return ", ".join(repr(own[:40]) for own in ids[:5]) + ", ..." * (len(ids) > 5) or "none"
