"""Weights that keep a few busy accounts from drawing the map. Ours.

An author's posts share a fixed weight, first within an hour and then within a bin. With a limit of 2, forty posts in an
hour weigh 1/20 each. Nothing is dropped, and hits weigh as other posts do, so an author's share of hits is kept.
"""

import numpy as np

_HOUR = 3600


def weights(authors: np.ndarray, times: np.ndarray, bins: np.ndarray, most: float) -> np.ndarray:
    """Return each post's weight. `authors` and `bins` are numbers, and a post with a negative author weighs 1."""
    found, known = np.ones(len(authors)), np.flatnonzero(authors >= 0)
    if most and len(known):
        author, cell = authors[known], bins[known] - bins.min()
        for groups in (_hours(author, times[known]), groups_of(author, cell)):
            found[known] *= np.minimum(1, most / np.bincount(groups, found[known]))[groups]
    return found


def groups_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the different pairs of two arrays of whole numbers. Those of `second` are from 0 up."""
    return np.unique(first.astype(np.int64) * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _hours(authors: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Number each author's hours of posting. They run from the first post after a pause, so no clock cuts a burst."""
    order = np.lexsort((times, authors))
    times = times[order]
    begins = np.r_[True, (np.diff(authors[order]) != 0) | (np.diff(times) > _HOUR)]
    spell = np.cumsum(begins) - 1
    hour = np.maximum(np.ceil((times - times[begins][spell]) / _HOUR), 1).astype(np.int64)
    found = np.empty_like(spell)
    found[order] = groups_of(spell, hour)
    return found
