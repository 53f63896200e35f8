"""What a language prior sees and gives (Carter, Tsagkias and Weerkamp, DIR 2011)."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

import testbed
from testbed_language.identifier import Model
from testbed_language.keys import Keys
from testbed_language.stream import Stream

_UNIT = 1024
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Votes:
    """What each source says about a post. A post may have several sources, such as its hashtags, or none."""

    posts: np.ndarray
    """The row of the post that each source is about."""
    counts: np.ndarray
    """Sources by languages: how many texts were in the language, as a sum of probabilities."""


@dataclass(frozen=True)
class Context:
    """The posts, without labels, and what their text alone suggests."""

    stream: Stream
    model: Model
    predicted: np.ndarray
    """Posts by languages: probabilities, or zeros for a post with no words."""

    @cached_property
    def best(self) -> np.ndarray:
        """The column of each post's likeliest language."""
        return self.predicted.argmax(axis=1)

    def no_votes(self) -> Votes:
        """Return the votes of a prior that has nothing to go on."""
        return Votes(np.zeros(0, np.int64), self.predicted[:0])

    def earlier(self, givers: Keys, takers: Keys) -> Votes:
        """Give each of the takers the predictions for the givers that have its key and are strictly earlier."""
        return earlier_sums(self.stream.moments, givers, self.predicted, takers)


class LanguagePrior(testbed.Method):
    """Expects the language of a post from other texts."""

    kind: ClassVar[str] = "language_prior"
    base_rate: ClassVar[bool] = False
    """Whether the votes say how common each language is, not which one a post is in. They then need no track record."""

    weight: float = Field(
        default=6.0,
        ge=0,
        le=1e6,
        description="The odds that a post follows the votes, not a random language. Learning starts from this.",
    )
    sharpness: float = Field(
        default=2.0, ge=1, le=10, description="The power to which vote shares are raised, in favour of the leader."
    )

    @abstractmethod
    def votes(self, context: Context) -> Votes:
        """Return the votes about each post. They must not depend on any later post."""


def earlier_sums(moments: np.ndarray, givers: Keys, values: np.ndarray, takers: Keys) -> Votes:
    """Sum `values` from 0 to 1, a row for each post, over each taker's earlier givers of the same key.

    The sums are of whole numbers, so not even a rounding error comes from another key or a later post.
    """
    span = len(moments) + 1
    dated = np.flatnonzero(moments[givers.posts] >= 0)
    places = givers.codes[dated] * span + moments[givers.posts[dated]]
    order = np.argsort(places)
    places, posts = places[order], givers.posts[dated[order]]
    first = np.searchsorted(places, takers.codes * span)
    last = np.searchsorted(places, takers.codes * span + moments[takers.posts])
    some = last > first
    totals = np.zeros((len(places) + 1, values.shape[1]), np.min_scalar_type(len(places) * _UNIT))
    for part in in_parts(len(posts)):
        totals[1:][part] = np.rint(values[posts[part]] * _UNIT)
    np.cumsum(totals, axis=0, out=totals)
    first, last, sums = first[some], last[some], np.empty((some.sum(), values.shape[1]), np.float32)
    for part in in_parts(len(sums)):
        np.divide(totals[last[part]] - totals[first[part]], _UNIT, out=sums[part], dtype=np.float32)
    return Votes(takers.posts[some], sums)


def in_parts(rows: int) -> list[slice]:
    """Cut rows into runs, so that a step on posts by languages needs no second matrix of that size."""
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]
