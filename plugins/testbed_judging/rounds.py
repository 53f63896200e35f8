"""The order of the judging page, which stays on a topic for a stretch.

The check sample must be drawn from all topics at once. So the work goes in rounds of `stretch` pairs a topic: a round's
sample is drawn at its start, and each topic then has one visit, for its part of the sample and its chosen pairs.
Those are chosen one by one, so that each learns from the last.
"""

from collections import Counter
from collections.abc import Collection

from testbed_judging.desk import Desk
from testbed_judging.pool import Pair


class Rounds:
    """A restart begins a round, which takes over the sample that waits and first visits the topics not reached."""

    def __init__(self, desk: Desk, stretch: int) -> None:
        self.desk, self.stretch = desk, stretch
        self._choices: Counter[str] = Counter()  # how many each topic has left in this round, in the order of visits

    def after(self, topic: str | None, held: Collection[Pair]) -> Pair | None:
        """Return the next pair for an assessor who was on `topic`, apart from those that others hold."""
        if self._choices and (pair := self._within(topic, held)):
            return pair
        pool = self.desk.pool
        size = self.stretch * len(pool.topics)
        self._choices = Counter(pool.turns(size - len(self.desk.draw(size, held)), held))
        self._choices.update(dict.fromkeys(pool.topics, 0))
        return self._within(None, held)

    def left(self) -> int:
        """Return how many pairs of this round are still to come, or are sampled and on someone's page."""
        return len(self.desk.pool.waiting()) + self._choices.total()

    def _within(self, current: str | None, held: Collection[Pair]) -> Pair | None:
        drawn = {pair[0]: pair for pair in self.desk.pool.waiting() if pair not in held}
        shared = {topic for topic, _ in held}
        for topic in sorted(self._choices, key=lambda topic: (topic != current, topic in shared)):
            if topic in drawn:
                return drawn[topic]
            if self._choices[topic]:
                chosen = self.desk.pool.choose([topic], held)
                self._choices[topic] -= 1 if chosen else self._choices[topic]
                if chosen:
                    return chosen[0]
        return None
