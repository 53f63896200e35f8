"""A sensor that looks for the most active users."""

import numpy as np

from testbed_sensing.top_m.watcher import Problem, State, Watcher, largest, ranked


class Example(Watcher[State]):
    """Watch the users whose activity could be highest, by an optimistic estimate."""

    def start(self, problem: Problem) -> State:
        return State(problem)

    def choose(self, state: State) -> np.ndarray:
        return largest((state.posts + 1) / (state.pulls + 1), state.problem.width)

    def answer(self, state: State) -> np.ndarray:
        return ranked(state.posts / (state.pulls + 2), state.problem.m)
