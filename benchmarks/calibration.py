"""Do the tests keep their error rate, and the intervals their coverage? Simulations with a planted truth.

python benchmarks/calibration.py [--trials 2000] [--only WORD]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import stdtr

from testbed import Measure, Rows, Units
from testbed.analysis import TRAINING, Entry, assign_folds, choose_cell, compare
from testbed.analysis.collections import Collection, compare_collections
from testbed.analysis.power import corrected

MEAN = Measure("score")
RMSE = Measure("RMSE", False, lambda rows: np.sqrt(np.mean(rows["score"] ** 2)))
MEDIAN = Measure("median", function=lambda rows: np.median(rows["score"]))
UNEQUAL = (60, 25, 12, 8, 5, 4, 3, 3)


@dataclass
class Trial:
    """One planted data set. The first system is the baseline; `truth` is the second one's true score."""

    systems: Sequence[Entry]
    truth: float | None
    measure: Measure = MEAN
    sizes: Sequence[int] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    others: Sequence[Trial] = ()
    """The other collections, if the mean over all of them is tested."""


def units_of(size: int, sizes: Sequence[int] | None = None) -> Units:
    groups = None if sizes is None else [str(group) for group, many in enumerate(sizes) for _ in range(many)]
    return Units([str(unit) for unit in range(size)], groups)


def noise(random: Generator, count: int, size: int, sizes: Sequence[int] | None = None) -> np.ndarray:
    """Return `count` rows of unit variance, half of which a group's units share."""
    own = random.normal(size=(count, size))
    return own if sizes is None else (own + np.repeat(random.normal(size=(count, len(sizes))), sizes, 1)) / 2**0.5


def fixed(scores: np.ndarray) -> Entry:
    return Entry({"score": scores})


def swept(scores: np.ndarray, folds: np.ndarray, measure: Measure = MEAN) -> Entry:
    """Cross-validate cells that are given as rows of scores."""
    cells = [Entry({"score": row}, params={"cell": at}) for at, row in enumerate(scores)]
    chosen = [choose_cell([cell.rows for cell in cells], measure, folds != fold) for fold in range(folds.max() + 1)]
    return Entry({"score": scores[np.array(chosen)[folds], np.arange(len(folds))]}, cells, chosen)


def skewed(random: Generator, size: int = 50, systems: int = 2, **options: Any) -> Trial:
    difficulty = random.beta(0.8, 2.4, size)
    scores = random.beta(8 * difficulty + 1e-9, 8 * (1 - difficulty), (systems, size))
    return Trial([fixed(row) for row in scores], 0.25, options=options)


def accuracy(random: Generator, size: int = 200, share: float = 0.97) -> Trial:
    return Trial([fixed(row) for row in (random.random((2, size)) < share) * 1.0], share)


def grouped(random: Generator, sizes: Sequence[int], measure: Measure = MEAN, **options: Any) -> Trial:
    systems = [fixed(row) for row in noise(random, 2, sum(sizes), sizes)]
    return Trial(systems, 1.0 if measure is RMSE else 0.0, measure, sizes, options)


def grouped_accuracy(random: Generator, sizes: Sequence[int]) -> Trial:
    chances = np.repeat(random.beta(4.5, 0.5, (2, len(sizes))), sizes, 1)
    return Trial([fixed(row) for row in (random.random(chances.shape) < chances) * 1.0], 0.9, sizes=sizes)


def macro_f1(rows: Rows) -> float:
    truth, guess = rows["truth"], rows["guess"]
    both = np.bincount(truth, minlength=5) + np.bincount(guess, minlength=5)
    return float(np.mean(2 * np.bincount(truth[truth == guess], minlength=5)[both > 0] / both[both > 0]))


def classes(random: Generator, size: int = 300) -> Trial:
    shares = np.array([0.5, 0.25, 0.13, 0.08, 0.04])
    truth = random.choice(5, size, p=shares)
    guesses = np.where(random.random((2, size)) < 0.75, truth, random.integers(0, 5, (2, size)))
    true_f1 = np.mean(2 * 0.8 * shares / (1.75 * shares + 0.05))
    return Trial([Entry({"truth": truth, "guess": guess}) for guess in guesses], true_f1, Measure("F1", True, macro_f1))


