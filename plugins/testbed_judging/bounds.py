"""The range that a score or a difference cannot leave, whatever the open documents' grades."""

import numpy as np

from testbed_judging.metric import Metric, share
from testbed_judging.topics import PooledTopic


def possible(topic: PooledTopic, metric: Metric, top_grade: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest value of each run's score less each other's.

    A last row and column stand for a run that scores 0, so they bound the scores themselves. The sum and its divisor
    are bounded apart, so for nDCG the ends may be out of reach.
    """
    least, most = (metric.gains(topic.with_beyond(np.nan_to_num(topic.grades, nan=g))) for g in (0, top_grade))
    weights = np.column_stack([metric.at(topic.ranks), np.zeros(len(topic.docs))])
    known, room = least[: len(weights)] @ weights, (most - least)[: len(weights)]
    leads = np.zeros((len(known), len(known)))  # what open documents can add to one run and not to the other
    for run, own in enumerate(weights.T):
        rows = np.flatnonzero(own * room)
        leads[run] = room[rows] @ (own[rows, None] - weights[rows]).clip(min=0)
    sums = known[:, None] - known + leads
    smallest, largest = metric.divisor(least), metric.divisor(most)
    high = np.where(sums > 0, share(sums, smallest).clip(max=1) if smallest else 1, share(sums, largest))
    high = np.minimum(high, high[:, -1:] + high[-1:])
    return -high.T, high
