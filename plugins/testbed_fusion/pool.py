"""The documents that any of some runs has, as the columns of a table with a row for each run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

import testbed


@dataclass(frozen=True)
class Pool:
    """`members` has every (topic, document) once, with no scores; `columns[r]` places run `r`'s entries among them."""

    runs: dict[str, testbed.Run]
    members: testbed.Run
    columns: list[np.ndarray]

    @classmethod
    def of(cls, lists: testbed.Lists) -> Pool:
        runs = list(lists.runs.values())
        topics, ids = runs[0].topics, runs[0].ids
        columns, members = [np.empty(len(run.docs), np.intp) for run in runs], [np.zeros(0, np.int32)]
        column_of, offsets = np.empty(len(ids), np.intp), np.zeros(len(topics) + 1, np.int64)
        by_run = (starmap(slice, pairwise(run.offsets.tolist())) for run in runs)
        for row, spans in enumerate(zip(*by_run, strict=True)):
            docs = np.sort(np.concatenate([run.docs[span] for run, span in zip(runs, spans, strict=True)]))
            members.append(np.append(docs[:1], docs[1:][docs[1:] != docs[:-1]]))
            offsets[row + 1] = offsets[row] + len(members[-1])
            column_of[members[-1]] = np.arange(offsets[row], offsets[row + 1])
            for run, own, span in zip(runs, columns, spans, strict=True):
                column_of.take(run.docs[span], out=own[span], mode="clip")
        pooled = testbed.Run(topics, offsets, np.concatenate(members), np.zeros(offsets[-1]), ids)
        return cls(dict(lists.runs), pooled, columns)

    @cached_property
    def voters(self) -> np.ndarray:
        """The number of runs that have each member."""
        return np.bincount(np.concatenate(self.columns), minlength=len(self.members.docs))

    def table(self, values: Sequence[np.ndarray], missing: float) -> np.ndarray:
        """Lay out each run's values for its entries, with `missing` for the documents that it lacks."""
        table = np.full((len(self.runs), len(self.members.docs)), missing, np.float64)
        for row, own, columns in zip(table, values, self.columns, strict=True):
            row[columns] = own
        return table
