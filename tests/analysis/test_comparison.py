"""Tests and intervals against SciPy, statsmodels and values worked by hand."""

import json
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from testbed import Error, Measure, Units
from testbed.analysis import Entry, Result, compare, holm, mean_interval, share_interval

AP = Measure("AP")
RMSE = Measure("RMSE", False, lambda rows: np.sqrt(np.mean(rows["AP"] ** 2)))


def run(*scores, groups=None, measures=(AP,), **options):
    """Compare systems a, b, c... with a."""
    units = Units([str(at) for at in range(len(scores[0]))], groups)
    systems = {name: {"AP": np.array(row, float)} for name, row in zip("abcdefgh", scores, strict=False)}
    return compare(units, measures, systems, **{"baselines": "a"} | options)


def draw(systems, units):
    return np.random.default_rng(7).random((systems, units))


def test_intervals_stay_within_a_measures_bounds():
    a, b = [0.99, 0.95, 0.1], [0.0, 0.05, 0.9]
    free, bounded = run(a, b), run(a, b, measures=[Measure("AP", bounds=(0, 1))])
    assert free.systems["a"].interval["AP"][1] > 1 and bounded.systems["a"].interval["AP"] == (0, 1)
    assert bounded.contrast("b").interval == (-1, 1) and bounded.contrast("b").p == free.contrast("b").p


@pytest.mark.parametrize("units", [2, 5, 50, 1000])
def test_the_t_test_and_intervals_match_scipy(units):
    a, b = draw(2, units)
    result, expected = run(a, b), stats.ttest_rel(b, a)
    contrast = result.contrast("b")
    assert contrast.p == approx(expected.pvalue)
    assert contrast.interval == approx(tuple(expected.confidence_interval()))
    assert contrast.effect_size == approx(expected.statistic / units**0.5)
    assert result.systems["b"].interval["AP"] == approx(tuple(stats.ttest_1samp(b, 0).confidence_interval()))
    assert mean_interval(b) == approx(result.systems["b"].interval["AP"])


def test_a_pair_worked_by_hand():
    contrast = run([0.2, 0.4, 0.6], [0.3, 0.6, 0.9]).contrast("b")
    assert contrast.effect_size * 3**0.5 == approx(3.4641, abs=1e-4)
    assert contrast.p == approx(0.0742, abs=1e-4)
    assert (contrast.wins, contrast.ties, contrast.losses) == (3, 0, 0)


@pytest.mark.parametrize("p_values", [[0.3], [0.04, 0.001, 0.6, 0.04, 0.03, 1, 0, 0.2]])
def test_holm_matches_statsmodels(p_values):
    assert holm(p_values) == approx(multipletests(p_values, method="holm")[1])


def test_the_baseline_and_untested_systems_are_not_counted_in_the_correction():
    noise = stats.zscore(draw(1, 10)[0], ddof=1)
    gains = {p: noise + stats.t.isf(p / 2, 9) / 10**0.5 for p in (0.02, 0.04)}
    systems = {"a": {"AP": np.zeros(10)}, "b": {"AP": gains[0.02]}, "c": {"AP": gains[0.04]}}
    systems["shown"] = Entry({"AP": noise}, compare=False)
    result = compare(Units(list("0123456789")), [AP], systems, baselines="a")
    assert [(c.system, c.p_raw, c.p) for c in result.contrasts] == [
        ("b", approx(0.02), approx(0.04)),
        ("c", approx(0.04), approx(0.04)),
    ]
    assert [system["p"] for system in result.summary()["systems"].values()] == [
        None,
        *[{"AP": approx(0.04)}] * 2,
        None,
    ]


@pytest.mark.parametrize("test", ["t", "permutation"])
@pytest.mark.parametrize("measure", [AP, RMSE])
def test_identical_systems_do_not_differ(test, measure):
    result = run([0.5, 1, 0.25], [0.5, 1, 0.25], test=test, measures=[measure])
    assert (result.contrast("b").p, result.contrast("b").difference) == (1, 0)
    assert "do not differ" in str(result)


def test_rounding_is_no_difference():
    contrast = run([0.3] * 30, [0.1 + 0.2] * 30).contrast("b")
    assert (contrast.p, contrast.ties) == (1, 30)


def test_a_constant_difference_is_only_as_sure_as_its_signs():
    assert run([0.1, 0.5, 0.3], [0.2, 0.6, 0.4]).contrast("b").p == 0.25


@pytest.mark.parametrize(("measure", "power"), [(AP, 1), (RMSE, 2)])
def test_the_exact_permutation_test_matches_scipy(measure, power):
    a, b = draw(2, 9).round(1)

    def statistic(x, y, axis):
        return np.mean(x**power, axis) ** (1 / power) - np.mean(y**power, axis) ** (1 / power)

    expected = stats.permutation_test((b, a), statistic, permutation_type="samples")
    assert run(a, b, test="permutation", measures=[measure]).contrast("b").p == approx(expected.pvalue)


def test_the_sampled_permutation_test_is_seeded_and_near_scipy():
    a, b = draw(2, 60)
    expected = stats.permutation_test((b - a,), np.mean, permutation_type="samples", random_state=0).pvalue
    first, again, other = (run(a, b, test="permutation", seed=seed).contrast("b").p for seed in (1, 1, 2))
    assert first == again != other
    assert first == approx(expected, abs=0.03)


