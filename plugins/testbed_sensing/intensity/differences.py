"""Whether the regions' means differ by more than chance, judged from the counts and whatever the sensor. Ours.

If they do not, located hits fall into regions in proportion to the activity. The statistic is the deviance from those
proportions, and its chance comes from multinomial draws. Hits of one author are not independent, so their number is
first divided by the variance between authors. A faint slope over many small regions shows only when they are pooled,
so the test is repeated on 4 and 16 blocks of the map, with Bonferroni's correction.
"""

from __future__ import annotations

import numpy as np
from scipy.special import xlogy

from testbed_sensing.intensity.authors import groups_of
from testbed_sensing.intensity.bins import Bins, Placed

LEVEL = 0.05
_DRAWS = 999


def chance(bins: Bins, hits: Placed, others: Placed | None) -> float:
    """Return the p-value of "all regions have the same mean"."""
    found, rest = (counts.sum(axis=1) for counts in bins.located())
    if len(found) < 2 or not found.any():
        return 1.0
    due = (found + rest) / (found + rest).sum()
    independent = max(round(found.sum() / _clumping(hits, others)), 1)
    found, random = found * independent / found.sum(), np.random.default_rng(0)
    poolings = [np.arange(len(found)), *(_blocks(bins.regions.plane, n) for n in (2, 4) if 2 * n**2 <= len(found))]
    chances = []
    for pool in poolings:
        shares = np.bincount(pool, due)
        drawn = _deviance(random.multinomial(independent, shares / shares.sum(), _DRAWS), shares)
        chances.append((1 + np.sum(drawn >= _deviance(np.bincount(pool, found), shares) - 1e-9)) / (1 + _DRAWS))
    return float(min(1, len(chances) * min(chances)))


def _clumping(hits: Placed, others: Placed | None) -> float:
    """Return the variance of the located hits over their mean, with an author in a region as the unit."""
    posts = hits if others is None else hits + others
    hit = (np.arange(len(posts)) < len(hits))[posts.regions >= 0]
    posts = posts[posts.regions >= 0]
    share = 0 if others is None else np.average(hit, weights=posts.weights)
    excess = np.bincount(groups_of(posts.voices, posts.regions), posts.weights * (hit - share))
    return max(excess @ excess / posts.weights[hit].sum(), 0.01)


def _blocks(plane: np.ndarray, side: int) -> np.ndarray:
    """Cut the regions into `side` equal strips from west to east, and each of those from south to north."""
    block = np.zeros(len(plane), int)
    for column, strip in enumerate(np.array_split(np.argsort(plane[:, 0]), side)):
        for row, members in enumerate(np.array_split(strip[np.argsort(plane[strip, 1])], side)):
            block[members] = column * side + row
    return block


def _deviance(counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.sum(xlogy(counts, counts / np.maximum(shares, 1e-300)), axis=-1)
