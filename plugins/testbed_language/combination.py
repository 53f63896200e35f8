"""Weigh the priors against the text and each other (after Carter, Tsagkias and Weerkamp, DIR 2011).

The form is *ours*: the probability from the text is multiplied by 1 + the sum of weight × share over the priors. So
priors add up instead of multiplying, which suits witnesses that are not independent, and none can veto a language.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from testbed.formats import offsets_of
from testbed_language.keys import Keys
from testbed_language.priors.base import Context, Votes, earlier_sums, in_parts

_CLEAR = 0.95
"""The probability at which a post's text is clear enough to check a prior against."""
_CONFIDENCE_BANDS = (0.4, 0.6, 0.8, 0.95)
_IMAGINED_POSTS = 5
"""The length of track record that a prior's given weight is worth."""


@dataclass(frozen=True)
class Opinion:
    """One prior's expectation for the posts about which it has any."""

    posts: np.ndarray
    shares: np.ndarray
    """These posts by languages. A row sums to 1."""
    support: np.ndarray
    """n / (n + 1) for n votes."""
    confidence: np.ndarray
    """The leading language's votes over n + 1."""

    @classmethod
    def of(cls, votes: Votes, sharpness: float) -> Opinion:
        """Average each post's sources. A busy source counts at most twice as much as a quiet one."""
        totals = _row_sums(votes.counts)
        voting = np.flatnonzero(totals > 0)
        if not len(voting):
            return cls(voting, votes.counts[:0], totals[:0], totals[:0])
        posts, rows, sizes = np.unique(votes.posts[voting], return_inverse=True, return_counts=True)
        weights, order = 1 / (totals[voting] + 1) / sizes.astype(np.float32)[rows], np.argsort(rows, kind="stable")
        average = csr_array((weights[order], voting[order], offsets_of(sizes)), (len(posts), len(totals)))
        shares = average @ votes.counts
        support, confidence = average @ totals, shares.max(axis=1)
        if sharpness != 1:
            shares /= confidence[:, None]
            shares *= shares >= 1e-3
            shares **= sharpness
        shares /= _row_sums(shares)[:, None]
        return cls(posts, shares, support, confidence)


def combine(
    text: np.ndarray, weighted: Iterable[tuple[Opinion, np.ndarray]], limit: float, lift: np.ndarray | None = None
) -> np.ndarray:
    """Return the probabilities given text and priors. No language gains more than `limit` times over another.

    That is apart from `lift`: a language that `text` holds down for being rare is not rare where a prior expects it.
    Each opinion comes with a weight for each of its posts, and is let go before the next is asked for.
    """
    gain, voted = np.zeros(text.shape, text.dtype), False
    for opinion, weight in weighted:
        voted |= len(opinion.posts) > 0
        for part in in_parts(len(opinion.posts)):
            gain[opinion.posts[part]] += opinion.shares[part] * weight[part, None].astype(np.float32)
        del opinion
    if not voted:
        return text
    gain *= (limit - 1) / np.maximum(gain.max(axis=1, keepdims=True), max(limit - 1, 1e-9))
    if lift is not None:
        gain *= lift
    gain += 1
    gain *= text
    gain /= np.maximum(_row_sums(gain), 1e-30)[:, None]  # a post with no words has only zeros
    return gain


def _row_sums(values: np.ndarray) -> np.ndarray:
    """Sum short rows, several times as fast as `sum` does."""
    return np.einsum("ij->i", values)


def track_record(opinion: Opinion, weight: float, context: Context) -> np.ndarray:
    """Return a weight for each post, from how often the prior, when as confident, foresaw earlier clear posts."""
    if not len(opinion.posts):
        return opinion.support
    rows, best, languages = np.arange(len(opinion.posts)), context.best[opinion.posts], context.predicted.shape[1]
    clear = context.predicted[opinion.posts, best] > _CLEAR
    trials = np.column_stack([opinion.shares[rows, best] * clear, clear])
    bands = Keys(rows, np.digitize(opinion.confidence, _CONFIDENCE_BANDS))
    _, moments = np.unique(np.append(context.stream.moments[opinion.posts], -1), return_inverse=True)
    record = earlier_sums(moments[:-1] - 1, bands, trials, bands)
    # A weight w expects its language with probability (1 + w) / (languages + w).
    given = weight * opinion.support.astype(np.float64)
    hits, count = _IMAGINED_POSTS * (1 + given) / (languages + given), np.full(len(rows), float(_IMAGINED_POSTS))
    hits[record.posts] += record.counts[:, 0]
    count[record.posts] += record.counts[:, 1]
    return np.maximum(languages * hits - count, 0) / np.maximum(count - hits, 1e-6) * (weight > 0)


def likeliest_weights(
    text: np.ndarray, opinions: Sequence[Opinion], truth: np.ndarray, start: Sequence[float], limit: float
) -> list[float]:
    """Return the weights under which the true columns are likeliest. A prior with no votes keeps its `start`.

    `truth` is -1 for a post with no label.
    """
    from scipy.optimize import minimize

    for_truth, for_any = np.zeros((2, len(text), len(opinions)))
    for column, opinion in enumerate(opinions):
        shares = opinion.shares * (opinion.support * (truth[opinion.posts] >= 0))[:, None]
        for_truth[opinion.posts, column] = shares[np.arange(len(shares)), truth[opinion.posts]]
        for_any[opinion.posts, column] = (shares * text[opinion.posts]).sum(axis=1)
    origin = np.log1p(start)

    def loss(logs: np.ndarray) -> float:
        weights = np.expm1(logs)
        return (np.log1p(for_any @ weights) - np.log1p(for_truth @ weights)).sum() + 0.1 * ((logs - origin) ** 2).sum()

    return np.expm1(minimize(loss, origin, bounds=[(0, np.log(limit))] * len(start)).x).tolist()
