"""Items that lack columns or posts, and rated items made to lack the same."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from testbed_ratings.items import Comments, Items

_COMMON_GAPS = 4


def gaps_of(items: Items) -> np.ndarray:
    """Return, for each item, whether it lacks each number, each column of labels and each channel's posts."""
    columns = [np.isnan(values) for values in items.numbers.values()]
    columns += [np.array([not cell for cell in cells]) for cells in items.categories.values()]
    if comments := items.comments:
        columns += [comments.posts_per_item(channel) == 0 for channel in comments.channels]
    return np.array(columns, bool).reshape(len(columns), len(items.ids)).T


def groups_by_gaps(gaps: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Group those of the rows that lack anything: by what they lack if that is common, or else by about how much."""
    if not len(rows := rows[gaps[rows].any(axis=1)]):
        return []
    _, kinds, counts = np.unique(gaps[rows], axis=0, return_inverse=True, return_counts=True)
    common = np.isin(kinds.ravel(), np.argsort(-counts, kind="stable")[:_COMMON_GAPS])
    groups = np.where(common, kinds.ravel(), -1 - np.log2(gaps[rows].sum(axis=1)).astype(int))
    return [rows[groups == group] for group in np.unique(groups)]


def with_gaps(items: Items, gaps: np.ndarray) -> Items:
    """Return the items without what `gaps` marks, which is laid out as by `gaps_of`."""
    lacking = iter(gaps.T)
    numbers = {name: np.where(next(lacking), np.nan, values) for name, values in items.numbers.items()}
    categories = {
        name: [frozenset() if lacks else cell for cell, lacks in zip(cells, next(lacking), strict=True)]
        for name, cells in items.categories.items()
    }
    if comments := items.comments:
        channels = {name: posts[~next(lacking)[comments.items[posts]]] for name, posts in comments.channels.items()}
        if any(len(channels[name]) < len(posts) for name, posts in comments.channels.items()):
            comments = Comments(comments.texts, comments.items, channels, comments.item_count)
    return replace(items, numbers=numbers, categories=categories, comments=comments)
