"""Weighted queries, held in arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from testbed.data.arrays import frozen, offsets_of, ranges


@dataclass(frozen=True, eq=False)
class Queries:
    """A bag of weighted terms for each topic: query `i` has the entries `offsets[i]:offsets[i + 1]`.

    `terms` are the index's numbers, distinct and ascending within a query. Make one with `of`.
    """

    topics: tuple[str, ...]
    """The topics' ids."""
    offsets: np.ndarray
    """Where each query's entries start, and where the last one's end."""
    terms: np.ndarray
    """For each entry, the index's number of its term."""
    weights: np.ndarray
    """For each entry, its weight: the term's count, for plain text."""

    def __post_init__(self) -> None:
        for name in ("offsets", "terms", "weights"):  # systems share them
            object.__setattr__(self, name, frozen(getattr(self, name)))

    @classmethod
    def of(
        cls, topics: Sequence[str], rows: np.ndarray, terms: np.ndarray, weights: np.ndarray | None = None
    ) -> Queries:
        """Add up entries, given by position in `topics`; each counts 1 by default. Terms of -1 and zeros drop out."""
        known = terms >= 0
        keys = (rows[known].astype(np.int64) << 32) | terms[known]
        if weights is None:
            keys, sums = np.unique(keys, return_counts=True)
        else:
            keys, which = np.unique(keys, return_inverse=True)
            sums = np.bincount(which, weights[known], len(keys))
        keys, sums = keys[sums != 0], sums[sums != 0]
        offsets = offsets_of(np.bincount(keys >> 32, minlength=len(topics)))
        return cls(tuple(topics), offsets, keys.astype(np.int32), sums.astype(np.float64))

    @property
    def sizes(self) -> np.ndarray:
        """The number of terms of each query."""
        return np.diff(self.offsets)

    @cached_property
    def rows(self) -> np.ndarray:
        """For each entry, the position of its query."""
        return np.repeat(np.arange(len(self.topics)), self.sizes)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The sum of each query's weights."""
        return self.totals(self.weights)

    def is_sound(self, vocabulary: int) -> bool:
        """Say whether the arrays are as the class says. Compiled code relies on that, and checks nothing."""
        offsets, terms = self.offsets, self.terms
        return bool(
            offsets.dtype.kind == terms.dtype.kind == "i"
            and offsets.shape == (len(self.topics) + 1,)
            and offsets[0] == 0
            and terms.shape == self.weights.shape == (offsets[-1],)
            and (self.sizes >= 0).all()
            and terms.min(initial=0) >= 0
            and terms.max(initial=-1) < vocabulary
            and (np.diff((self.rows << 32) | terms) > 0).all()
        )

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Add up a value for each entry, query by query."""
        return np.bincount(self.rows, values, len(self.topics)).astype(np.float64, copy=False)

    def reweighted(self, weights: np.ndarray) -> Queries:
        """Return the same terms with new weights, without those whose weight is 0."""
        keep = weights != 0
        offsets, weights = offsets_of(keep)[self.offsets], weights[keep].astype(np.float64)
        return replace(self, offsets=offsets, terms=self.terms[keep], weights=weights)

    def scaled_to(self, lengths: np.ndarray | float) -> Queries:
        """Return queries whose weights sum to `lengths`. Empty ones stay empty."""
        factors = np.divide(lengths, self.lengths, out=np.zeros(len(self.topics)), where=self.lengths != 0)
        return self.reweighted(self.weights * factors[self.rows])

    def top(self, count: int) -> Queries:
        """Return the `count` heaviest terms of each query."""
        order = np.lexsort((-self.weights, self.rows))
        weights = self.weights.copy()
        weights[order[np.arange(len(order)) - self.offsets[self.rows] >= count]] = 0
        return self.reweighted(weights)

    def part(self, start: int, stop: int) -> Queries:
        """Return the queries from position `start` up to `stop`."""
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Queries(self.topics[start:stop], offsets - offsets[0], self.terms[entries], self.weights[entries])

    def take(self, rows: Sequence[int]) -> Queries:
        """Return the queries at these positions."""
        sizes = self.sizes[at := np.asarray(rows, np.int64)]
        topics, entries = tuple(self.topics[row] for row in rows), ranges(self.offsets[at], sizes)
        return Queries(topics, offsets_of(sizes), self.terms[entries], self.weights[entries])

    def __add__(self, other: Queries) -> Queries:
        """Add the weights of two sets of queries for the same topics."""
        pairs = (self.rows, other.rows), (self.terms, other.terms), (self.weights, other.weights)
        return Queries.of(self.topics, *map(np.concatenate, pairs))

    def __len__(self) -> int:
        return len(self.topics)
