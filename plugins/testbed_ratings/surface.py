"""Surface features: counts, likes over dislikes, and the item's own attributes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

import numpy as np

import testbed
from testbed_ratings.items import Items
from testbed_ratings.predictor import State

_KNOTS = 201
_MOST_LABELS, _FEWEST_ITEMS = 30, 2
_LABEL_SCALE = 2.0
"""Two genres are then as far apart as the two ends of a numeric column, roughly."""


def numeric_columns(items: Items) -> dict[str, np.ndarray]:
    """Return the items' numbers, with likes over dislikes and the number of posts in each channel."""
    columns = dict(items.numbers)
    for name, dislikes in items.numbers.items():
        if "dislike" in name and (liked := name.replace("dislike", "like")) in items.numbers:
            columns[f"{liked} over {name}"] = (np.abs(items.numbers[liked]) + 1) / (np.abs(dislikes) + 1)
    if items.comments:
        columns |= {f"posts in {name}": items.comments.posts_per_item(name) for name in items.comments.channels}
    return columns


def learn_surface(items: Items, rated: np.ndarray, wanted: Collection[str]) -> State:
    """Return the quantiles of each numeric column and the common labels of each other, among the rated items."""
    knots, labels = {}, {}
    for name, column in numeric_columns(items).items():
        known = column[rated][np.isfinite(column[rated])]
        if name in wanted and len(known) and np.ptp(known) > 0:
            knots[name] = np.quantile(known, np.linspace(0, 1, _KNOTS)).tolist()
    for name, cells in items.categories.items():
        counts = Counter(label for row in np.flatnonzero(rated).tolist() for label in sorted(cells[row]))
        common = [label for label, count in counts.most_common(_MOST_LABELS) if _FEWEST_ITEMS <= count < rated.sum()]
        if name in wanted and common:
            labels[name] = common
    return {"knots": knots, "labels": labels}


def surface_features(state: State, items: Items) -> dict[str, np.ndarray]:
    """Return each column's matrix. A number becomes its rank among the rated items, so no viral count outweighs all."""
    numbers = numeric_columns(items)
    if missing := (state["knots"].keys() - numbers.keys()) | (state["labels"].keys() - items.categories.keys()):
        raise testbed.Error(f"the predictor was fitted on {', '.join(sorted(missing))}, which these items lack")
    ranked = {name: _ranks(numbers[name], np.array(knots))[:, None] for name, knots in sorted(state["knots"].items())}
    marked = {
        name: _LABEL_SCALE * np.array([[label in cell for label in labels] for cell in items.categories[name]])
        for name, labels in sorted(state["labels"].items())
    }
    return ranked | marked


def _ranks(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return ranks with mean 0 and variance 1. A blank gets the middle."""
    share = (np.searchsorted(knots, values, "left") + np.searchsorted(knots, values, "right")) / (2 * len(knots))
    return np.where(np.isnan(values), 0, (share - 0.5) * np.sqrt(12))
