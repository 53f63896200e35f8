"""What stages have computed, topic by topic, so that folds and cells compute no topic twice for the same input."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from testbed.core import watch
from testbed.data.arrays import offsets_of

Ragged = Sequence[np.ndarray]
"""The number of entries of each topic, and then columns with a value for each entry."""


@dataclass
class _Drawer:
    uses: watch.Uses = field(default_factory=watch.Uses)
    topics: dict[Hashable, list[np.ndarray]] = field(default_factory=dict)
    remarks: dict[Hashable, set[str]] = field(default_factory=dict)
    """By topic, so that a run gets none that is about another's candidates."""
    size: int = 0


class Shelf:
    """It holds at most `room` bytes. Past that, the stage that was asked for longest ago goes."""

    def __init__(self, room: int = 384 << 20) -> None:
        self.room, self._drawers = room, dict[Hashable, _Drawer]()

    def get(self, stage: Hashable, marks: Sequence[Hashable], compute: Callable[[Sequence[int]], Ragged]) -> Ragged:
        """Return a stage's values for some topics. `compute` gets the positions of those whose marks are new."""
        drawer = self._drawers[stage] = self._drawers.pop(stage, _Drawer())
        found, new = [drawer.topics.get(mark) for mark in marks], dict[Hashable, list[np.ndarray]]()
        if missing := [row for row, columns in enumerate(found) if columns is None]:
            (sizes, *columns), uses = watch.observed(lambda: compute(missing))
            drawer.uses.update(uses)
            drawer.remarks |= {marks[row]: uses.remarks for row in missing if uses.remarks}
            bounds = offsets_of(sizes).tolist()
            for row, start, stop in zip(missing, bounds, bounds[1:], strict=False):
                found[row] = new[marks[row]] = [column[start:stop] for column in columns]
            self._keep(drawer, new, sum(column.nbytes for column in columns) + 400 * len(new))
        watch.reuse(replace(drawer.uses, remarks={text for mark in marks for text in drawer.remarks.get(mark, ())}))
        if len(missing) == len(marks):
            return [sizes, *columns]
        by_column = list(zip(*filter(None, found), strict=True))
        return [np.fromiter(map(len, by_column[0]), np.int64), *map(np.concatenate, by_column)]

    def _keep(self, drawer: _Drawer, new: dict[Hashable, list[np.ndarray]], size: int) -> None:
        if drawer.size + size <= self.room:
            drawer.topics |= new
            drawer.size += size
        while sum(each.size for each in self._drawers.values()) > self.room:
            del self._drawers[next(iter(self._drawers))]
