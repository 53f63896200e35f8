"""Real users come and go, so a run of consecutive slots can say little about the whole period (*ours*)."""

from __future__ import annotations

import numpy as np

from testbed_sensing.top_m.sensors.queue import Queued
from testbed_sensing.top_m.watcher import Problem

_CLEAR_DRIFT = 0.3  # the excess of variance at which the discount is full
_FULL_DISCOUNT = 0.85  # below 1, or one early pull after a long gap would outweigh all that follow
_STEADY_START = 10.0  # the variance, in squared posts, that is taken as steady before any is seen


class Drifting(Queued):
    """Counts that also know how evenly each user's pulls cover the time, and how much the users' rates move."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        # A pull stands for the gap since the user's previous one.
        self.last_watched = np.zeros(problem.users)
        self.squared_gaps = np.zeros(problem.users)
        self.posting_gaps = np.zeros(problem.users)
        self.earlier_pulls, self.earlier_posts = self.pulls.copy(), self.posts.copy()
        self.seen_variance = self.steady_variance = _STEADY_START

    def record(self, users: np.ndarray, posted: np.ndarray) -> None:
        super().record(users, posted)
        gaps = self.slot - self.last_watched[users]
        self.last_watched[users] = self.slot
        self.squared_gaps[users] += gaps**2
        self.posting_gaps[users[posted]] += gaps[posted]

    def measure_drift(self) -> None:
        """Compare how each poster's posts split between before and since the last call with how steady ones would."""
        users = self.posters
        pulls, earlier, means = self.pulls[users], self.earlier_pulls[users], self.means(users)
        variances = earlier * (1 - earlier / pulls) * means * (1 - means)
        telling = variances > 0.5  # in small counts, luck and the sensor's own choices swamp the drift
        self.seen_variance += float(np.sum((self.earlier_posts[users] - earlier * means)[telling] ** 2))
        self.steady_variance += float(variances[telling].sum())
        self.earlier_pulls[users], self.earlier_posts[users] = pulls, self.posts[users]

    def evidence(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pulls and posts that count. They are the plain counts while the rates look steady.

        Under drift they move towards a mean weighted by the gaps, with its effective sample size. The gap that is
        still open counts too, so a user who has been left alone becomes uncertain again.
        """
        pulls, posts = self.pulls[users], self.posts[users]
        discount = _FULL_DISCOUNT * min((self.seen_variance / self.steady_variance - 1) / _CLEAR_DRIFT, 1)
        if discount <= 0:
            return pulls, posts
        last = self.last_watched[users]
        even_pulls = np.minimum(self.slot**2 / (self.squared_gaps[users] + (self.slot - last) ** 2), pulls)
        even_posts = even_pulls * self.posting_gaps[users] / np.maximum(last, 1)
        return pulls + discount * (even_pulls - pulls), posts + discount * (even_posts - posts)
