"""The transition matrix, the fit and the sensors, against dense arithmetic and planted truths."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize

from testbed_sensing.intensity import bases
from testbed_sensing.intensity.bins import PARTS, Placed, count
from testbed_sensing.intensity.counts import Counts
from testbed_sensing.intensity.fit import Penalty
from testbed_sensing.intensity.laplacian import Laplacian
from testbed_sensing.intensity.likelihood import Likelihood
from testbed_sensing.intensity.periods import Periods
from testbed_sensing.intensity.regions import NOWHERE, read_regions, states
from testbed_sensing.intensity.scaled import Scaled
from testbed_sensing.intensity.simulation import Simulation, draw_shape
from testbed_sensing.intensity.socioscope import Socioscope
from testbed_sensing.intensity.task import deviance, relative_error


def plant(regions, truth="wave", seed=0, **settings):
    random = np.random.default_rng(seed)
    return Simulation(**settings).plant(regions, draw_shape(truth, regions, random), random)


@pytest.fixture
def row(squares):
    """Three regions in a row, across a change of time zone."""
    return read_regions(squares({"a": (-88.5, 41), "b": (-87.5, 41), "c": (-86.5, 41)}))


@pytest.fixture
def bins(row):
    return plant(row, events=600, coordinates=0.2).bins()


def dense(function, size=72):
    return np.column_stack([function(unit.reshape(-1, 24)).ravel() for unit in np.eye(size)])


def test_transition_columns_sum_to_one_and_the_transpose_is_right(bins):
    matrix = dense(bins.transition)
    assert matrix.sum(axis=0) == pytest.approx(1)
    assert dense(bins.transition.transposed, 7 * 24) == pytest.approx(matrix.T)
    weighted = matrix * bins.activity.ravel()
    assert dense(bins.mixture) == pytest.approx(weighted / weighted.sum(axis=1, keepdims=True))


def test_profile_errors_and_activity_are_recovered():
    found = plant(states(), coordinates=0.2, errors=0.3).bins()
    assert found.transition.errors.rate == pytest.approx(0.3, abs=0.02)
    sizes = found.activity.sum(axis=1)
    assert np.abs(sizes / sizes.sum() - states().people / states().people.sum()).sum() < 0.08


@pytest.mark.parametrize("additive", [False, True])
def test_the_gradient_matches_finite_differences(bins, additive):
    random, likelihood = np.random.default_rng(1), replace(Likelihood.of(bins), additive=additive)
    penalty = Penalty.of(bases.by_borders(bins.regions), bins.periods, random.uniform(0.1, 1, (3, 24)), np.inf)
    point = random.normal(0, 0.05, 72)
    slopes = [
        (penalty.objective(likelihood, point + step, 3)[0] - penalty.objective(likelihood, point - step, 3)[0]) / 2e-6
        for step in 1e-6 * np.eye(72)
    ]
    assert penalty.objective(likelihood, point, 3)[1] == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize(("additive", "periods"), [(False, None), (True, None), (False, Periods("week", 1.704e9, 30))])
def test_the_curvature_is_the_hessian_where_counts_are_as_expected(row, additive, periods):
    planted = plant(row, events=600, coordinates=0.2)
    bins = count(row, planted.posts[planted.hit], planted.posts[~planted.hit], "post", periods)
    likelihood = replace(Likelihood.of(bins), additive=additive)
    penalty = Penalty.of(bases.by_borders(bins.regions), bins.periods, np.ones((3, len(bins.periods))), np.inf)
    point = np.random.default_rng(2).normal(0, 0.05, 3 * len(bins.periods))
    odds = likelihood.odds * likelihood.mixture(likelihood.rates(penalty.theta(point))[0])
    likelihood = replace(likelihood, hits=likelihood.posts * odds / (1 + odds))
    hessian = scipy.optimize.approx_fprime(point, lambda z: penalty.objective(likelihood, z, 0)[1])
    assert penalty.curvature(likelihood, penalty.theta(point)) == pytest.approx(hessian, abs=1e-2)


def test_laplacian_minimises_the_published_objective(row):
    planted = plant(row, events=600, coordinates=1)
    found = count(row, planted.posts[planted.hit], None, "none")
    hits, matrix = found.hits.sum(axis=0).ravel()[:72], dense(found.transition)[:72]

    def objective(flat):
        theta, means = flat.reshape(3, 24), matrix @ np.exp(flat)
        penalty = 2 * np.sum(np.diff(theta, axis=0) ** 2) + 7 * np.sum((theta - np.roll(theta, 1, axis=1)) ** 2)
        return np.sum(means - hits * np.log(means)) + penalty / 2

    best = np.exp(scipy.optimize.minimize(objective, np.full(72, 2.0)).x)
    assert Laplacian(space=2, time=7).apply(found).intensity.ravel() == pytest.approx(best, rel=0.01)


def test_baselines_and_measures_by_hand(row):
    def noon(*regions):  # UTC, in January: 06:00 in a, whose clock is Chicago's, and 07:00 in c
        size = len(regions)
        return Placed.anonymous(
            np.full(size, 1_704_110_400.0), np.array(regions), np.full(size, NOWHERE), np.zeros(size, int)
        )

    found = count(row, noon(0, 2, NOWHERE), noon(0, 0, 0, 2, NOWHERE), "post")
    scaled, counts = Scaled().apply(found).intensity, Counts().apply(found).intensity
    assert (scaled[0, 6], scaled[2, 7], scaled[1, 0]) == (1 / 4, 1 / 2, 3 / 8)
    assert (counts[0, 6], counts[2, 7], counts[1, 0]) == pytest.approx((3 / 8 * 36, 3 / 8 * 36, 0))
    assert relative_error(np.array([1.0, 2.0]), np.array([2.0, 2.0])) == 1 / 8
    # A flat half expects 2, 1 and 1 hits where there was one each.
    assert deviance(np.full((3, 24), 0.5), 0.5, found) == pytest.approx(2 * (np.log(1 / 2) - 3 + 4))


def test_socioscope_recovers_smooth_truths_within_its_bands():
    covered = []
    for truth in ("wave", "gradient", "hotspots", "field"):
        planted = plant(states(), truth, seed=11)
        found = Socioscope(level=0.9).apply(planted.bins())
        baseline = min(
            relative_error(each.apply(planted.bins()).intensity, planted.truth) for each in (Counts(), Scaled())
        )
        assert relative_error(found.intensity, planted.truth) < min(0.05, baseline / 10)
        covered.append(np.mean((found.low <= planted.truth) & (planted.truth <= found.high)))
    assert 0.83 < np.mean(covered) < 0.97


def test_one_bot_does_not_move_the_map():
    planted = plant(states(), "gradient")
    vermont = np.full(300, states().names.index("VT"))
    bot = Placed.anonymous(np.full(300, 1.71e9), np.full(300, NOWHERE), vermont, np.full(300, PARTS - 1))
    found = Socioscope().apply(count(states(), planted.posts[planted.hit] + bot, planted.posts[~planted.hit], "post"))
    assert relative_error(found.intensity, planted.truth) < 0.03


def test_a_large_map_is_recovered_from_its_smoothest_patterns(squares, monkeypatch):
    monkeypatch.setattr(bases, "MAX_PATTERNS", 30)
    regions = read_regions(squares({f"{x} {y}": (x - 100, y + 35) for x in range(10) for y in range(7)}))
    planted = plant(regions)
    assert relative_error(Socioscope().apply(planted.bins()).intensity, planted.truth) < 0.03
