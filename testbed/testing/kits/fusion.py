"""A fusion."""

import numpy as np

import testbed


class Example(testbed.Fusion):
    """The sum of 1 / log(1 + rank) over the runs that have a document."""

    def fuse(self, lists: testbed.Lists) -> testbed.Run:
        runs = list(lists.runs.values())  # they have the same topics and ids
        entries = np.hstack([(run.rows, run.docs) for run in runs])
        (rows, docs), places = np.unique(entries, axis=1, return_inverse=True)
        scores = np.bincount(places.ravel(), np.concatenate([1 / np.log1p(run.ranks) for run in runs]))
        return testbed.Run.ranked(runs[0].topics, rows, docs, scores, runs[0].ids)
