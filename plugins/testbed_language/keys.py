"""Join posts by what they share: an author, a hashtag, a link or an id."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from testbed.formats import to_numpy


@dataclass(frozen=True)
class Keys:
    """Distinct pairs of a post's row and the number of a key that it has."""

    posts: np.ndarray
    codes: np.ndarray


def keys_of(*columns: pa.Array) -> list[Keys]:
    """Number the values of columns of texts, or of lists of texts, alike in all of them. Empty text is no key."""
    flat = [_flatten(column) for column in columns]
    encoded = pc.dictionary_encode(pa.concat_arrays([values for _, values in flat]))
    codes = np.split(to_numpy(encoded.indices), np.cumsum([len(posts) for posts, _ in flat])[:-1])
    keys = []
    for (posts, values), own in zip(flat, codes, strict=True):
        pairs = np.sort((posts << 32 | own)[to_numpy(pc.binary_length(values)) > 0])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        keys.append(Keys(pairs >> 32, pairs & 0xFFFFFFFF))
    return keys


def matches(wanted: pa.Array, offered: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of `wanted` that have a value of `offered`, and for each the row that offers it."""
    asking, giving = keys_of(wanted, offered)
    rows = np.full(max(asking.codes.max(initial=0), giving.codes.max(initial=0)) + 1, -1)
    rows[giving.codes] = giving.posts
    found = rows[asking.codes]
    return asking.posts[found >= 0], found[found >= 0]


def _flatten(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return to_numpy(pc.list_parent_indices(column)), column.flatten().cast(pa.large_string())
    return np.arange(len(column)), column.cast(pa.large_string())
