"""Condorcet fusion (Montague and Aslam, CIKM 2002), with Copeland's rule for cycles, so that no order is arbitrary."""

import itertools

import numpy as np

import testbed
from testbed_fusion.pool import Pool
from testbed_fusion.voting import Comparing

_PAIRS_AT_ONCE = 1 << 17


class Condorcet(Comparing):
    """The documents that one beats by a weighted majority of the runs, less those that beat it.

    A run prefers what it has to what it lacks. The time grows with the square of a topic's pooled documents.
    """

    def votes(self, name: str, run: testbed.Run, pool: Pool) -> np.ndarray:
        return 1 / run.ranks

    def seconds(self, pool: Pool) -> float:
        return 4e-10 * len(pool.runs) * float(np.sum(pool.members.sizes.astype(float) ** 2)) / 2

    def combine(self, votes: np.ndarray, weights: np.ndarray, pool: Pool) -> np.ndarray:
        def of_topic(span: tuple[int, int]) -> np.ndarray:
            return _copeland(np.nan_to_num(votes[:, slice(*span)]).astype(np.float32), weights[:, span[0]])

        spans = [span for span in itertools.pairwise(pool.members.offsets.tolist()) if span[1] > span[0]]
        return np.concatenate([np.zeros(0), *testbed.in_threads(of_topic, spans)])


def _copeland(votes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compare every pair once. Margins within rounding of 0 are draws."""
    size = votes.shape[1]
    equal = (weights == weights[0]).all() and len(weights) < 128
    weights = np.ones(len(weights), np.int8) if equal else (weights / weights.sum()).astype(np.float32)
    scores, step = np.zeros(size), max(_PAIRS_AT_ONCE // size, 1)
    for start in range(0, size, step):
        margins = np.zeros((min(step, size - start), size - start), weights.dtype)
        for vote, weight in zip(votes, weights, strict=True):
            ours, theirs = vote[start : start + step, None], vote[start:]
            margins += weight * ((ours > theirs).view(np.int8) - (ours < theirs).view(np.int8))
        outcomes = np.sign(margins) if equal else np.sign(margins) * (np.abs(margins) > 1e-6)
        scores[start : start + step] += outcomes.sum(axis=1, dtype=np.int32)
        scores[start + step :] -= outcomes[:, step:].sum(axis=0, dtype=np.int32)
    return scores
