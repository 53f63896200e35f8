"""What a comparison is given about each system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from testbed.core.task import Rows


@dataclass(frozen=True)
class Entry:
    """One system, or one cell of a sweep. Rows follow `Units.ids`; those of units that only train may hold anything."""

    rows: Rows
    """For a sweep or a fitted system, what each unit's own fold gave."""
    cells: Sequence["Entry"] = ()
    """A sweep's cells. `choose_cell` chose among them by the first measure, so it needs their training rows too."""
    chosen: Sequence[int] = ()
    """The position in `cells` of each fold's choice."""
    learned: bool = False
    """Whether it was fitted in each fold, or fed by a sweep or a fit. A plain sweep of fixed cells is not learned."""
    compare: bool = True
    """If not, it is shown but neither tested nor counted in the correction."""
    run: str | None = None
    cached: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)
    """The system's table, or a cell's swept parameters by dotted key, as JSON values."""

    @property
    def tuned(self) -> bool:
        """Whether it was swept or fitted."""
        return bool(self.cells) or self.learned
