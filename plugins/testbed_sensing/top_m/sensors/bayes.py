"""An empirical-Bayes index (*ours*)."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from testbed_sensing.top_m.sensors.drift import Drifting
from testbed_sensing.top_m.sensors.prior import expected, grid_for, likelihoods, refit
from testbed_sensing.top_m.watcher import Problem, Watcher, largest, ranked, slots_for

_SHORTLIST_SLOTS = 8  # only a watched user's priority moves, so this many batches of the best serve this many slots


class Beliefs(Drifting):
    """The learned prior, and how much another look at each poster, or at the next silent user, is worth."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.grid = grid_for(problem.slots)
        self.weights = np.full(len(self.grid), 1 / len(self.grid))
        self.stakes = np.empty((0, len(self.grid)))  # no rows before the first fit
        self.next_fit = min(slots_for(problem.users, 1, problem.batch), problem.slots // 6)
        self.priority = np.zeros(problem.users)
        self.silent_priority = 0.0
        self.shortlist = np.empty(0, np.int64)


class Bayes(Watcher[Beliefs]):
    """Learn the distribution of activity from the pulls so far, and watch those most likely to change the answer."""

    fits: int = Field(default=18, ge=1, le=1000, description="The prior is refitted at least this often in the budget.")
    caution: float = Field(
        default=10, gt=0, description="How much more a user wrongly in the answer counts than one wrongly left out."
    )

    def start(self, problem: Problem) -> Beliefs:
        return Beliefs(problem)

    def choose(self, state: Beliefs) -> np.ndarray:
        batch, silent, overdue = state.problem.batch, state.silent(state.problem.batch), state.overdue()
        due = overdue[state.posts[overdue] > 0]  # the silent ones are at the front of the queue
        others = np.setdiff1d(state.shortlist, due, assume_unique=True) if len(due) else state.shortlist
        priority = state.priority[others]
        worthwhile = min(int(np.count_nonzero(priority > state.silent_priority)), batch - len(overdue))
        posters = others[largest(priority, max(worthwhile, batch - len(due) - len(silent)))]
        return np.concatenate([due, posters, silent[: batch - len(due) - len(posters)]])

    def observe(self, state: Beliefs, users: np.ndarray, posted: np.ndarray) -> None:
        posters = users[state.posts[users] > 0]
        state.shortlist = np.concatenate([state.shortlist, users[posted & (state.posts[users] == 1)]])
        if due := state.slot >= state.next_fit:
            self._fit(state)
            state.next_fit = state.slot + max(1, min(state.problem.slots // self.fits, state.slot // 4))
        if len(state.stakes):
            self._prioritise(state, state.posters if due else posters)
        if due or state.slot % _SHORTLIST_SLOTS == 0:
            best = largest(state.priority[state.posters], _SHORTLIST_SLOTS * state.problem.batch)
            state.shortlist = state.posters[best]

    def answer(self, state: Beliefs) -> np.ndarray:
        """Rank by the posterior mean of log p, which is wary of a user who may be far below the border."""
        users = np.concatenate([state.posters, state.silent(state.problem.m)])
        likelihood, rows = likelihoods(state.grid, *state.evidence(users))
        return users[ranked(expected(np.log(state.grid), state.weights, likelihood)[rows], state.problem.m)]

    def _fit(self, state: Beliefs) -> None:
        """Refit the prior, and find the border: the posterior mean of the best user outside the answer."""
        state.end_period()
        silent = np.bincount(state.pulls[state.posts == 0])  # how many silent users had each number of pulls
        silent_pulls = np.flatnonzero(silent)
        pulls, posts = state.evidence(state.posters)
        pulls, posts = np.concatenate([pulls, silent_pulls]), np.concatenate([posts, np.zeros_like(silent_pulls)])
        likelihood, rows = likelihoods(state.grid, pulls, posts)
        users = np.bincount(rows, np.concatenate([np.ones(len(state.posters)), silent[silent_pulls]]))
        state.weights = refit(state.weights, likelihood, users, steps=20 if len(state.stakes) else 100)

        means = expected(state.grid, state.weights, likelihood)
        order = np.argsort(-means, kind="stable")
        outside = int(np.searchsorted(np.cumsum(users[order]), state.problem.m + 1))
        state.stakes = self._stakes(state.grid, float(means[order[min(outside, len(order) - 1)]]))

    def _stakes(self, grid: np.ndarray, border: float) -> np.ndarray:
        """Return what a pull is worth if a user with each p is wrongly left out, and if wrongly taken.

        It is the cost of that mistake, times the rate at which pulls tell p from the border.
        """
        worth = np.abs(grid - border) * (np.arcsin(np.sqrt(grid)) - np.arcsin(np.sqrt(border))) ** 2
        return np.stack([worth * (grid > border), self.caution * worth * (grid < border)])

    def _prioritise(self, state: Beliefs, posters: np.ndarray) -> None:
        """A user would be put on the side with less at stake, and that stake is what a pull can save."""
        likelihood, rows = likelihoods(state.grid, *state.evidence(np.concatenate([posters, state.silent(1)])))
        priority = expected(state.stakes, state.weights, likelihood).min(axis=0)[rows]
        state.priority[posters] = priority[: len(posters)]
        state.silent_priority = float(priority[len(posters) :].sum())
