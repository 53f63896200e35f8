"""How much choosing a sweep's cell by cross-validation adds to the variance of its score.

Each unit helps to choose the cell of the other folds, so held-out scores are not independent. To measure the effect,
the units' residuals get random signs, every fold chooses again, and the held-out error is noted.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from testbed.analysis.entries import Entry
from testbed.analysis.folds import best, take
from testbed.analysis.sample import Sample, evaluate
from testbed.methods import Measure, Rows

RESAMPLES = 2000


class Reselection:
    """One set of sign flips for all systems. Groups are flipped in blocks, each within a fold, to bound the work."""

    def __init__(self, sample: Sample, folds: np.ndarray, measures: Sequence[Measure]) -> None:
        self.measures = measures
        self.fold_count = int(folds.max()) + 1
        most = 500 if all(measure.function is None for measure in measures) else 50
        pairs, pair_of = np.unique(folds * sample.count + sample.codes, return_inverse=True)
        per_fold = max(1, most // self.fold_count)
        labels = pairs // sample.count * per_fold + np.arange(len(pairs)) % per_fold
        blocks, block_of = np.unique(labels, return_inverse=True)
        self.blocks = Sample(block_of[pair_of], sample.seed)
        self.members = [blocks // per_fold == fold for fold in range(self.fold_count)]
        self.signs = sample.random().integers(0, 2, (RESAMPLES, len(blocks))) * 2.0 - 1

    def errors(self, entry: Entry) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return for each measure the score's error in each resample: with the choices kept, and made again."""
        if not entry.cells or entry.learned:
            kept = {m.name: self.signs @ self._residuals(m, entry.rows) for m in self.measures}
            return {name: (errors, errors) for name, errors in kept.items()}
        residuals = [np.array([self._residuals(m, cell.rows) for cell in entry.cells]) for m in self.measures]
        choices = self._choose(entry, residuals[0])
        found = {}
        for measure, of_cells in zip(self.measures, residuals, strict=True):
            again = sum(
                np.einsum("rb,rb->r", self.signs[:, members], of_cells[:, members][choice])
                for members, choice in zip(self.members, choices, strict=True)
            )
            found[measure.name] = (self.signs @ self._residuals(measure, entry.rows), np.asarray(again))
        return found

    def _residuals(self, measure: Measure, rows: Rows) -> np.ndarray:
        """Return each block's part in the score's error. For a measure that is no mean, this is to first order."""
        blocks = self.blocks
        if measure.function is None:
            values = np.asarray(rows[measure.name], float)
            return blocks.sums(values - values.mean()) / blocks.size
        without = np.array([evaluate(measure, take(rows, blocks.codes != block)) for block in range(blocks.count)])
        parts = np.nan_to_num((evaluate(measure, rows) - without) * (1 - blocks.sizes / blocks.size))
        return parts - parts.sum() * blocks.sizes / blocks.size

    def _choose(self, entry: Entry, residuals: np.ndarray) -> list[np.ndarray]:
        """Return each fold's choice in each resample."""
        levels = self._levels(entry, residuals)
        whole = self.signs @ residuals.T
        choices = []
        for members in self.members:
            training_share = 1 - self.blocks.sizes[members].sum() / self.blocks.size
            training = (whole - self.signs[:, members] @ residuals[:, members].T) / training_share
            choices.append(best(levels + training, self.measures[0]))
        return choices

    def _levels(self, entry: Entry, residuals: np.ndarray) -> np.ndarray:
        """Return the cells' true scores, relative to the best, as the resamples take them to be.

        A gap that chance could explain is closed, since equal cells make the choice least stable. A clearly worse cell
        stays worse, so that it costs no power (as in Hansen's test of superior predictive ability, 2005).
        """
        scores = np.array([evaluate(self.measures[0], cell.rows) for cell in entry.cells])
        top = int(best(scores, self.measures[0]))
        gaps = scores - scores[top]
        chance = (2 + np.sqrt(2 * np.log(len(scores)))) * np.linalg.norm(residuals - residuals[top], axis=1)
        return np.sign(gaps) * np.maximum(0, np.abs(gaps) - chance)


def inflation(kept: np.ndarray, again: np.ndarray) -> float:
    """Return the factor by which choosing again multiplies a variance. It is never taken to be under 1."""
    return max(1.0, float(again @ again) / float(kept @ kept)) if kept @ kept > 0 else 1.0
