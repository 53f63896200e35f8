"""What a measure of rankings is, and what it sees.

Only the judged results of a run bear on a measure, so a run of any size shrinks to its hits. The ranking `x a y b`, of
which `a` has the grade 2 and `b` the grade 0, has the size 4 and two hits: ranks `[2, 4]` with grades `[2, 0]`.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from testbed.core.method import Parameters
from testbed.data.arrays import offsets_of


@dataclass(frozen=True, eq=False)
class Hits:
    """The judged results of some rankings, topic by topic and best first."""

    rows: np.ndarray
    """For each hit, the position of its topic."""
    ranks: np.ndarray
    """For each hit, its rank, from 1."""
    grades: np.ndarray
    """For each hit, its grade."""
    docs: np.ndarray
    """For each hit, its document's id."""
    sizes: np.ndarray
    """For each topic, the length of its ranking, unjudged results included."""

    def where(self, keep: np.ndarray) -> Hits:
        """Return the hits for which `keep` is true, at their present ranks."""
        return Hits(self.rows[keep], self.ranks[keep], self.grades[keep], self.docs[keep], self.sizes)

    def at_least(self, grade: int) -> Hits:
        """Return the hits that have this grade or a higher one."""
        return self.where(self.grades >= grade)

    def cut(self, depth: int | None) -> Hits:
        """Return the top of each ranking, or all for None."""
        return self if depth is None else replace(self.where(self.ranks <= depth), sizes=self.sizes.clip(max=depth))

    def condensed(self) -> Hits:
        """Return the rankings with nothing but these hits in them."""
        return replace(self, ranks=self.so_far(), sizes=self.count())

    def count(self) -> np.ndarray:
        """Return each topic's number of hits."""
        return np.bincount(self.rows, minlength=len(self.sizes))

    def so_far(self, which: np.ndarray | None = None) -> np.ndarray:
        """Return, for each hit, the number of hits down to it and with it: all, or those for `which` is true."""
        running = offsets_of(np.ones(len(self.rows), bool) if which is None else which)
        return running[1:] - running[offsets_of(self.count())[self.rows]]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Return each topic's sum of a value for each hit."""
        return np.bincount(self.rows, values, len(self.sizes)).astype(float)

    def max(self, values: np.ndarray) -> np.ndarray:
        """Return each topic's greatest of a value for each hit, or 0 if that is more."""
        greatest = np.zeros(len(self.sizes))
        np.maximum.at(greatest, self.rows, values.astype(float))
        return greatest

    def by_topic(self) -> Iterator[tuple[int, slice]]:
        """Yield the position of each topic that has hits, and where those are in the arrays."""
        offsets = offsets_of(counts := self.count()).tolist()
        return ((row, slice(offsets[row], offsets[row + 1])) for row in np.flatnonzero(counts).tolist())


@dataclass(frozen=True, eq=False)
class Truth:
    """The judgments of the same topics as the hits."""

    ideal: Hits
    """The best rankings, which hold each judged document by falling grade."""
    subtopics: list[Mapping[str, Mapping[str, int]]]
    """For each topic, a mapping of subtopic to document to grade. Plain judgments have one subtopic."""

    def relevant(self, grade: int) -> np.ndarray:
        """Return each topic's number of documents that have this grade or a higher one."""
        return self.ideal.sum(self.ideal.grades >= grade)


class RankingMeasure(Parameters):
    """A measure of rankings. Its fields are the parameters in its name: `Mine(p=0.5)@10` sets `p` and `cutoff`."""

    at: ClassVar[str] = "cutoff"
    """The field that `@` sets."""
    bounds: ClassVar[tuple[float, float]] = (0, 1)
    """The least and the greatest value, which intervals stay within."""
    higher_is_better: ClassVar[bool] = True
    """Whether tuning seeks the highest value."""
    descriptive: ClassVar[bool] = False
    """True if it is not a measure of quality. It is then shown, but not tested."""
    by_subtopic: ClassVar[bool] = False
    """Whether it needs judgments by subtopic."""
    sees_zeros: ClassVar[bool] = True
    """False if a grade of 0 and no judgment are the same to it. It then may not get those hits, which is faster."""

    cutoff: int | None = Field(default=None, ge=1, lt=2**31, description="Look no deeper than this rank.")
    judged_only: bool = Field(default=False, description="First drop results with no grade, or a negative one.")

    @abstractmethod
    def values(self, hits: Hits, truth: Truth) -> np.ndarray:
        """Return a value for each topic. `cutoff` and `judged_only` have been applied to `hits`."""

    def overall(self, values: np.ndarray) -> float:
        """Return one value for the topics' values: by default, their mean."""
        return float(np.mean(values))

    def objective(self, values: np.ndarray) -> np.ndarray:
        """Return values whose mean rises as the overall value gets better, for methods that learn."""
        return values if self.higher_is_better else -values

    def note(self, truth: Truth) -> str:
        """Return what a reader must know of how it read these judgments, if anything."""
        return ""

    @staticmethod
    def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Divide, with 0 where `whole` is 0."""
        return np.divide(part, whole, out=np.zeros(len(part)), where=whole != 0)
