"""Say where a sweep chose the end of a parameter's range, since a better value may lie beyond it."""

import math
from collections.abc import Iterator, Sequence

from testbed.core.errors import Error
from testbed.core.text import setting
from testbed.experiment.config.overrides import with_value
from testbed.experiment.config.spec import Contender, Variant


def edge_notes(name: str, contender: Contender, chosen: Sequence[int]) -> Iterator[str]:
    """Yield a note for each end that most of the choices took. Of two values, either is an end, so those get none."""
    cells = [contender.cells[at] for at in chosen]
    for key in dict.fromkeys(key for cell in cells for key in cell.params):
        values = [cell.params[key] for cell in contender.cells if key in cell.params]
        if any(type(value) not in (int, float) for value in values) or len(set(values)) < 3:
            continue
        for word, end, way in ("smallest", min(values), -1), ("largest", max(values), 1):
            there = [cell for cell in cells if cell.params.get(key) == end]
            if 2 * len(there) > len(cells) and _goes_on(there[0], key, end, way):
                yield f"{name}: its sweep chose the {word} {key}, {setting(end)}, so a wider range may do better"


def _goes_on(cell: Variant, key: str, end: float, way: int) -> bool:
    """Say whether the parameter may be set beyond the end. For one with no bound, 0 is taken to mean off."""
    for beyond in (math.nextafter(end, way * math.inf), end + way) if end else ():
        try:
            type(cell.system).parse(with_value(cell.system.describe(), key.split("."), beyond))
        except Error:
            continue
        return True
    return False