def spearman(rows: Rows) -> float:
    ranks = [rows[name].argsort().argsort() for name in ("truth", "guess")]
    return float(1 - 6 * np.sum((ranks[0] - ranks[1]) ** 2) / (len(ranks[0]) ** 3 - len(ranks[0])))


def ratings(random: Generator, size: int = 60) -> Trial:
    truth = random.normal(size=size)
    systems = [Entry({"truth": truth, "guess": truth + errors}) for errors in noise(random, 2, size)]
    return Trial(systems, 6 / np.pi * np.arcsin(0.5**0.5 / 2), Measure("Spearman", function=spearman))


def sweep(
    random: Generator,
    levels: Sequence[float] = (0,) * 24,
    size: int = 50,
    sizes: Sequence[int] | None = None,
    measure: Measure = MEAN,
    baseline: str = "fixed",
    smooth: bool = False,
    split: bool = False,
    sweeps: int = 1,
    **options: Any,
) -> Trial:
    """Cells with these true gains over the baseline. In a smooth sweep, neighbouring cells are alike."""
    size = sum(sizes) if sizes else size
    folds = np.where(np.arange(size) % 2, 0, TRAINING) if split else assign_folds(units_of(size, sizes))

    def cells() -> np.ndarray:
        if not smooth:
            return noise(random, len(levels), size, sizes)
        angles = np.linspace(0, 2, len(levels))
        return np.c_[np.cos(angles), np.sin(angles)] @ noise(random, 2, size, sizes)

    grids = [cells() + np.array(levels)[:, None] for _ in range(sweeps)]
    first = swept(cells(), folds, measure) if baseline == "sweep" else fixed(cells()[0])
    first = {"cell": fixed(grids[0][0]), "flat": fixed(np.zeros(size))}.get(baseline, first)
    truth = 1.0 if measure is RMSE else max(levels)
    systems = [first, *(swept(grid, folds, measure) for grid in grids)]
    return Trial(systems, truth, measure, sizes, options | {"folds": folds})


def learned(random: Generator, size: int = 50, cells: int = 0, features: int = 5, folds: int = 5) -> Trial:
    """Weights that are fitted to useless features, and to a sweep's choice if it has cells, in each fold."""
    fold_of = assign_folds(units_of(size), folds)
    base, grid, useless = random.normal(size=size), noise(random, cells, size), noise(random, features, size)
    scores = base.copy()
    for fold in range(folds):
        training, inputs = fold_of != fold, useless
        if cells:
            inputs = np.vstack([useless, grid[choose_cell([{"score": row} for row in grid], MEAN, training)]])
        weights = inputs[:, training].mean(axis=1)
        scores[~training] += (weights / np.linalg.norm(weights)) @ inputs[:, ~training]
    return Trial([fixed(base), Entry({"score": scores}, learned=True)], 0.0, options={"folds": fold_of})


Scenario = Callable[[Generator], Trial]


def several(random: Generator, each: Callable[..., Trial] = skewed, sizes: Sequence[int] = (15, 30, 50, 200)) -> Trial:
    first, *others = (each(random, size=size) for size in sizes)
    return replace(first, others=others)


def borrowing(random: Generator, sizes: Sequence[int] = (30, 50, 50, 100, 200), **options: Any) -> Trial:
    """Each collection takes the cell whose mean over the other collections is best."""
    trials = [sweep(random, size=size, split=True, **options) for size in sizes]  # whose own choice is dropped
    means = np.array([[cell.rows["score"].mean() for cell in trial.systems[1].cells] for trial in trials])
    for trial, choice in zip(trials, np.argmax(means.sum(axis=0) - means, axis=1), strict=True):
        baseline, own = trial.systems
        trial.systems = [baseline, Entry(own.cells[choice].rows, own.cells, [choice])]
    return replace(trials[0], options={"tuned": "others"}, others=trials[1:])


def pooled(random: Generator, sizes: Sequence[int] = (30, 50, 50, 100, 200)) -> Trial:
    """Each collection gets weights that are fitted to useless features on all units of the others."""
    useless, trials = [noise(random, 5, size) for size in sizes], []
    for own in useless:
        weights = sum(other.sum(axis=1) for other in useless if other is not own)
        learnt = Entry({"score": weights @ own / np.linalg.norm(weights)}, learned=True)
        trials.append(Trial([fixed(np.zeros(own.shape[1])), learnt], 0.0))
    return replace(trials[0], options={"tuned": "others"}, others=trials[1:])


