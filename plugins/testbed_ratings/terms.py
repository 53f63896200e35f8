"""The terms that best separate high from low ratings (Oghina et al. 2012).

The limits on single items and the balance are *ours*.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from testbed_ratings.items import TermCounts
from testbed_ratings.predictor import State

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEAST_RATIO = 6.63
"""The chi-squared value for p = 0.01."""
_FEWEST_ITEMS = 4


def log_likelihood_ratios(high: np.ndarray, low: np.ndarray, high_total: float, low_total: float) -> np.ndarray:
    """Return Dunning's ratio for each term's counts in two texts, as Rayson and Garside (2000) write it.

    It is negative where the term is more frequent in `low`.
    """
    rate = (high + low) / (high_total + low_total)
    ratio = np.zeros(len(rate))
    for counts, total in ((high, high_total), (low, low_total)):
        seen = counts > 0
        ratio[seen] += 2 * counts[seen] * np.log(counts[seen] / (rate[seen] * total))
    return ratio * np.sign(high * low_total - low * high_total)


def term_chooser(
    counted: TermCounts, chosen_in: str, counted_in: str, rated: np.ndarray, most: int
) -> Callable[[np.ndarray], State]:
    """Return a function of the ratings that chooses terms in one channel, to be counted in another."""
    levelled, lengths = _levelled(counted.of(chosen_in)[rated])

    def choose(ratings: np.ndarray) -> State:
        numbers, ratios = _choose(levelled, lengths, ratings[rated], most)
        terms = [counted.terms[number] for number in numbers]
        mean, deviation = _moments(_rates(counted, counted_in, terms)[rated])
        return {"terms": terms, "ratios": ratios.tolist(), "mean": mean.tolist(), "deviation": deviation.tolist()}

    return choose


def term_features(state: State, counted: TermCounts, channel: str) -> np.ndarray:
    """Return each chosen term's standardised frequency in each item, scaled so that all together have variance 1."""
    standard = (_rates(counted, channel, state["terms"]) - state["mean"]) / state["deviation"]
    return np.nan_to_num(standard).clip(-4, 4) / np.sqrt(max(len(state["terms"]), 1))


def balance(state: State, counted: TermCounts, channel: str) -> np.ndarray:
    """Return, for each item, the frequencies of the terms of high ratings less those of low ones."""
    return term_features(state, counted, channel) @ term_weights(state)


def term_weights(state: State) -> np.ndarray:
    """Return how far each chosen term is beyond chance, with its sign, so that one that barely passed adds little."""
    beyond = np.sqrt(np.abs(state["ratios"])) - np.sqrt(_LEAST_RATIO)
    return np.sign(state["ratios"]) * beyond / (np.sqrt(np.mean(beyond**2)) if beyond.any() else 1)


def _levelled(counts: csr_array) -> tuple[csr_array, np.ndarray]:
    """Keep single items from deciding: their titles and stars would top the list.

    An item with more text than the median is scaled down to it, and no item has a term more often than the item that
    has it fourth most. This returns the new counts and lengths.
    """
    lengths = counts.sum(axis=1)
    scale = np.minimum(1, np.median(lengths[lengths > 0] if lengths.any() else 1) / np.maximum(lengths, 1))
    by_term = counts.tocsc()
    values, sizes = by_term.data * scale[by_term.indices], np.diff(by_term.indptr)
    terms = np.repeat(np.arange(len(sizes)), sizes)
    cap, common = np.zeros(len(sizes)), sizes >= _FEWEST_ITEMS
    cap[common] = values[np.lexsort((values, terms))][by_term.indptr[1:][common] - _FEWEST_ITEMS]
    by_term.data = np.minimum(values, cap[terms])
    return by_term.tocsr(), lengths * scale


def _choose(counts: csr_array, lengths: np.ndarray, ratings: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the terms that best separate the top third of the ratings from the bottom third, and their ratios."""
    usable = np.isfinite(ratings) & (lengths > 0)
    bottom, top = np.quantile(ratings[usable], [1 / 3, 2 / 3]) if usable.any() else (0, 0)
    high, low = usable & (ratings >= top), usable & (ratings <= bottom)
    high, low = high & ~low, low & ~high
    if not (high.any() and low.any()):
        return np.zeros(0, np.int64), np.zeros(0)
    ratios = log_likelihood_ratios(high @ counts, low @ counts, lengths[high].sum(), lengths[low].sum())
    terms = np.flatnonzero(np.abs(ratios) >= _LEAST_RATIO)
    terms = terms[np.argsort(-np.abs(ratios[terms]), kind="stable")[:most]]
    return terms, ratios[terms]


def _rates(counted: TermCounts, channel: str, terms: list[str]) -> np.ndarray:
    """Return the root of each term's share of each item's text, or NaN for an item with no text."""
    lengths = counted.of(channel).sum(axis=1)
    return np.sqrt(counted.of(channel, terms).toarray() / np.where(lengths > 0, lengths, np.nan)[:, None])


def _moments(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = rates[np.isfinite(rates).all(axis=1)]
    if len(known) == 0:
        return np.zeros(rates.shape[1]), np.ones(rates.shape[1])
    return known.mean(axis=0), np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)
