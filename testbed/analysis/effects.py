"""Component effects: how much of the variation among a grid's cells comes from each choice.

The centred scores fill an array with an axis for each choice. A choice's part is the mean over the other axes, and a
pair's is its own such mean less its two choices'. In a full grid the parts are orthogonal, so the shares add up to 1.
Scores [[0, 2], [4, 6]] have the parts ±2 and ±1 and no interaction: shares of 80%, 20% and 0.
"""

import itertools
import json
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from testbed.analysis.result import CellResult, Effect


def component_effects(cells: Sequence[CellResult], measure: str) -> list[Effect]:
    """Split the sum of squares of the cells' scores among the choices and their pairs, largest first.

    Without two fully crossed choices, or without any variation, there is nothing to split.
    """
    choices = _crossed_choices(cells)
    scores = np.array([cell.scores[measure] for cell in cells], float)
    if len(choices) < 2 or not np.ptp(scores) > 1e-12 * np.abs(scores).max():
        return []
    grid = np.empty([max(levels) + 1 for levels in choices.values()])
    grid[tuple(choices.values())] = scores - scores.mean()

    def margin(*axes: int) -> np.ndarray:
        return grid.mean(axis=tuple(axis for axis in range(grid.ndim) if axis not in axes), keepdims=True)

    parts: dict[tuple[int, ...], np.ndarray] = {(axis,): margin(axis) for axis in range(grid.ndim)}
    for one, other in itertools.combinations(range(grid.ndim), 2):
        parts[one, other] = margin(one, other) - parts[one,] - parts[other,]
    names, total = list(choices), np.mean(grid**2)
    effects = [Effect(choices=[names[a] for a in axes], share=np.mean(p**2) / total) for axes, p in parts.items()]
    effects.sort(key=lambda effect: -effect.share)
    if grid.ndim > 2:
        effects.append(Effect(choices=[], share=max(0.0, 1 - sum(effect.share for effect in effects))))
    return effects


def _crossed_choices(cells: Sequence[CellResult]) -> dict[str, list[int]]:
    """Return each choice's level in each cell. A method and the parameters that only it has are one choice."""

    def levels(keys: Sequence[str]) -> list[int]:
        seen: dict[str, int] = {}
        values = (json.dumps([cell.params.get(key) for key in keys], sort_keys=True, default=str) for cell in cells)
        return [seen.setdefault(value, len(seen)) for value in values]

    of_key = {key: levels([key]) for key in dict.fromkeys(key for cell in cells for key in cell.params)}
    bundles: list[list[str]] = []
    for key in (key for key, found in of_key.items() if max(found) > 0):
        tied = [bundle for bundle in bundles if not all(_independent(of_key[key], of_key[k]) for k in bundle)]
        bundles = [bundle for bundle in bundles if bundle not in tied] + [[*itertools.chain(*tied), key]]
    choices = {_name(bundle): levels(bundle) for bundle in bundles}
    combinations = math.prod(max(found) + 1 for found in choices.values())
    return choices if len(cells) == combinations == len(set(zip(*choices.values(), strict=True))) else {}


def _independent(first: list[int], second: list[int]) -> bool:
    ones, others, both = Counter(first), Counter(second), Counter(zip(first, second, strict=True))
    return all(times * len(first) == ones[one] * others[other] for (one, other), times in both.items())


def _name(keys: list[str]) -> str:
    """Return the dotted prefix that the keys share."""
    steps = zip(*(key.split(".") for key in keys), strict=False)
    shared = [step[0] for step in itertools.takewhile(lambda step: len(set(step)) == 1, steps)]
    return ".".join(shared) or " + ".join(keys)
