"""Most users never post, and differ only in how often they were watched. A queue spares a sensor from scoring them."""

import numpy as np

from testbed_sensing.top_m.watcher import Problem, State, around


class Queued(State):
    """The users who have posted, and a queue of the silent ones, least watched first.

    A sensor may watch any posters, but silent users only from the front of the queue.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.posters = np.empty(0, np.int64)
        self.ring = np.arange(problem.users)
        self.front = 0

    def silent(self, count: int) -> np.ndarray:
        """Return the front of the queue: `count` users, or all that it has."""
        return around(self.ring, self.front, min(count, len(self.ring) - len(self.posters)))

    def record(self, users: np.ndarray, posted: np.ndarray) -> None:
        was_silent = self.posts[users] == 0
        super().record(users, posted)
        again = users[was_silent & ~posted]
        back = (self.front - len(self.posters)) % len(self.ring)
        fits = min(len(again), len(self.ring) - back)
        self.ring[back : back + fits], self.ring[: len(again) - fits] = again[:fits], again[fits:]
        self.front = (self.front + int(np.count_nonzero(was_silent))) % len(self.ring)
        self.posters = np.concatenate([self.posters, users[was_silent & posted]])
