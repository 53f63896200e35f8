"""Elimination in rounds: watch every survivor equally often, then keep the best of that round."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from testbed_sensing.top_m.watcher import Guaranteed, Problem, Sample, State, around, largest, ranked, slots_for


class Round(NamedTuple):
    """So many users are each watched so many times, and so many are kept."""

    users: int
    times: int
    keep: int


class Survivors(State):
    """The users still in the running, who are watched in turn until the slot at which their round ends."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.alive = np.arange(problem.users)
        self.turn = 0
        self.round_end = 0

    def record(self, users: np.ndarray, posted: np.ndarray) -> None:
        super().record(users, posted)
        self.turn += len(users)

    def next_in_turn(self) -> np.ndarray:
        """Return the survivors who have waited longest."""
        return around(self.alive, self.turn, min(self.problem.batch, len(self.alive)))

    def narrow(self, places: np.ndarray) -> None:
        """Keep only the survivors at these places."""
        self.alive, self.turn = self.alive[places], 0


class RoundState(Survivors):
    """Also the round's number, and each survivor's counts when it began."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.round = 0
        self.earlier_pulls = self.pulls.copy()
        self.earlier_posts = self.posts.copy()


class Elimination(Guaranteed[RoundState]):
    """A method that is fixed by its rounds. To a budget, each round keeps its share of the schedule's pulls."""

    @abstractmethod
    def schedule(self, users: int, m: int, epsilon: float) -> list[Round]:
        """Return the rounds that guarantee an error of at most `epsilon`. The last one keeps m users."""

    def rounds(self, problem: Problem) -> list[Round]:
        """Return the schedule. To a budget only its proportions matter, and a small ε keeps rounding out of them."""
        return self.schedule(problem.users, problem.m, self.epsilon or 0.01) if problem.users > problem.m else []

    def certify(self, problem: Problem, sample: Sample) -> np.ndarray:
        alive = np.arange(problem.users)
        for _, times, keep in self.rounds(problem):
            alive = alive[ranked(sample(alive, times, problem.batch), keep)]
        return alive

    def start(self, problem: Problem) -> RoundState:
        state = RoundState(problem)
        self._begin_round(state)
        return state

    def choose(self, state: RoundState) -> np.ndarray:
        return state.next_in_turn() if len(state.alive) > state.problem.m else state.alive[:0]

    def observe(self, state: RoundState, users: np.ndarray, posted: np.ndarray) -> None:
        if state.slot < state.round_end:
            return
        pulls = state.pulls[state.alive] - state.earlier_pulls
        means = (state.posts[state.alive] - state.earlier_posts) / np.maximum(pulls, 1)
        tie_break = state.means(state.alive) / (2.0 * pulls.max()) ** 2  # less than any gap between two means
        state.narrow(largest(means + tie_break, self.rounds(state.problem)[state.round].keep))
        state.round += 1
        self._begin_round(state)

    def answer(self, state: RoundState) -> np.ndarray:
        return state.alive[ranked(state.means(state.alive), state.problem.m)]

    def _begin_round(self, state: RoundState) -> None:
        problem = state.problem
        if not (left := self.rounds(problem)[state.round :]):
            return
        users, times, _ = left[0]
        if self.epsilon is None:
            share = users * times / sum(later.users * later.times for later in left)
            slots = max(slots_for(users, 1, problem.batch), round(share * (problem.slots - state.slot)))
        else:
            slots = slots_for(users, times, problem.batch)
        state.round_end = state.slot + slots
        state.earlier_pulls, state.earlier_posts = state.pulls[state.alive], state.posts[state.alive]


def shrinking(users: int, m: int, keep: Callable[[int], int]) -> Iterator[tuple[int, int]]:
    """Yield each round's users and how many of them it keeps, down to m."""
    while users > m:
        kept = min(max(keep(users), m), users - 1)
        yield users, kept
        users = kept


def tightening(epsilon: float, delta: float) -> Iterator[tuple[float, float]]:
    """Yield each round's ε and δ, which sum to at most the ones given."""
    epsilon, delta = epsilon / 4, delta / 2
    while True:
        yield epsilon, delta
        epsilon, delta = epsilon * 3 / 4, delta / 2


def half(users: int) -> int:
    """Return half, rounded up."""
    return -(-users // 2)
