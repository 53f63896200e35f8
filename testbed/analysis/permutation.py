"""The paired permutation test: if two systems are alike, swapping a group's rows between them changes nothing.

Swaps are masks of shape (draws, groups). For a mean, a swap flips the sign of the group's part in the difference, so a
batch is one matrix product; another measure is computed anew. Parts 1, 2, 3 reach ±6 in 2 of their 8 swaps: p = 0.25.
Where swaps are drawn, the observed one is counted too, so p is never 0. An undefined difference counts as extreme.
"""

from collections.abc import Iterator

import numpy as np

from testbed.analysis.sample import Sample, score_of
from testbed.core.task import Measure, Rows


def permutation_test(sample: Sample, measure: Measure, first: Rows, second: Rows, difference: float) -> float:
    """Return the share of swaps that give a difference at least as large. Few groups get every possible swap."""
    if measure.function is None:
        parts = sample.sums(np.asarray(first[measure.name], float) - second[measure.name]) / sample.size
        parts = parts[parts != 0]
        count, draws = len(parts), 20_000 if len(parts) <= 10_000 else 5_000
        swapped = [parts.sum() - 2 * (swaps @ parts) for swaps in _swaps(sample, count, draws)]
    else:
        count, draws = sample.count, 2_000 if sample.size <= 10_000 else 500
        swapped = [
            np.array([_difference(measure, first, second, swap[sample.codes]) for swap in swaps])
            for swaps in _swaps(sample, count, draws)
        ]
    sizes = np.abs(np.concatenate(swapped))
    extreme = int(np.sum(~(sizes < abs(difference) * (1 - 1e-9))))
    return extreme / len(sizes) if 2**count <= draws else (extreme + 1) / (len(sizes) + 1)


def _swaps(sample: Sample, count: int, draws: int) -> Iterator[np.ndarray]:
    """Yield batches of masks over the groups."""
    if 2**count <= draws:
        yield (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
        return
    random, batch = sample.random(), max(1, 1_000_000 // count)
    for start in range(0, draws, batch):
        octets = random.integers(0, 256, (min(batch, draws - start), (count + 7) // 8), np.uint8)
        yield np.unpackbits(octets, axis=1, count=count).view(bool)


def _difference(measure: Measure, first: Rows, second: Rows, swap: np.ndarray) -> float:
    def mixed(own: Rows, other: Rows) -> float:
        return score_of(measure, {name: np.where(swap, other[name], own[name]) for name in own if name in other})

    return mixed(first, second) - mixed(second, first)
