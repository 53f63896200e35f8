"""How much choosing a sweep's cell by cross-validation adds to the variance of its score.

Each unit helps to choose the cell of the other folds, so held-out scores are not independent. To measure the effect,
the residuals (cells, blocks) get random signs (resamples, blocks), every fold chooses again from the other folds'
blocks, and the held-out error is noted. A block lies within one fold, and a cell's residuals add up to 0.
"""

import numpy as np

from testbed.analysis.entries import Entry
from testbed.analysis.folds import best
from testbed.analysis.sample import Sample, score_of
from testbed.core.task import Measure, Rows

RESAMPLES = 2000


class Reselection:
    """One set of sign flips for all systems. Groups are flipped in blocks, each within a fold, to bound the work."""

    def __init__(self, sample: Sample, folds: np.ndarray, deciding: Measure, measure: Measure) -> None:
        self.deciding, self.measure = deciding, measure
        fold_count = int(folds.max()) + 1
        per_fold = max(1, (500 if deciding.function is measure.function is None else 50) // fold_count)
        pairs, pair_of = np.unique(folds * sample.count + sample.codes, return_inverse=True)
        labels = pairs // sample.count * per_fold + np.arange(len(pairs)) % per_fold
        blocks, block_of = np.unique(labels, return_inverse=True)
        self.blocks = Sample(block_of[pair_of])
        self.members = [blocks // per_fold == fold for fold in range(fold_count)]
        self.signs = sample.random().integers(0, 2, (RESAMPLES, len(blocks))) * 2.0 - 1

    def errors(self, entry: Entry) -> tuple[np.ndarray, np.ndarray]:
        """Return the score's error in each resample: with the folds' choices kept, and with them made again."""
        kept = self.signs @ self.residuals(self.measure, entry.rows)
        if not entry.cells or entry.learned:
            return kept, kept
        deciding = judged = np.array([self.residuals(self.deciding, cell.rows) for cell in entry.cells])
        if self.measure is not self.deciding:
            judged = np.array([self.residuals(self.measure, cell.rows) for cell in entry.cells])
        scores = np.array([score_of(self.deciding, cell.rows) for cell in entry.cells])
        true, whole, again = levels(scores, deciding, self.deciding), self.signs @ deciding.T, np.zeros(RESAMPLES)
        for members in self.members:
            signs, training_share = self.signs[:, members], 1 - self.blocks.sizes[members].sum() / self.blocks.size
            own = signs @ deciding[:, members].T
            choices = best(true + (whole - own) / training_share, self.deciding)
            again += (own if judged is deciding else signs @ judged[:, members].T)[np.arange(RESAMPLES), choices]
        return kept, again

    def residuals(self, measure: Measure, rows: Rows) -> np.ndarray:
        """Return each block's part in the score's error. For a measure that is no mean, this is to first order."""
        blocks = self.blocks
        if measure.function is None:
            values = np.asarray(rows[measure.name], float)
            return blocks.sums(values - values.mean()) / blocks.size
        parts = np.nan_to_num(blocks.without_each(measure, rows) * (1 - blocks.sizes / blocks.size))
        return parts - parts.sum() * blocks.sizes / blocks.size


def levels(scores: np.ndarray, residuals: np.ndarray, deciding: Measure) -> np.ndarray:
    """Return the cells' true scores, relative to the best, as the resamples take them to be.

    A gap that chance could explain is closed, since equal cells make the choice least stable. A clearly worse cell
    stays worse, so that it costs no power (as in Hansen's test of superior predictive ability, 2005).
    """
    top = int(best(scores, deciding))
    gaps = scores - scores[top]
    chance = (2 + np.sqrt(2 * np.log(len(scores)))) * np.linalg.norm(residuals - residuals[top], axis=1)
    return np.sign(gaps) * np.maximum(0, np.abs(gaps) - chance)


def inflation(kept: np.ndarray, again: np.ndarray, choices: int) -> float:
    """Return the factor by which choosing again multiplies a variance. It is never taken to be under 1.

    With fewer than five choices the error has heavy tails, so the factor must also cover their 97.5th percentile.
    """
    if not kept @ kept > 0:
        return 1.0
    was, now = np.quantile(np.square([kept, again]), 0.975, axis=1) if choices < 5 else (0, 0)
    return max(1.0, float(again @ again) / float(kept @ kept), float(now / was) if was else 1.0)


def fit_factor(folds: int) -> float:
    """Return what fitting on overlapping folds multiplies a variance by: Nadeau and Bengio's (2003) 1 + K/(K - 1).

    With many folds that is too little. A fit to noise leans against whatever the held-out fold holds, which can shift
    t by 0.8 times the root of K. A quarter of K keeps that short of a finding; from eight folds to twelve, 1 + K/6.
    """
    return max(1 + folds / (folds - 1), 1 + folds / 6, folds / 4) if folds > 1 else 1.0
