"""Real users come and go, so a run of consecutive slots can say little about the whole period (*ours*)."""

from __future__ import annotations

import math

import numpy as np

from testbed_sensing.top_m.sensors.queue import Queued
from testbed_sensing.top_m.watcher import Problem, largest

_STEADY_START = 10.0  # the variance, in squared posts, that is taken as steady before any is seen
_STEADY_RATIO = 1.15  # steady users' variance can seem this many times what it is
_CLEAR_DRIFT = 0.3  # the further excess at which drift counts in full
_DISCOUNT = 0.85  # below 1, or one long gap would void all the pulls that follow it
_BORROWED_PULLS = 2  # the weight of a user's overall mean in their rate for one period
_LONGEST_GAP = 2.5  # as a multiple of the gap under uniform sampling


class Drifting(Queued):
    """Counts that also know how evenly each user's pulls cover the time, and how much the users' rates move.

    The sensor cuts the time into periods by calling `end_period`.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.last_watched = np.zeros(problem.users, np.int32)
        self.squared_gaps = np.zeros(problem.users, np.float32)
        self.period_start = 0
        self.earlier_pulls, self.earlier_posts = self.pulls.copy(), self.posts.copy()
        self.earlier_estimates = np.zeros(problem.users, np.float32)
        self.seen_variance = self.steady_variance = _STEADY_START

    @property
    def drift(self) -> float:
        """From 0, if the rates look steady, to 1, if they clearly move."""
        return min(max((self.seen_variance / self.steady_variance - _STEADY_RATIO) / _CLEAR_DRIFT, 0), 1)

    def record(self, users: np.ndarray, posted: np.ndarray) -> None:
        super().record(users, posted)
        self.squared_gaps[users] += (self.slot - self.last_watched[users]).astype(np.float32) ** 2
        self.last_watched[users] = self.slot

    def end_period(self) -> None:
        """Compare how each poster's posts split between this period and the earlier ones with how steady ones would."""
        users = self.posters
        pulls, earlier, means = self.pulls[users], self.earlier_pulls[users], self.means(users)
        variances = earlier * (1 - earlier / pulls) * means * (1 - means)
        telling = variances > 0.5  # in small counts, luck and the sensor's own choices swamp the drift
        self.seen_variance += float(np.sum((self.earlier_posts[users] - earlier * means)[telling] ** 2))
        self.steady_variance += float(variances[telling].sum())
        self.earlier_estimates[users] = self._estimated_posts(users)
        self.earlier_pulls, self.earlier_posts, self.period_start = self.pulls.copy(), self.posts.copy(), self.slot

    def evidence(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pulls and posts that count. They are the plain counts while the rates look steady.

        Under drift, the mean is taken period by period, and uneven pulls count as fewer. The gap that is still open
        counts too, so a user who has been left alone becomes uncertain again.
        """
        pulls, drift = self.pulls[users], self.drift
        if not drift:
            return pulls, self.posts[users]
        open_gaps = (self.slot - self.last_watched[users]).astype(float)
        even_pulls = np.minimum(self.slot**2 / (self.squared_gaps[users] + open_gaps**2), pulls)
        counted = pulls + drift * _DISCOUNT * (even_pulls - pulls)
        return counted, counted * ((1 - drift) * self.means(users) + drift * self._estimated_posts(users) / self.slot)

    def overdue(self) -> np.ndarray:
        """Return, under drift, the users who have been left alone too long: at most half a batch, the longest first."""
        problem = self.problem
        if self.drift < 0.5:
            return self.posters[:0]
        users = np.concatenate([self.posters, self.silent(problem.batch)])
        users = users[
            self.last_watched[users] <= self.slot + 1 - math.ceil(_LONGEST_GAP * problem.users / problem.batch)
        ]
        return users[largest(-self.last_watched[users], problem.batch // 2)]

    def _estimated_posts(self, users: np.ndarray) -> np.ndarray:
        """Return the posts that were seen, plus those expected in each period's unwatched slots at its own rate."""
        pulls, posts = self.pulls[users] - self.earlier_pulls[users], self.posts[users] - self.earlier_posts[users]
        rates = (posts + _BORROWED_PULLS * self.means(users)) / (pulls + _BORROWED_PULLS)
        return self.earlier_estimates[users] + posts + (self.slot - self.period_start - pulls) * rates