NO_DIFFERENCE: dict[str, Scenario] = {
    "Skewed scores, 50 units": skewed,
    "Skewed scores, permutation test": partial(skewed, size=25, test="permutation"),
    "Five systems, all pairs": partial(skewed, systems=5, all_pairs=True),
    "Accuracy of 0.97, 200 units": accuracy,
    "8 groups of 3 to 60 units": partial(grouped, sizes=UNEQUAL),
    "8 groups, permutation test": partial(grouped, sizes=UNEQUAL, test="permutation"),
    "3 groups": partial(grouped, sizes=(30, 10, 5)),
    "Accuracy, 40 groups of 1 to 40": partial(grouped_accuracy, sizes=range(1, 41)),
    "RMSE, 8 groups": partial(grouped, sizes=UNEQUAL, measure=RMSE),
    "Median, 100 units": partial(grouped, sizes=[1] * 100, measure=MEDIAN),
    "Macro-F1, 300 units": classes,
    "Spearman, 60 units": ratings,
    "Sweep of 24 cells": sweep,
    "Sweep, baseline without noise": partial(sweep, baseline="flat"),
    "Sweep of 2 cells, baseline without noise": partial(sweep, levels=(0, 0), baseline="flat"),
    "Smooth sweep that holds the baseline": partial(sweep, baseline="cell", smooth=True),
    "Sweep, 15 units": partial(sweep, size=15, baseline="flat"),
    "Sweep, half the cells far worse": partial(sweep, levels=(0, -3) * 12, baseline="flat"),
    "Sweep against a sweep": partial(sweep, baseline="sweep"),
    "Sweep, 8 groups": partial(sweep, sizes=UNEQUAL, baseline="flat"),
    "Sweep by RMSE": partial(sweep, levels=(0,) * 6, measure=RMSE, baseline="cell"),
    "Sweep, permutation test": partial(sweep, baseline="flat", test="permutation"),
    "Sweep, train and test split": partial(sweep, baseline="flat", split=True),
    "Five sweeps": partial(sweep, levels=(0,) * 8, baseline="flat", sweeps=5),
    "Learned weights, 2 folds": partial(learned, folds=2),
    "Learned weights, 5 folds": learned,
    "Learned weights, 10 folds": partial(learned, folds=10),
    "Learned weights, 25 folds": partial(learned, folds=25, features=1),
    "Sweep that feeds learned weights": partial(learned, cells=24, features=1),
}
REAL_GAIN: dict[str, Scenario] = {
    "One fixed system": partial(sweep, levels=(0.5,), baseline="flat"),
    "One good cell, 23 far worse": partial(sweep, levels=(0.5, *(-3,) * 23), baseline="flat"),
    "4 good cells": partial(sweep, levels=(0.5,) * 4, baseline="flat"),
    "4 good cells, 20 far worse": partial(sweep, levels=(*(0.5,) * 4, *(-3,) * 20), baseline="flat"),
}

ANSWERS: dict[str, Scenario] = {
    "Skewed scores, 50 units": skewed,
    "Skewed scores, 15 units": partial(skewed, size=15),
    "Five systems": partial(skewed, systems=5),
    "8 groups of 3 to 60 units": partial(grouped, sizes=UNEQUAL),
    "Sweep, baseline without noise": partial(sweep, baseline="flat"),
    "Learned weights, 5 folds": learned,
    "Mean of 4 collections of 15 to 200 units": several,
    "Mean of 4, a sweep within each": partial(several, each=partial(sweep, baseline="flat")),
    "Mean of 5, a sweep across them": partial(borrowing, baseline="flat"),
    "Mean of 2, a sweep across them": partial(borrowing, sizes=(50, 50), baseline="flat"),
    "Mean of 5, weights learned across them": pooled,
}


class Rates(NamedTuple):
    """Shares of the trials: with a finding, with one by a plain t-test, and whose intervals held the truth."""

    findings: float
    plain: float
    difference_covered: float
    score_covered: float


