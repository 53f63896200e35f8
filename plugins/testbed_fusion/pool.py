"""The documents that any of some runs has, as the columns of a table with a row for each run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import testbed
from testbed.formats import offsets_of


@dataclass(frozen=True)
class Pool:
    """`members` has every (topic, document) once, with no scores; `columns[r]` places run `r`'s entries among them."""

    runs: dict[str, testbed.Run]
    members: testbed.Run
    columns: list[np.ndarray]

    @classmethod
    def of(cls, lists: testbed.Lists) -> Pool:
        runs = list(lists.runs.values())
        keys = np.concatenate([(run.rows.astype(np.int64) << 32) | run.docs for run in runs])
        distinct, places = np.unique(keys, return_inverse=True)
        offsets = offsets_of(np.bincount(distinct >> 32, minlength=len(runs[0])))
        members = testbed.Run(runs[0].topics, offsets, distinct.astype(np.int32), np.zeros(len(distinct)), runs[0].ids)
        return cls(dict(lists.runs), members, np.split(places, np.cumsum([len(run.docs) for run in runs])[:-1]))

    def table(self, values: Callable[[str, testbed.Run, Pool], np.ndarray]) -> np.ndarray:
        """Return each run's values for its entries, and NaN for the documents that it lacks."""
        table = np.full((len(self.runs), len(self.members.docs)), np.nan)
        for row, (name, run), columns in zip(table, self.runs.items(), self.columns, strict=True):
            row[columns] = values(name, run, self)
        return table


def total(votes: np.ndarray) -> np.ndarray:
    """Add up each column, without its NaNs."""
    return np.nansum(votes, axis=0)


def voters(votes: np.ndarray) -> np.ndarray:
    """Count the runs that have each document."""
    return np.count_nonzero(~np.isnan(votes), axis=0)
