"""Successive Accepts and Rejects (Bubeck, Wang and Viswanathan, ICML 2013)."""

import math

import numpy as np

from testbed_sensing.top_m.sensors.rounds import Survivors
from testbed_sensing.top_m.watcher import Problem, Watcher, largest, ranked, slots_for


class SarState(Survivors):
    """Also the users accepted so far, and the schedule: k users remain until each has had `allowance / k` pulls."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.accepted = np.empty(0, np.int64)
        log_bar = 0.5 + float(np.sum(1 / np.arange(problem.width + 1, problem.users + 1)))  # down to one batch
        self.allowance = (problem.slots * problem.width - problem.users) / log_bar
        self.round_end = slots_for(problem.users, 1, problem.batch)

    @property
    def wanted(self) -> int:
        """How many users are still to be accepted."""
        return self.problem.m - len(self.accepted)


class Sar(Watcher[SarState]):
    """After each pass, accept or reject the users farthest from the border. Those who fit in one slot all stay."""

    def start(self, problem: Problem) -> SarState:
        return SarState(problem)

    def choose(self, state: SarState) -> np.ndarray:
        return state.next_in_turn() if 0 < state.wanted < len(state.alive) else state.alive[:0]

    def observe(self, state: SarState, users: np.ndarray, posted: np.ndarray) -> None:
        if state.slot < state.round_end:
            return
        batch = state.problem.batch
        stay = max(batch, math.floor(state.allowance / state.pulls[state.alive].mean()))
        if stay < len(state.alive):
            self._settle(state, len(state.alive) - stay)
        state.round_end = state.slot + slots_for(len(state.alive), 1, batch)

    def answer(self, state: SarState) -> np.ndarray:
        chosen = np.concatenate([state.accepted, state.alive[largest(state.means(state.alive), state.wanted)]])
        return chosen[ranked(state.means(chosen), len(chosen))]

    def _settle(self, state: SarState, count: int) -> None:
        """Run `count` phases at once: with no pull between them the border stays put. A tie is a rejection."""
        means = state.means(state.alive)
        inside = np.zeros(len(means), bool)
        inside[largest(means, state.wanted)] = True
        gaps = np.where(inside, means - means[~inside].max() - 1e-12, means[inside].min() - means)
        settled = np.zeros(len(means), bool)
        settled[largest(gaps, count)] = True
        state.accepted = np.concatenate([state.accepted, state.alive[settled & inside]])
        state.narrow(np.flatnonzero(~settled))
