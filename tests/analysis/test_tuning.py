"""Folds, sweeps, learned systems and component effects."""

import itertools
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from testbed import Error, Measure, Units
from testbed.analysis import TRAINING, Entry, assign_folds, choose_cell, compare

AP = Measure("AP")
UNITS = Units([str(at) for at in range(40)])
FOLDS = assign_folds(UNITS)


def draw(count):
    return np.random.default_rng(3).normal(size=(count, 40))


def swept(scores):
    cells = [Entry({"AP": row}, params={"at": at}) for at, row in enumerate(scores)]
    chosen = [choose_cell([cell.rows for cell in cells], AP, fold != FOLDS) for fold in range(5)]
    return Entry({"AP": scores[np.array(chosen)[FOLDS], range(40)]}, cells, chosen)


def contrast(baseline, entry, folds=FOLDS, measures=(AP,)):
    return compare(UNITS, measures, {"a": {"AP": baseline}, "b": entry}, baselines="a", folds=folds).contrast("b")


@given(st.lists(st.sampled_from("abcdefgh"), min_size=2).filter(lambda groups: len(set(groups)) > 1), st.randoms())
def test_folds_keep_groups_whole_in_any_order(groups, random):
    ids = [str(at) for at in range(len(groups))]
    folds = assign_folds(Units(ids, groups), 3)
    order = random.sample(range(len(ids)), len(ids))
    assert list(assign_folds(Units([ids[at] for at in order], [groups[at] for at in order]), 3)) == list(folds[order])
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(3, len(set(groups)))))


def test_folds_are_even_and_follow_the_seed():
    assert list(np.bincount(FOLDS)) == [8] * 5
    assert list(assign_folds(UNITS, seed=1)) != list(FOLDS)


def test_one_group_cannot_be_cross_validated():
    with pytest.raises(Error, match="at least 2 groups"):
        assign_folds(Units(["1", "2"], ["g", "g"]))


def test_a_cell_is_chosen_on_training_units_alone():
    cells = [{"AP": np.array(row)} for row in ([np.nan, 0, 0], [0.3, 0, 9], [0.1, 0.2, 0], [0, 0.1, 0])]
    training = np.array([True, True, False])
    assert choose_cell(cells, AP, training) == 1
    assert choose_cell(cells, Measure("AP", higher_is_better=False), training) == 3


def test_a_sweep_with_a_clear_winner_is_tested_like_that_cell():
    baseline, *cells = draw(9) + np.array([0, 0.4, *[-9] * 7])[:, None]
    assert contrast(baseline, swept(np.array(cells))).p == approx(stats.ttest_rel(cells[0], baseline).pvalue)


def test_the_interval_of_a_sweep_has_the_width_that_new_samples_show():
    samples = np.random.default_rng(0).normal(size=(300, 24, 40))
    deviation = np.std([swept(scores).rows["AP"].mean() for scores in samples])
    widths = [np.ptp(contrast(np.zeros(40), swept(scores)).interval) for scores in samples[:10]]
    assert np.mean(widths) == approx(2 * stats.t.isf(0.025, 39) * deviation, rel=0.12)
    assert deviation > 1.25 / 40**0.5


def test_a_second_measure_does_not_move_the_first():
    entry, other = swept(draw(6)), Measure("top", function=lambda rows: rows["AP"].max())
    assert contrast(np.zeros(40), entry, measures=[AP, other]) == contrast(np.zeros(40), entry)


def test_a_learned_system_gets_the_corrected_t_test_of_nadeau_and_bengio():
    a, b = draw(2)
    t = (b - a).mean() / np.sqrt((b - a).var(ddof=1) / 40 * (1 + 5 / 4))
    assert contrast(a, Entry({"AP": b}, learned=True)).p == approx(2 * stats.t.sf(abs(t), 39))


def test_a_split_reports_the_test_units_with_no_correction():
    a, b = draw(2)
    b[:15] = np.nan
    found = contrast(a, Entry({"AP": b}, learned=True), np.where(np.arange(40) < 15, TRAINING, 0))
    assert found.p == approx(stats.ttest_rel(a[15:], b[15:]).pvalue)


def effects(params, scores):
    cells = [Entry({"AP": np.full(40, score)}, params=choice) for choice, score in zip(params, scores, strict=True)]
    result = compare(UNITS, [AP], {"grid": Entry(cells[0].rows, cells, [0] * 5)}, folds=FOLDS)
    return {":".join(effect.choices): effect.share for effect in result.systems["grid"].effects}


def test_component_effects_match_an_analysis_of_variance():
    params = [dict(zip("abc", levels, strict=True)) for levels in itertools.product("xy", "pqr", "klmn")]
    scores = draw(1)[0, :24]
    squares = anova_lm(ols("y ~ (a + b + c) ** 2", pd.DataFrame(params).assign(y=scores)).fit()).sum_sq
    assert effects(params, scores) == approx((squares / squares.sum()).rename({"Residual": ""}).to_dict())


def test_a_method_and_its_own_parameters_are_one_choice():
    smoothers = [
        {"s.name": "dirichlet", "s.mu": 1},
        {"s.name": "dirichlet", "s.mu": 2},
        {"s.name": "jm", "s.weight": 1},
    ]
    params = [{"t": tokenizer, **smoother} for tokenizer in "xy" for smoother in smoothers]
    assert effects(params, [0, 1, 2, 2, 3, 4]) == approx({"t": 0.6, "s": 0.4, "t:s": 0})


@pytest.mark.parametrize(("pairs", "scores"), [(["xp", "xq", "yp"], [1, 2, 4]), (["xp", "xq", "yp", "yq"], [0.1] * 4)])
def test_no_effects_without_a_full_cross_or_any_variation(pairs, scores):
    assert effects([{"a": a, "b": b} for a, b in pairs], scores) == {}


@pytest.fixture(scope="module")
def calibration(root):
    return runpy.run_path(str(root / "benchmarks" / "calibration.py"))


@pytest.mark.parametrize(
    "scenario",
    [
        "8 groups of 3 to 60 units",
        "Sweep, baseline without noise",
        "Sweep against a sweep",
        "Sweep that feeds learned weights",
    ],
)
def test_false_findings_keep_to_their_rate_where_a_plain_t_test_does_not(calibration, scenario):
    rates = calibration["simulate"](calibration["NO_DIFFERENCE"][scenario], 300)
    assert rates.findings <= stats.binom.isf(0.025, 300, 0.05) / 300 < rates.plain
    assert rates.score_covered > 0.92


def test_the_interval_of_macro_f1_keeps_its_coverage(calibration):
    assert 0.9 <= calibration["simulate"](calibration["NO_DIFFERENCE"]["Macro-F1, 300 units"], 100).score_covered < 1


def test_far_worse_cells_cost_no_power(calibration):
    assert calibration["simulate"](calibration["REAL_GAIN"]["One good cell, 23 far worse"], 100).findings > 0.85