def simulate(scenario: Scenario, trials: int, seed: int = 0) -> Rates:
    random = np.random.default_rng(seed)
    return Rates(*np.mean([_judge(scenario(random), number) for number in range(trials)], axis=0))


def _compared(trial: Trial, seed: int) -> Any:
    if not trial.others:
        only = _collection(trial)
        return compare(only.units, [trial.measure], only.systems, baselines="0", seed=seed, **trial.options)
    collections = {str(at): _collection(each) for at, each in enumerate([trial, *trial.others])}
    options = {key: value for key, value in trial.options.items() if key != "folds"}
    return compare_collections(collections, [trial.measure], baselines=["0"], seed=seed, **options)


def _collection(trial: Trial) -> Collection:
    units = units_of(len(next(iter(trial.systems[0].rows.values()))), trial.sizes)
    return Collection(units, {str(at): entry for at, entry in enumerate(trial.systems)}, trial.options.get("folds"))


def _judge(trial: Trial, seed: int) -> list[float]:
    result = _compared(trial, seed)
    low, high = result.systems["1"].interval[trial.measure.name]
    gap_low, gap_high = result.contrast("1").interval
    found = any(contrast.significant for contrast in result.contrasts)
    return [found, _plain_finding(result), gap_low <= 0 <= gap_high, low <= trial.truth <= high]


def answers(scenario: Scenario, trials: int, seed: int = 0) -> list[float]:
    """Return the shares of false findings, of false equivalence at either end of a margin, and of `detectable` found.

    A true difference of the margin would only shift each estimate by that much. A wide margin is the worst case, as one
    of the two tests then always passes. The mean `detectable` is planted in a quarter as many further trials.
    """
    random, wide, rows = np.random.default_rng(seed), 1000.0, []

    def claimed(contrasts: Sequence[Any], shift: float) -> bool:
        shifted = [contrast.model_copy(update={"difference": contrast.difference + shift}) for contrast in contrasts]
        return any(contrast.p_equivalent < 0.05 for contrast in corrected(shifted, wide))

    def planted(trial: Trial) -> Trial:
        systems = [_raised(entry, size * (at == 1)) for at, entry in enumerate(trial.systems)]
        return replace(trial, systems=systems, others=[*map(planted, trial.others)])

    for number in range(trials):
        tests = _compared(scenario(random), number).contrasts
        rows.append(
            [any(c.significant for c in tests), claimed(tests, -wide), claimed(tests, wide), tests[0].detectable]
        )
    *rates, size = np.mean(rows, axis=0)
    found = [_compared(planted(scenario(random)), number).contrast("1").significant for number in range(trials // 4)]
    return [*rates, float(np.mean(found))]


def _raised(entry: Entry, gain: float) -> Entry:
    return replace(entry, rows={"score": entry.rows["score"] + gain}, cells=[_raised(c, gain) for c in entry.cells])


def _plain_finding(result: Any) -> float:
    """Return whether a t-test on the units, with no correction of any kind, finds a difference."""
    if "score" not in result.measures:
        return np.nan
    sizes = np.abs([contrast.effect_size or 0 for contrast in result.contrasts])
    return bool((2 * stdtr(result.units - 1, -sizes * result.units**0.5) < 0.05).any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--only", default="", help="run the scenarios whose 'TABLE: NAME' holds this")
    arguments = parser.parse_args()

    def table(title: str, columns: list[str], scenarios: dict[str, Scenario], rates: Callable[..., Any]) -> None:
        print(f"\n| {' | '.join([title, *columns])} |\n|---|{'--:|' * len(columns)}")
        for name in (name for name in scenarios if arguments.only.lower() in f"{title}: {name}".lower()):
            shares = rates(scenarios[name], arguments.trials)[: len(columns)]
            print(f"| {name} | {' | '.join('–' if np.isnan(r) else f'{r:.1%}' for r in shares)} |", flush=True)

    table("No difference", ["False findings", "Plain t-test", "Δ covered", "Score covered"], NO_DIFFERENCE, simulate)
    table("True gain of 0.5 standard deviations", ["Found"], REAL_GAIN, simulate)
    table("Answers", ["False findings", "False ≈, worse", "False ≈, better", "`detectable` found"], ANSWERS, answers)


if __name__ == "__main__":
    main()
