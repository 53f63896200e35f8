"""The folds of an experiment, and the choice of a sweep's cell.

Folds are an array with a number for each unit. Groups, shuffled by a hash of the seed and their label, go largest first
to the emptiest fold: sizes 3, 2, 2, 1 in two folds give 3 + 1 and 2 + 2. No score and no order of units has a say.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from testbed.core.errors import Error
from testbed.core.task import Measure, Rows, Units

TRAINING = -1
"""The fold of a unit that only trains. A train and test split is `TRAINING` and 0; fold k trains on `folds != k`."""


def scrambled_codes(labels: Sequence[str], seed: int) -> np.ndarray:
    """Number the distinct labels from 0, in an order that depends on the seed and on the labels alone."""
    order = sorted(set(labels), key=lambda label: hashlib.sha256(f"{seed} {label}".encode(errors="replace")).digest())
    code = {label: number for number, label in enumerate(order)}
    return np.fromiter(map(code.__getitem__, labels), np.intp, len(labels))


def assign_folds(units: Units, folds: int = 5, seed: int = 0) -> np.ndarray:
    """Return each unit's fold, from 0. A group stays whole, and the order of the units makes no difference.

    The folds are about equal in units. With fewer groups than `folds`, each group is a fold.
    """
    codes = scrambled_codes(units.ids if units.groups is None else units.groups, seed)
    sizes = np.bincount(codes)
    if folds < 2:
        raise Error(f"cross-validation needs at least 2 folds, not {folds}")
    if len(sizes) < 2:
        what = "units" if units.groups is None else "groups of units"
        raise Error(f"a sweep or a learned method needs at least 2 {what} to cross-validate, and there is {len(sizes)}")
    loads = [0] * min(folds, len(sizes))
    fold_of = np.empty(len(sizes), np.intp)
    for group in np.argsort(-sizes, kind="stable").tolist():
        fold_of[group] = emptiest = loads.index(min(loads))
        loads[emptiest] += int(sizes[group])
    return fold_of[codes]


def take_rows(rows: Rows, which: np.ndarray) -> Rows:
    """Return some of the rows, by mask or by position."""
    return {name: np.asarray(column)[which] for name, column in rows.items()}


def best(scores: np.ndarray, measure: Measure) -> np.ndarray:
    """Return the position of the best score along the last axis. The first wins a tie, and NaN never wins."""
    merit = scores if measure.higher_is_better else -scores
    return np.argmax(np.where(np.isnan(merit), -np.inf, merit), axis=-1)


def choose_cell(cells: Sequence[Rows], measure: Measure, training: np.ndarray | None = None) -> int:
    """Return the position of the cell that scores best on the training units: a mask, positions, or None for all."""
    return best_of([measure(rows if training is None else take_rows(rows, training)) for rows in cells], measure)


def best_of(scores: Sequence[float], measure: Measure) -> int:
    """Return the position of the best score. Only 12 digits count, so that the order of a sum cannot break a tie."""
    return int(best(np.array([float(f"{score:.12g}") for score in scores]), measure))


def weights_of(part_of: Mapping[str, str]) -> dict[str, float]:
    """Return each collection's weight in the mean: X and Y, parts of one whole, beside Z have 1/4, 1/4 and 1/2."""
    parts = Counter(whole or name for name, whole in part_of.items())
    return {name: 1 / (len(parts) * parts[whole or name]) for name, whole in part_of.items()}


def others_of(name: str, part_of: Mapping[str, str]) -> dict[str, str]:
    """Return the collections that may tune for one: neither itself nor another part of its whole."""
    return {other: whole for other, whole in part_of.items() if (whole or other) != (part_of[name] or name)}
