"""What a top-m sensor is: it chooses a slot's users, is told who posted, and in the end names the m most active."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from pydantic import Field

import testbed

Sample = Callable[[np.ndarray, int, int], np.ndarray]
"""`sample(users, times, width)` watches each user `times` times, `width` of them a slot, and counts their posts."""


@dataclass(frozen=True)
class Problem:
    """All that a sensor is told. Users are numbered from 0 in a random order, so a tie may go to the lower number."""

    users: int
    m: int
    batch: int
    slots: int

    def __post_init__(self) -> None:
        if self.m > self.users:
            raise testbed.Error(f"m is {self.m:,}, but there are only {self.users:,} users")

    @property
    def width(self) -> int:
        """The most users that one slot can hold."""
        return min(self.batch, self.users)


class State:
    """What a sensor knows. A subclass may add numbers and arrays only: they are saved and restored by name."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.slot = 0
        self.pulls = np.zeros(problem.users, np.int32)
        self.posts = np.zeros(problem.users, np.int32)

    def record(self, users: np.ndarray, posted: np.ndarray) -> None:
        """Count one slot."""
        self.slot += 1
        self.pulls[users] += 1
        self.posts[users[posted]] += 1

    def means(self, users: np.ndarray) -> np.ndarray:
        """Return the share of their watched slots in which these users posted, or 0 if they were never watched."""
        return self.posts[users] / np.maximum(self.pulls[users], 1)


S = TypeVar("S", bound=State)


class Watcher(testbed.Sensor, Generic[S]):
    """A sensor that finds the most active users."""

    @abstractmethod
    def start(self, problem: Problem) -> S:
        """Return the state before the first slot."""

    @abstractmethod
    def choose(self, state: S) -> np.ndarray:
        """Return at most `batch` distinct users to watch in the next slot, or none to stop. Change no state here."""

    def observe(self, state: S, users: np.ndarray, posted: np.ndarray) -> None:
        """Learn from a slot, which `state.pulls` and `state.posts` already count. `users` is what `choose` gave."""

    @abstractmethod
    def answer(self, state: S) -> np.ndarray:
        """Return the m users that now seem most active, best first."""


class Guaranteed(Watcher[S]):
    """A sensor that can run to a guarantee instead of a budget."""

    epsilon: float | None = Field(
        default=None, ge=1e-4, lt=1, description="The error to guarantee. Without it, the sensor runs to the budget."
    )
    delta: float = Field(default=0.05, ge=1e-100, lt=1, description="The chance that the guarantee may fail.")

    @abstractmethod
    def certify(self, problem: Problem, sample: Sample) -> np.ndarray:
        """Return m users that meet the guarantee, however many slots that takes."""


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` largest values, in ascending order of place. Earlier places win ties."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)))
    bar = np.partition(values, -count)[-count]
    chosen = values > bar
    chosen[np.flatnonzero(values == bar)[: count - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)


def ranked(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` largest values, largest first."""
    places = largest(values, count)
    return places[np.argsort(-values[places], kind="stable")]


def slots_for(users: int, times: int, width: int) -> int:
    """Return the slots needed to watch each of so many users `times` times, with nobody twice in a slot."""
    return max(times, -(-users * times // width))


def around(ring: np.ndarray, start: int, count: int) -> np.ndarray:
    """Return `count` consecutive entries of a ring, at most all of them."""
    start %= len(ring)
    return np.concatenate([ring[start : start + count], ring[: max(0, start + count - len(ring))]])
