"""Each sensor against arithmetic worked by hand, and the rules that all of them must keep."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed_sensing.top_m.environments import Activity, Referee, Replay, Simulation
from testbed_sensing.top_m.sensors.prior import expected, grid_for, likelihoods, refit
from testbed_sensing.top_m.watcher import Problem, Watcher, largest

SCHEDULED = ["uniform", "median-elimination", "halving", "enhanced-halving", "quantiling"]
GUARANTEED = [*SCHEDULED, "lucb", "lucb-batch"]
ALL = [*GUARANTEED, "sar", "bayes"]


def simulate(sensor, means, m, batch, slots, seed=0):
    return Simulation(means, Problem(len(means), m, batch, slots), np.random.default_rng(seed)).run(Watcher.of(sensor))


def strong_error(means, found):
    return (np.sort(means)[-len(found.users) :] - np.sort(means[found.users])).max()


def scripted(sensor, problem, posts):
    """Play until the sensor stops, where `posts(slot, user)` says who posts. Return the state and the choices."""
    sensor = Watcher.of(sensor)
    referee, state, choices = Referee(sensor, problem), sensor.start(problem), []
    while state.slot < problem.slots and len(users := referee.choice(state)):
        choices.append(sorted(users.tolist()))
        referee.tell(state, users, np.array([bool(posts(state.slot, user)) for user in users]))
    return state, choices


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(0, 14))
def test_largest_agrees_with_a_stable_sort(values, count):
    assert largest(np.array(values), count).tolist() == sorted(
        sorted(range(len(values)), key=lambda i: -values[i])[:count]
    )


@pytest.mark.parametrize(
    ("sensor", "rounds"),
    [
        # ε = 0.4 and δ = 0.2, so rounds have ε = 0.1, 0.075, 0.05625 and δ = 0.1, 0.05, 0.025.
        ("uniform", [(15, 56, 2)]),  # 12.5 ln 85
        ("halving", [(15, 819, 8), (8, 1703, 4), (4, 3465, 2)]),  # 200 ln 60, 355.6 ln 120, 632.1 ln 240
        ("median-elimination", [(15, 1638, 8), (8, 3405, 4), (4, 6929, 2)]),  # twice those
        ("enhanced-halving", [(15, 1843, 8), (8, 3768, 2)]),  # 400 ln 100, 711.1 ln 200
        ({"name": "quantiling", "keep": 0.1}, [(15, 56, 2)]),  # one round is uniform sampling
    ],
)
def test_schedules(sensor, rounds):
    given = {"name": sensor} if isinstance(sensor, str) else sensor
    assert Watcher.of({**given, "epsilon": 0.4, "delta": 0.2}).rounds(Problem(15, 2, 5, 0)) == rounds


def test_quantiling_shares_epsilon_by_cube_roots():
    sensor = Watcher.of({"name": "quantiling", "keep": 1 / 8, "epsilon": 0.3, "delta": 0.2})
    first, second = 2 / 0.2**2 * math.log((1 + 64 / 8) / 0.1), 2 / 0.1**2 * math.log((1 + 8 / 1) / 0.1)
    assert sensor.rounds(Problem(64, 1, 5, 0)) == [(64, math.ceil(first), 8), (8, math.ceil(second), 1)]


def test_uniform_goes_round():
    assert scripted("uniform", Problem(5, 1, 2, 4), lambda *_: 0)[1] == [[0, 1], [2, 3], [0, 4], [1, 2]]


def test_halving_judges_a_round_by_its_own_means():
    problem = Problem(4, 1, 4, 20)
    first_round = sum(len(users) == 4 for users in scripted("halving", problem, lambda *_: 0)[1])
    state, choices = scripted(
        "halving", problem, lambda slot, user: (user == 3 and slot < first_round) or (user == 2 and slot in (0, 19))
    )
    assert choices[-1] == [2, 3]
    assert state.alive.tolist() == [2]  # though user 3 posted more in all


def test_lucb_watches_the_weakest_insider_and_the_strongest_outsider():
    _, choices = scripted("lucb", Problem(4, 2, 4, 3), lambda slot, user: slot == 0 and user in (1, 3))
    assert choices == [[0, 1, 2, 3], [0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("rates", "accepted", "alive"), [([1, 0.2, 0.1, 0], [0], [1, 2, 3]), ([1, 0.9, 0.8, 0], [], [0, 1, 2])]
)
def test_sar_settles_the_user_farthest_from_the_border(rates, accepted, alive):
    # Four stay until 196 / (1/2 + 1/3 + 1/4) / 4 = 45.2 pulls each, which is slot 92; three would stay until 60.3.
    state, choices = scripted("sar", Problem(4, 2, 2, 100), lambda slot, user: slot // 2 % 10 < 10 * rates[user])
    assert (state.accepted.tolist(), state.alive.tolist()) == (accepted, alive)
    assert choices[:92] == [[0, 1], [2, 3]] * 46


def test_posterior_mean_under_a_flat_prior_is_laplaces_rule():
    grid = (np.arange(2000) + 0.5) / 2000
    likelihood, rows = likelihoods(grid, np.array([10, 3, 10]), np.array([2, 0, 2]))
    assert expected(grid, np.ones(2000), likelihood)[rows] == pytest.approx([3 / 12, 1 / 5, 3 / 12], abs=1e-6)


def test_em_recovers_a_planted_mixture():
    grid, posts = grid_for(200), np.random.default_rng(0).binomial(200, np.repeat([0.02, 0.4], [900, 100]))
    likelihood, rows = likelihoods(grid, np.full(1000, 200), posts)
    weights = refit(np.full(len(grid), 1 / len(grid)), likelihood, np.bincount(rows), 100)
    assert weights[grid > 0.2].sum() == pytest.approx(0.1, abs=0.005)
    assert weights @ grid == pytest.approx(0.058, abs=0.005)


@pytest.mark.parametrize("sensor", ALL)
@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 14), st.integers(1, 15), st.sampled_from([0, 0.3, 1]))
def test_any_small_problem_gets_a_legal_answer(sensor, users, m, batch, slots, rate):
    found = simulate(sensor, np.full(users, float(rate)), min(m, users), batch, slots)
    assert len(set(found.users.tolist())) == min(m, users)
    assert found.slots <= slots
    assert found.pulls <= slots * batch


@pytest.mark.parametrize("sensor", ALL)
def test_a_clear_top_is_found(sensor):
    assert sorted(simulate(sensor, np.repeat([0.02, 0.9], [37, 3]), 3, 10, 300).users) == [37, 38, 39]


@pytest.mark.parametrize("sensor", GUARANTEED)
def test_guarantee_holds_where_every_mistake_breaks_it(sensor):
    means, method = np.repeat([0.4, 0.601], [17, 3]), {"name": sensor, "epsilon": 0.2, "delta": 0.1}
    assert sum(strong_error(means, simulate(method, means, 3, 5, 1, seed)) > 0.2 for seed in range(100)) <= 10


@pytest.mark.parametrize("sensor", ["uniform", "quantiling", "lucb", "lucb-batch"])
def test_a_guarantee_also_runs_slot_by_slot_and_stops(sensor):
    method, problem = {"name": sensor, "epsilon": 0.5, "delta": 0.2}, Problem(6, 1, 3, 10_000)
    state, _ = scripted(method, problem, lambda _, user: user == 4)
    assert 10 < state.slot < 10_000
    assert Watcher.of(method).answer(state).tolist() == [4]


@pytest.mark.parametrize("exponent", [0.3, 0.5])
def test_bayes_beats_uniform_on_power_laws(exponent):
    means = 0.5 * np.arange(1, 20_001) ** -exponent
    uniform, bayes = (
        sum(strong_error(means, simulate(sensor, means, 30, 1000, 200, seed)) for seed in range(6))
        for sensor in ("uniform", "bayes")
    )
    assert bayes < 0.75 * uniform


def test_bayes_finds_planted_users_who_arrive_late():
    slots, users = 300, 400
    rates = np.full((slots, users), 0.01)
    rates[:100, :40], rates[100:, 40:45] = 0.5, 0.6  # means of 0.17 and 0.40
    slot, user = np.nonzero(np.random.default_rng(0).random(rates.shape) < rates)
    activity = Activity(user, np.searchsorted(slot, np.arange(slots + 1)))
    found = Replay(activity, Problem(users, 5, 60, slots), np.random.default_rng(0)).run(Watcher.of("bayes"))
    assert sorted(found.users) == [40, 41, 42, 43, 44]


def test_simulated_posts_are_independent_with_the_stated_rates():
    means = np.array([0, 0.1, 0.7, 1])
    simulation = Simulation(means, Problem(4, 1, 4, 1), np.random.default_rng(1))
    seen = np.array([simulation.posted(np.argsort(simulation.order)) for _ in range(5000)])
    assert seen.mean(axis=0) == pytest.approx(means, abs=0.02)
    assert (seen[1:] & seen[:-1]).mean(axis=0) == pytest.approx(means**2, abs=0.025)


@pytest.mark.parametrize(
    ("choice", "answer", "message"),
    [
        ([0, 1, 2], [0], "3 users for one slot, but the batch is 2"),
        ([1, 1], [0], "same user twice"),
        ([-1], [0], "whole numbers from 0 to 3"),
        ([0.5], [0], "whole numbers"),
        ([0], [0, 1], "answered with 2 users, but m is 1"),
    ],
)
def test_the_environment_enforces_the_rules(choice, answer, message):
    class Careless(type(Watcher.of("uniform"))):
        def choose(self, state):
            return choice

        def answer(self, state):
            return answer

    with pytest.raises(testbed.PluginError, match=f"Careless .*{message}"):
        simulate(Careless(), np.zeros(4), 1, 2, 3)


def test_lucbs_shortlist_chooses_as_all_posters_would():
    posted = np.random.default_rng(0).random((120, 600)) < np.linspace(0.1, 0.6, 600)
    (short, chosen), (full, expected_choices) = (  # a guarantee keeps every poster on the list
        scripted(sensor, Problem(600, 3, 20, 120), lambda slot, user: posted[slot, user])
        for sensor in ("lucb-batch", {"name": "lucb-batch", "epsilon": 1e-4})
    )
    assert len(short.shortlist) < len(full.shortlist) / 2
    assert chosen == expected_choices
