"""What a predictor may see of the items: their columns and the posts about them, without the ratings."""

from __future__ import annotations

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
