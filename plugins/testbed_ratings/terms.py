"""Textual features: the terms that best separate high from low ratings (Oghina et al. 2012).

The limits on single items and the check on held-out items are *ours*.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from testbed_ratings.items import TermCounts
from testbed_ratings.predictor import State

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEAST_RATIO = 6.63
"""The chi-squared value for p = 0.01."""
_FEWEST_ITEMS = 4
_FOLDS = 5
_LEAST_Z = 2.33
_BALANCE_SCALE = 3.0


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


def learn_terms(counted: TermCounts, chosen_in: str, counted_in: str, ratings: np.ndarray, most: int) -> State | None:
    """Choose terms in one channel, to be counted in another. Return None if they say nothing about unseen items."""
    rated = np.flatnonzero(np.isfinite(ratings))
    source, target, known = counted.counts[chosen_in][rated], counted.counts[counted_in][rated], ratings[rated]
    levelled, lengths = _levelled(source)
    folds, balance = np.argsort(np.argsort(known, kind="stable")) % _FOLDS, np.zeros(len(rated))
    for fold in range(_FOLDS):
        terms, ratios = _choose(levelled, lengths, np.where(folds == fold, np.nan, known), most)
        rates = _rates(target, terms)
        balance[folds == fold] = (_standard(rates, *_moments(rates)) @ np.sign(ratios))[folds == fold]
    trust = float(np.corrcoef(balance, known)[0, 1]) if np.ptp(balance) > 0 else 0.0
    terms, ratios = _choose(levelled, lengths, known, most)
    if trust * np.sqrt(len(rated)) < _LEAST_Z or len(terms) == 0:
        return None
    rates = _rates(target, terms)
    mean, deviation = _moments(rates)
    return {
        "chosen_in": chosen_in,
        "counted_in": counted_in,
        "terms": [counted.terms[term] for term in terms],
        "ratios": ratios.tolist(),
        "mean": mean.tolist(),
        "deviation": deviation.tolist(),
        "balance_deviation": float((_standard(rates, mean, deviation) @ np.sign(ratios)).std()) or 1.0,
        "trust": trust,
    }


def term_features(state: State, counted: TermCounts) -> list[np.ndarray]:
    """Return each term's frequency, and their balance: those of high ratings less those of low ones."""
    position = {term: place for place, term in enumerate(counted.terms)}
    terms = np.array([position.get(term, -1) for term in state["terms"]])
    rates = _rates(counted.counts[state["counted_in"]], terms) * (terms >= 0)
    standard = _standard(rates, np.array(state["mean"]), np.array(state["deviation"]))
    balance = standard @ np.sign(state["ratios"]) * _BALANCE_SCALE / state["balance_deviation"]
    return [state["trust"] * column for column in (balance, *(standard.T / np.sqrt(len(terms))))]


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


def _rates(counts: csr_array, terms: np.ndarray) -> np.ndarray:
    """Return the root of each term's share of each item's text, or NaN for an item with no text."""
    lengths = counts.sum(axis=1)
    return np.sqrt(counts[:, terms].toarray() / np.where(lengths > 0, lengths, np.nan)[:, None])


def _moments(rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = rates[np.isfinite(rates).all(axis=1)]
    if len(known) == 0:
        return np.zeros(rates.shape[1]), np.ones(rates.shape[1])
    return known.mean(axis=0), np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)


def _standard(rates: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    return np.nan_to_num((rates - mean) / deviation).clip(-4, 4)
