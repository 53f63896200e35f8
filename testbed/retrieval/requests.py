"""What the methods of retrieval are given."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

    from testbed.formats import Run

T = TypeVar("T")


@dataclass(frozen=True)
class Lists:
    """The runs that a fusion merges, by system name. All have the same `topics` and `ids`.

    `queries` has, for each system that searched, the columns `unit`, `term`, `weight` and `background`.
    """

    runs: Mapping[str, Run]
    queries: Mapping[str, pa.Table] = field(default_factory=dict)


@dataclass(frozen=True)
class Training(Generic[T]):
    """What a method may learn from: its usual input and the judgments, both for the training topics alone."""

    given: T
    grades: Callable[[Run], np.ndarray]
    """Gives the grade of each entry of a run; 0 where it is unjudged."""
    score: Callable[[Run], np.ndarray]
    """Gives a run's value of the deciding measure for each training topic, in the order of the given topics."""
    seed: int = 0
