"""Where a sensor runs. The environment holds the truth, enforces the limits, and tells only who posted."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

import testbed
from testbed_sensing.top_m.watcher import Guaranteed, Problem, State, Watcher, slots_for


@dataclass(frozen=True)
class Found:
    """A sensor's answer, as places in the population, and what it cost."""

    users: np.ndarray
    slots: int
    pulls: int


class Referee:
    """Asks a sensor, and refuses what breaks the rules."""

    def __init__(self, sensor: Watcher[Any], problem: Problem) -> None:
        self.sensor, self.problem = sensor, problem
        self._marks = np.empty(problem.users, np.int32)

    def choice(self, state: State) -> np.ndarray:
        """Return the users to watch in the next slot."""
        users = self.distinct(self.sensor.choose(state))
        if len(users) > self.problem.batch:
            raise self._foul(f"chose {len(users):,} users for one slot, but the batch is {self.problem.batch:,}")
        return users

    def tell(self, state: State, users: np.ndarray, posted: np.ndarray) -> None:
        """Let the sensor see a slot."""
        state.record(users, posted)
        self.sensor.observe(state, users, posted)

    def answer(self, given: Any) -> np.ndarray:
        """Return a sensor's answer, if it is m users."""
        users = self.distinct(given)
        if len(users) != self.problem.m:
            raise self._foul(f"answered with {len(users):,} users, but m is {self.problem.m:,}")
        return users

    def distinct(self, given: Any) -> np.ndarray:
        """Return what a sensor gave as users, if each is one and none comes twice."""
        users = np.asarray(given)
        if users.size == 0:
            return np.empty(0, np.int64)
        if users.ndim != 1 or users.dtype.kind not in "iu" or users.min() < 0 or users.max() >= self.problem.users:
            raise self._foul(f"must give users as a list of whole numbers from 0 to {self.problem.users - 1}")
        self._marks[users] = places = np.arange(len(users), dtype=np.int32)
        if (self._marks[users] != places).any():
            raise self._foul("named the same user twice")
        return users.astype(np.int64)

    def _foul(self, what: str) -> testbed.PluginError:
        return testbed.PluginError(f"the {self.sensor} {what}")


class Environment(ABC):
    """One repeat. The users are shuffled, so their order in a file tells the sensor nothing."""

    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem, self.random = problem, random
        self.order = random.permutation(problem.users)
        self.slots = self.pulls = 0

    @abstractmethod
    def posted(self, users: np.ndarray) -> np.ndarray:
        """Return which of these users post in the current slot."""

    def play(self, referee: Referee, state: State, slots: int) -> None:
        """Run a sensor for so many slots, unless it stops sooner."""
        while self.slots < slots and len(users := referee.choice(state)):
            posted = self.posted(users)
            self.slots += 1
            self.pulls += len(users)
            referee.tell(state, users, posted)

    def run(self, sensor: Watcher[Any]) -> Found:
        """Run a sensor to the budget."""
        referee, state = Referee(sensor, self.problem), sensor.start(self.problem)
        self.play(referee, state, self.problem.slots)
        return Found(self.order[referee.answer(sensor.answer(state))], self.slots, self.pulls)


class Simulation(Environment):
    """Each user posts in each slot with their own probability.

    What is drawn is the number of pulls until a user's next post. The first such wait is the same for every sensor
    in a repeat, so that their comparison is paired.
    """

    def __init__(self, means: np.ndarray, problem: Problem, random: np.random.Generator) -> None:
        super().__init__(problem, random)
        self._means = means[self.order]
        self._waits = self._draw_waits(self._means)

    def posted(self, users: np.ndarray) -> np.ndarray:
        self._waits[users] = waits = self._waits[users] - 1
        posted = waits <= 0
        posters = users[posted]
        self._waits[posters] = self._draw_waits(self._means[posters])
        return posted

    def run(self, sensor: Watcher[Any]) -> Found:
        """Run a sensor to its guarantee if it has one, with binomial draws and no budget; else to the budget."""
        if not isinstance(sensor, Guaranteed) or sensor.epsilon is None:
            return super().run(sensor)
        referee = Referee(sensor, self.problem)

        def sample(users: np.ndarray, times: int, width: int) -> np.ndarray:
            users = referee.distinct(users)
            self.slots += slots_for(len(users), times, min(width, self.problem.batch))
            self.pulls += len(users) * times
            return self.random.binomial(times, self._means[users])

        return Found(self.order[referee.answer(sensor.certify(self.problem, sample))], self.slots, self.pulls)

    def _draw_waits(self, means: np.ndarray) -> np.ndarray:
        """Return numbers whose ceilings are geometric. A mean of 0 waits for ever, and a mean of 1 not at all."""
        with np.errstate(divide="ignore", over="ignore"):
            return self.random.standard_exponential(len(means)) / np.abs(np.log1p(-means))


@dataclass(frozen=True)
class Activity:
    """Who posted in which slot: slot t's users are `users[starts[t]:starts[t + 1]]`, each once."""

    users: np.ndarray
    starts: np.ndarray

    @property
    def slots(self) -> int:
        return len(self.starts) - 1


class Replay(Environment):
    """A log, played in the order of time."""

    def __init__(self, activity: Activity, problem: Problem, random: np.random.Generator) -> None:
        super().__init__(problem, random)
        self._activity = activity
        self._last_slot = np.full(problem.users, -1)

    def posted(self, users: np.ndarray) -> np.ndarray:
        start, end = self._activity.starts[self.slots : self.slots + 2]
        self._last_slot[self._activity.users[start:end]] = self.slots
        return self._last_slot[self.order[users]] == self.slots
