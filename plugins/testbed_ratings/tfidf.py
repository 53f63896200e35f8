"""Ridge regression on sublinear tf-idf (Salton and Buckley 1988): a predictor, and a part of the textual features."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

import testbed
from testbed_ratings.items import Items, TermCounts
from testbed_ratings.predictor import Predictor, State

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_ITEMS, _MOST_TERMS = 2, 50_000
_INTERCEPT = 10.0
"""So large that the penalty hardly holds it back."""


class TfIdf(Predictor):
    """Ridge regression on the tf-idf of all the posts about an item: the plain baseline for text."""

    penalty: float = Field(default=0.1, ge=1e-3, le=1e6, description="Larger values keep closer to the mean rating.")
    tokenizer: testbed.Tokenizer = testbed.named("english", "Turns the posts into terms.")

    def check(self, items: Items) -> None:
        items.need_comments()

    def learn(self, items: Items, ratings: np.ndarray, seed: int) -> State:
        counted = items.need_comments().term_counts(self.tokenizer)
        vocabulary = learn_vocabulary(counted, None, np.isfinite(ratings))
        weights = ridge_weights(vectors(vocabulary, counted, None), ratings, np.full(len(ratings), 1 / self.penalty))
        return vocabulary | {"weights": weights.tolist(), "mean": float(np.nanmean(ratings))}

    def apply(self, state: State, items: Items) -> np.ndarray:
        counted = items.need_comments().term_counts(self.tokenizer)
        return state["mean"] + vectors(state, counted, None) @ np.array(state["weights"])


def learn_vocabulary(counted: TermCounts, channel: str | None, rated: np.ndarray) -> State:
    """Return the terms that several rated items have, and their smoothed idf."""
    df = np.bincount(counted.of(channel)[rated].indices, minlength=len(counted.terms))
    terms = np.argsort(-df, kind="stable")[: min(np.count_nonzero(df >= _FEWEST_ITEMS), _MOST_TERMS)]
    idf = 1 + np.log((1 + rated.sum()) / (1 + df[terms]))
    return {"terms": [counted.terms[term] for term in terms], "idf": idf.tolist()}


def vectors(vocabulary: State, counted: TermCounts, channel: str | None) -> csr_array:
    """Return each item's tf-idf, of length 1, and a last column for the intercept. With no term, all are zeros."""
    from scipy.sparse import csr_array, hstack

    rows = counted.of(channel, vocabulary["terms"])
    rows.data = (1 + np.log(rows.data)) * np.array(vocabulary["idf"])[rows.indices]
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return hstack([rows, csr_array(_INTERCEPT * (np.diff(rows.indptr) > 0)[:, None])], format="csr")


def ridge_weights(rows: csr_array, ratings: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the weights that predict how far a rating is from the mean. The time grows only as the text does.

    They minimise their own squares plus each item's squared error times its `precision`.
    """
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import lsqr

    rated = np.isfinite(ratings)
    scale, known = np.sqrt(precision[rated]), ratings[rated]
    return lsqr(diags_array(scale) @ rows[rated], scale * (known - known.mean()), damp=1, atol=1e-6, btol=1e-6)[0]
