"""Textual features: one score for each channel, which says how well its posts speak of an item.

Two models score the text. Ridge regression on tf-idf adds up the weak evidence of many terms, and the balance of the
chosen terms does better where a few words decide. Either fits its own training items far too well, so the regressor
never sees those scores: each training item is scored by models that were fitted without it (Wolpert's stacking, 1992).
These held-out scores also set the mix of the two models, and show whether the text says anything at all.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from testbed_ratings.items import TermCounts
from testbed_ratings.predictor import State
from testbed_ratings.terms import balance, term_chooser, term_features, term_weights
from testbed_ratings.tfidf import learn_vocabulary, ridge_weights, vectors

_FOLDS = 10
_NOISE, _SAMPLING_NOISE = 0.1, 0.3
"""An item's penalty is the first, plus the second for the median amount of text and more for less."""
_LEAST_Z = 2.33
_SCALE = 3.0
"""The spread of a perfect score. A numeric column has 1."""
_TELLING_TERMS = 3
_STOP_WORD_IDF = 1 + np.log(2)
"""That of a term which half of the items have."""


def learn_text(
    counted: TermCounts, chosen_in: str, counted_in: str, ratings: np.ndarray, most: int
) -> tuple[State, np.ndarray] | None:
    """Learn in one channel to score another. Return that and the held-out scores, or None if those could be chance."""
    from scipy.optimize import nnls

    rated = np.isfinite(ratings)
    known = ratings[rated] - ratings[rated].mean()
    vocabulary = learn_vocabulary(counted, chosen_in, rated)
    if not (vocabulary["terms"] and known.any()):
        return None
    source, target = (vectors(vocabulary, counted, channel) for channel in (chosen_in, counted_in))
    lengths = counted.of(chosen_in).sum(axis=1)
    precision = lengths / (_NOISE * lengths + _SAMPLING_NOISE * np.median(lengths[rated & (lengths > 0)]))
    choose = term_chooser(counted, chosen_in, counted_in, rated, most)
    scores = np.column_stack(
        [
            _held_out(lambda training: target @ ridge_weights(source, training, precision), ratings),
            _held_out(lambda training: balance(choose(training), counted, counted_in), ratings),
        ]
    )
    centred = scores[rated] - scores[rated].mean(axis=0)
    mix = nnls(centred, known)[0]
    correlation = (centred @ mix).std() / known.std()
    if correlation * np.sqrt(len(known)) < _LEAST_Z:
        return None
    mix *= _SCALE / known.std()
    state = {
        "chosen_in": chosen_in,
        "counted_in": counted_in,
        "tfidf": vocabulary | {"weights": (mix[0] * ridge_weights(source, ratings, precision)).tolist()},
        "chosen": choose(ratings),
        "balance_weight": float(mix[1]),
    }
    return state, scores @ mix


def text_score(state: State, counted: TermCounts) -> np.ndarray:
    """Return each item's score, which is 0 where it has no text."""
    broad = vectors(state["tfidf"], counted, state["counted_in"]) @ np.array(state["tfidf"]["weights"])
    return broad + state["balance_weight"] * balance(state["chosen"], counted, state["counted_in"])


def telling_terms(state: State, counted: TermCounts, rows: np.ndarray, signs: np.ndarray) -> list[tuple[str, ...]]:
    """Return the terms of each of these items that push its score most in the direction of its sign."""
    broad, chosen = state["tfidf"], state["chosen"]
    weights = np.array(broad["weights"][:-1]) * (np.array(broad["idf"]) > _STOP_WORD_IDF)
    shares = (vectors(broad, counted, state["counted_in"])[rows, :-1] * weights).tocsr()
    votes = term_features(chosen, counted, state["counted_in"])[rows] * term_weights(chosen)
    found = []
    for at, sign in enumerate(signs):
        own = slice(shares.indptr[at], shares.indptr[at + 1])
        push = dict(zip((broad["terms"][term] for term in shares.indices[own]), shares.data[own], strict=True))
        for term, vote in zip(chosen["terms"], state["balance_weight"] * votes[at], strict=True):
            if term in push:
                push[term] += vote
        ranked = sorted((-sign * value, term) for term, value in push.items() if sign * value > 0)
        found.append(tuple(term for _, term in ranked[:_TELLING_TERMS]))
    return found


def _held_out(score: Callable[[np.ndarray], np.ndarray], ratings: np.ndarray) -> np.ndarray:
    """Score each item with its fold's ratings hidden. Each fold has ratings from the whole range."""
    folds, scores = np.argsort(np.argsort(ratings, kind="stable")) % _FOLDS, np.zeros(len(ratings))
    for fold in np.unique(folds):
        scores[folds == fold] = score(np.where(folds == fold, np.nan, ratings))[folds == fold]
    return scores
