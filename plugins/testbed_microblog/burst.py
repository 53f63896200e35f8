"""The density in time of the top posts (after Efron, Lin, He and de Vries, SIGIR 2014)."""

import numpy as np
from pydantic import Field

import testbed
from testbed_microblog.leaders import leaders, trust
from testbed_microblog.posts import HOUR, times_of, topics_of

_FLOOR = 0.1


class Burst(testbed.Prior):
    """ln(0.1 + how densely the other top posts lie around a post's time, over the mean of that for the topic)."""

    docs: int = Field(default=50, ge=1, le=500, description="How many top posts count, after near copies are dropped.")
    hours: float = Field(default=6.0, gt=0, description="The distance at which a top post's pull has fallen to 1/e.")

    def log_values(self, candidates: testbed.Candidates) -> np.ndarray:
        index, run = candidates.index, candidates.run
        times, leads = times_of(index, run.docs), leaders(index, run, self.docs)
        values = np.zeros(len(run.docs))
        for entries in topics_of(run):
            if len(top := np.flatnonzero(leads[entries])):
                density = _density((times[entries] - times[entries.start]) / (HOUR * self.hours), top)
                values[entries] = np.log(_FLOOR + density / (density.mean() or 1))
        return values


def _density(times: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Sum e^−distance over the top posts. All those on one side act through the nearest, so the work is linear."""
    order = np.argsort(times[top], kind="stable")
    top, peaks = top[order], times[top[order]]
    pulls = np.exp(-np.abs(peaks[:, None] - peaks)) * trust(len(top))[order]
    earlier, later = np.r_[0, np.tril(pulls).sum(axis=1)], np.r_[np.triu(pulls).sum(axis=1), 0]
    gap, edges = np.searchsorted(peaks, times), np.r_[-np.inf, peaks, np.inf]
    density = earlier[gap] * np.exp(edges[gap] - times) + later[gap] * np.exp(times - edges[gap + 1])
    np.fill_diagonal(pulls, 0)
    density[top] = pulls.sum(axis=1)
    return density