def test_equal_groups_match_clustered_regression():
    a, b = draw(2, 40)
    groups = np.repeat(range(8), 5)
    fit = OLS(b - a, np.ones(40)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    contrast = run(a, b, groups=list(map(str, groups))).contrast("b")
    assert contrast.p == approx(fit.pvalues[0])
    assert contrast.interval == approx(tuple(fit.conf_int()[0]))
    assert mean_interval(b - a, groups) == approx(contrast.interval)


def test_unequal_groups_match_the_matrix_form_of_bell_and_mccaffrey():
    groups = np.repeat(range(4), [9, 4, 2, 1])
    values, members = draw(1, 16)[0], np.eye(4)[groups]
    vectors = (np.eye(16) - 1 / 16) @ members / np.sqrt(1 - members.mean(axis=0))
    eigenvalues = np.linalg.eigvalsh(vectors.T @ vectors)
    jackknife = np.sqrt(3 / 4 * sum((values[groups != g].mean() - values.mean()) ** 2 for g in range(4)))
    expected = stats.t.interval(0.95, eigenvalues.sum() ** 2 / (eigenvalues**2).sum(), values.mean(), jackknife)
    assert mean_interval(values, groups) == approx(expected)


@pytest.mark.parametrize("hits", [0, 1, 13, 20])
def test_a_share_gets_wilsons_interval(hits):
    flags = np.arange(20) < hits
    expected = approx(proportion_confint(hits, 20, method="wilson"))
    assert share_interval(flags) == expected
    assert run(flags).systems["a"].interval["AP"] == expected


def test_copies_within_groups_do_not_narrow_a_share():
    flags = np.arange(40) < 30
    assert share_interval(np.repeat(flags, 10), np.repeat(range(40), 10)) == approx(share_interval(flags), abs=0.01)


@pytest.mark.parametrize(("units", "tolerance"), [(20, 1e-9), (500, 0.15)])
def test_a_mean_given_as_a_function_gets_the_interval_of_a_mean(units, tolerance):
    a, b = draw(2, units)
    found = run(a, b, measures=[Measure("mean", function=lambda rows: rows["AP"].mean())]).contrast("b")
    assert np.ptp(found.interval) == approx(np.ptp(run(a, b).contrast("b").interval), rel=tolerance)
    assert found.wins is None


def test_where_lower_is_better_a_fall_wins():
    result = run([3, 4, 5, 6], [1, 2.1, 3, 4.1], measures=[Measure("AP", higher_is_better=False)])
    assert result.contrast("b").wins == 4
    assert result.contrast("b").difference == approx(-1.95)
    assert "▲ <0.001" in str(result)


@pytest.mark.parametrize(("scores", "groups"), [([0.5], None), ([0.5, 0.1], ["g", "g"])])
@pytest.mark.parametrize("measure", [AP, RMSE])
def test_one_unit_or_group_has_no_interval_or_test(scores, groups, measure):
    summary = run(scores, np.add(scores, 0.1), groups=groups, measures=[measure]).summary()["systems"]["b"]
    assert summary["interval"] is summary["p"] is None
    assert mean_interval(scores, groups) is None


def test_an_undefined_measure_is_null_and_is_not_counted():
    measure = Measure("r", function=lambda rows: np.corrcoef(rows["AP"], np.arange(len(rows["AP"])))[0, 1])
    result = run([1, 2, 4, 3, 5], [1] * 5, [2, 1, 5, 3, 4], measures=[measure])
    assert json.loads(json.dumps(result.summary(), allow_nan=False))["systems"]["b"]["scores"] == {"r": None}
    assert result.contrast("c").p == result.contrast("c").p_raw


@pytest.mark.parametrize(
    ("options", "pairs"),
    [
        ({"baselines": ()}, []),
        ({"baselines": ["b", "a"]}, ["ab", "cb", "db", "ca", "da"]),
        ({"all_pairs": True}, ["ba", "ca", "da", "cb", "db", "dc"]),
    ],
)
def test_each_pair_is_tested_once_in_one_family(options, pairs):
    contrasts = run(*draw(4, 12), **options).contrasts
    assert [c.system + c.baseline for c in contrasts] == pairs
    assert [c.p for c in contrasts] == holm([c.p_raw for c in contrasts])


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([[1, 2]], {"baselines": "z"}, "'z' is not a system"),
        ([[1, 2]], {"test": "wilcoxon"}, "no test 'wilcoxon'"),
        ([[1, 2], [1, np.nan]], {}, "'b' does not have a finite AP"),
        ([[1, 2], [1]], {}, "'b' does not have one row for each"),
        ([[1, 2]], {"measures": [Measure("odd", function=lambda rows: rows["x"])]}, "measure odd raised KeyError"),
    ],
)
def test_mistakes_are_named(scores, options, message):
    with pytest.raises(Error, match=message):
        run(*scores, **options)


def test_a_stored_result_shows_the_same_and_leaves_out_the_units():
    result = run(*draw(2, 2000))
    stored = result.model_dump_json()
    assert len(stored) < 1500
    assert str(Result.model_validate_json(stored)) == str(result)
    assert result.to_frame().set_index("system").loc["b", "p"] == result.contrast("b").p


def test_printing_a_stored_result_loads_no_heavy_library():
    program = (
        "import sys, testbed.analysis as a, testbed.report as r;"
        "r.print_result(a.Result.model_validate_json(sys.argv[1]));"
        "sys.exit(bool({'scipy', 'matplotlib', 'jinja2', 'pandas', 'pyarrow'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-X", "utf8", "-c", program, run(*draw(2, 5)).model_dump_json()], check=True)
