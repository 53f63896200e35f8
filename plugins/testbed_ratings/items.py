"""What a predictor may see of the items: their columns and the posts about them, without the ratings."""

from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

import testbed

if TYPE_CHECKING:
    import pyarrow as pa
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class TermCounts:
    """The terms of all channels, and for each channel a matrix of items by terms."""

    terms: list[str]
    counts: Mapping[str, csr_array]

    def of(self, channel: str | None, terms: Sequence[str] | None = None) -> csr_array:
        """Return the counts in a channel, or in all, of all terms or of these. One that no post has counts 0."""
        from scipy.sparse import csr_array

        counts = functools.reduce(operator.add, self.counts.values()) if channel is None else self.counts[channel]
        if terms is None:
            return counts
        places = np.array([self._places.get(term, -1) for term in terms], np.int64)
        found = np.flatnonzero(places >= 0)
        return counts @ csr_array((np.ones(len(found)), (places[found], found)), (len(self.terms), len(terms)))

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}


@dataclass(frozen=True)
class Comments:
    """Posts about the items, from any number of channels."""

    texts: pa.Array
    items: np.ndarray
    """For each post, the position of its item."""
    channels: Mapping[str, np.ndarray]
    """The positions of each channel's posts."""
    item_count: int
    _counted: dict[str, TermCounts] = field(default_factory=dict, repr=False)

    def posts_per_item(self, channel: str) -> np.ndarray:
        """Return how many posts of a channel are about each item."""
        return np.bincount(self.items[self.channels[channel]], minlength=self.item_count).astype(np.float64)

    def term_counts(self, tokenizer: testbed.Tokenizer) -> TermCounts:
        """Count the terms. All folds and systems share the work."""
        if tokenizer.key() not in self._counted:
            self._counted[tokenizer.key()] = self._count(testbed.encode(self.texts, tokenizer))
        return self._counted[tokenizer.key()]

    def _count(self, tokens: testbed.Tokens) -> TermCounts:
        from scipy.sparse import csr_array

        shape = (len(self.texts), len(tokens.terms))
        in_posts = csr_array((np.ones(len(tokens.codes), np.float32), tokens.codes, tokens.offsets), shape)
        counts = {}
        for channel, posts in self.channels.items():
            about = csr_array(
                (np.ones(len(posts), np.float32), (self.items[posts], posts)), (self.item_count, shape[0])
            )
            counts[channel] = (about @ in_posts).astype(np.float64)
        return TermCounts(tokens.terms.to_pylist(), counts)


@dataclass(frozen=True)
class Items:
    """The items, rated or not."""

    ids: Sequence[str]
    numbers: Mapping[str, np.ndarray]
    """Columns of numbers, with NaN where they are blank."""
    categories: Mapping[str, Sequence[frozenset[str]]]
    """Columns of labels, such as genres. An item may have several or none."""
    comments: Comments | None = None

    def need_comments(self) -> Comments:
        """Return the posts, or say how to give them."""
        if self.comments is None:
            raise testbed.Error("textual features need posts: give --posts, or `posts` under [data]")
        return self.comments
