"""LUCB (Kalyanakrishnan, Tewari, Auer and Stone, ICML 2012), and its batch form."""

import math

import numpy as np

from testbed_sensing.top_m.sensors.queue import Queued
from testbed_sensing.top_m.watcher import Guaranteed, Problem, Sample, largest, ranked, slots_for

_SHORTLIST_SLOTS = 6


class Contenders(Queued):
    """Also the posters who can be chosen in the next few slots: only a watched user's mean and pulls move."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.shortlist = self.posters


class Lucb(Guaranteed[Contenders]):
    """Watch everybody once. Then watch two users a slot: the lowest bound in the top m, and the highest outside it."""

    def width(self, problem: Problem) -> int:
        """Return how many users are watched in a slot after the first pass."""
        return min(2, problem.batch)

    def start(self, problem: Problem) -> Contenders:
        return Contenders(problem)

    def choose(self, state: Contenders) -> np.ndarray:
        problem, width = state.problem, self.width(state.problem)
        if unwatched := max(0, problem.users - state.slot * problem.batch):
            return state.silent(min(unwatched, problem.batch))
        users = np.concatenate([state.shortlist, state.silent(width + problem.m)])
        if len(users) == problem.m:
            return users[:0]
        means, radii = state.means(users), self._radii(problem, state.slot, state.pulls[users])
        top = largest(means, problem.m)
        lower, upper = means[top] - radii[top], means + radii
        upper[top] = -np.inf
        if self.epsilon is not None and upper.max() - lower.min() < self.epsilon:
            return users[:0]
        # An odd place goes to the two sides in turn, and what one side cannot fill goes to the other.
        insiders = min(problem.m, max((width + state.slot % 2) // 2, width - (len(users) - problem.m)))
        outsiders = min(width - insiders, len(users) - problem.m)
        chosen = users[np.concatenate([top[largest(-lower, insiders)], largest(upper, outsiders)])]
        posters = chosen[state.posts[chosen] > 0]  # silent users tie, so the queue says which of them go
        return np.concatenate([posters, state.silent(len(chosen) - len(posters))])

    def observe(self, state: Contenders, users: np.ndarray, posted: np.ndarray) -> None:
        problem, posters = state.problem, state.posters
        since_first_pass = state.slot - slots_for(problem.users, 1, problem.batch)
        if self.epsilon is not None or since_first_pass < 0:
            state.shortlist = posters
        elif since_first_pass % _SHORTLIST_SLOTS:
            state.shortlist = np.concatenate([state.shortlist, users[posted & (state.posts[users] == 1)]])
        else:
            means, width, kept = state.means(posters), self.width(problem), np.zeros(len(posters), bool)
            upper = means + self._radii(problem, state.slot, state.pulls[posters])
            kept[largest(upper, problem.m + _SHORTLIST_SLOTS * width)] = True
            kept[largest(means, problem.m + _SHORTLIST_SLOTS * min(width, problem.m))] = True
            state.shortlist = posters[kept]

    def answer(self, state: Contenders) -> np.ndarray:
        users = np.concatenate([state.posters, state.silent(state.problem.m)])
        return users[ranked(state.means(users), state.problem.m)]

    def certify(self, problem: Problem, sample: Sample) -> np.ndarray:
        """Stop by LUCB's rule, but draw in stages (*ours*), as pair after pair would take hours to simulate.

        Until the rule holds, one of LUCB's pair has a bound that crosses the border by ε/2. A stage watches all such
        users, a third as often again as the least watched of them.
        """
        assert self.epsilon is not None
        everybody = np.arange(problem.users)
        pulls, posts = np.ones(problem.users, np.int64), sample(everybody, 1, problem.batch)
        while problem.m < problem.users:
            means, radii = posts / pulls, self._radii(problem, int(pulls.max()), pulls)
            top, upper = largest(means, problem.m), means + radii
            upper[top] = -np.inf
            if upper.max() - (means[top] - radii[top]).min() < self.epsilon:
                break
            border = (means[top].min() + np.delete(means, top).max()) / 2
            needy = np.flatnonzero(radii - np.abs(means - border) >= self.epsilon / 2 - 1e-12)
            least = int(pulls[needy].min())
            times = max(64, least // 3)
            needy = needy[pulls[needy] < least + times]
            posts[needy] += sample(needy, times, self.width(problem))
            pulls[needy] += times
        return ranked(posts / pulls, problem.m)

    def _radii(self, problem: Problem, step: int, pulls: np.ndarray) -> np.ndarray:
        return np.sqrt(math.log(1.25 * problem.users * step**4 / self.delta) / 2 / pulls)


class LucbBatch(Lucb):
    """LUCB with full slots: up to half for the lowest bounds in the top m, and the rest for the highest outside it."""

    def width(self, problem: Problem) -> int:
        return problem.width
