"""What is known about a tag, as vectors whose cosines are the signals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from testbed_hashtags.matrices import marks, renumbered, rows_of, strongest, unit_rows, with_values
from testbed_hashtags.words import plain

_KEPT_FEATURES = 200
_RARE = 5
_BIN_WIDTHS = (0.5, 2, 8)
_SHORTEST_SPREAD = 3600.0
_LONGEST_SHARE = 1 / 32
"""Tags that are used all the time must not make the bins too wide to show the bursts of others."""


def spelling_profile(tags: Sequence[str]) -> csr_array:
    """Return tags by letter trigrams, in Latin letters. A trigram that many tags have counts for less."""
    columns: dict[str, int] = {}
    spelled = [f"^{plain(tag)}$" for tag in tags]
    places = [
        (row, columns.setdefault(tag[start : start + 3], len(columns)))
        for row, tag in enumerate(spelled)
        for start in range(len(tag) - 2)
    ]
    rows, found = np.array(places, np.int64).reshape(-1, 2).T
    trigrams = marks(rows, found, (len(tags), len(columns)))
    # That a few tags share a trigram does not show that it is common.
    rarity = np.log1p(len(tags) / np.maximum(trigrams.sum(axis=0), _RARE))
    return unit_rows(with_values(trigrams, rarity[trigrams.indices]))


def context_profile(holders: csr_array, features: csr_array) -> csr_array:
    """Weigh the features of each holder's posts by √count times the log of how much more often they occur there.

    `holders` marks the posts of each tag or cluster, and `features` is posts by words, links or tags.
    """
    counts = holders @ features
    everywhere = features.sum(axis=0)[counts.indices]
    expected = holders.sum(axis=1)[rows_of(counts)] * everywhere / features.shape[0]
    weights = np.sqrt(counts.data) * np.log(counts.data / expected) * (everywhere > 1)
    return unit_rows(strongest(with_values(counts, weights), _KEPT_FEATURES))


def time_profile(holders: csr_array, bins: csr_array) -> csr_array:
    """Return each holder's √count in each time bin. The cosine of two is their Bhattacharyya coefficient."""
    counts = holders @ bins
    return unit_rows(with_values(counts, np.sqrt(counts.data)))


def time_bins(tagged: csr_array, times: np.ndarray) -> csr_array:
    """Return posts by time bins of three widths, which suit how long this stream's tags last."""
    timed = np.flatnonzero(np.isfinite(times))
    if len(timed) == 0:
        return csr_array((len(times), 0), dtype=np.float32)
    elapsed = times[timed] - times[timed].min()
    spread = time_scale(tagged[:, timed], elapsed)
    bins = [renumbered(elapsed // (spread * width)) for width in _BIN_WIDTHS]
    return hstack([marks(timed, bin, (len(times), bin.max() + 1)) for bin in bins], format="csr")


def time_scale(tagged: csr_array, elapsed: np.ndarray) -> float:
    """Return how many seconds this stream's tags last. `elapsed` has each post's time since the first."""
    return max(min(_typical_spread(tagged, elapsed), elapsed.max() * _LONGEST_SHARE), _SHORTEST_SPREAD)


def _typical_spread(tagged: csr_array, times: np.ndarray) -> float:
    """Return the interquartile range of a tag's times, for the tag of the median use."""
    rows, used = rows_of(tagged), times[tagged.indices]
    used = used[np.lexsort((used, rows))]
    starts, last = tagged.indptr[rows], np.diff(tagged.indptr)[rows] - 1
    return float(np.median(used[starts + last - last // 4] - used[starts + last // 4])) if len(rows) else 0.0
