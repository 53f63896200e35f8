"""Every fusion and normalisation, against values worked by hand."""

import itertools
from math import exp, log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed

# Under min-max: x has a 1, b ½, c 0; y has b 1, d ¾, a 0; z has b 1, a ¼, e 0.
RUNS = {
    "x": {"1": {"a": 6, "b": 4, "c": 2}},
    "y": {"1": {"b": 5, "d": 4, "a": 1}},
    "z": {"1": {"b": 9, "a": 3, "e": 1}},
}
WEIGHTS = {"x": 4, "y": 1, "z": 2}
UNTRAINED = [
    *(f"comb{rule}" for rule in ("sum", "mnz", "anz", "max", "min", "med")),
    *("rrf", "isr", "rbc", "borda", "condorcet", "round-robin"),
]


@pytest.mark.parametrize(
    ("fusion", "scores"),
    [
        ("combsum", [1.25, 2.5, 0, 0.75, 0]),
        ("combmnz", [3.75, 7.5, 0, 0.75, 0]),
        ("combanz", [1.25 / 3, 2.5 / 3, 0, 0.75, 0]),
        ("combmax", [1, 1, 0, 0.75, 0]),
        ("combmin", [0, 0.5, 0, 0.75, 0]),
        ("combmed", [0.25, 1, 0, 0.75, 0]),
        ("rrf", [1 / 61 + 1 / 63 + 1 / 62, 1 / 62 + 2 / 61, 1 / 63, 1 / 62, 1 / 63]),
        ({"name": "rrf", "k": 0}, [1 + 1 / 3 + 1 / 2, 2.5, 1 / 3, 1 / 2, 1 / 3]),
        ("isr", [3 * (1 + 1 / 9 + 1 / 4), 3 * 2.25, 1 / 9, 1 / 4, 1 / 9]),
        ({"name": "rbc", "phi": 0.5}, [0.875, 1.25, 0.125, 0.25, 0.125]),
        ("borda", [5 + 3 + 4, 4 + 5 + 5, 3, 4, 3]),
        ("condorcet", [3 - 1, 4, -2, -2, -2]),  # c, d and e draw with each other
        ({"name": "combsum", "weights": WEIGHTS}, [4.5, 5, 0, 0.75, 0]),
        ({"name": "combmnz", "weights": WEIGHTS}, [13.5, 15, 0, 0.75, 0]),
        ({"name": "combmax", "weights": WEIGHTS}, [4, 2, 0, 0.75, 0]),
        ({"name": "borda", "weights": WEIGHTS}, [20 + 3 + 8, 16 + 5 + 10, 12, 4, 6]),
        ({"name": "condorcet", "weights": WEIGHTS}, [4, 2, 0, -4, -2]),  # x outvotes both others
    ],
)
def test_scores(fusion, scores):
    assert testbed.fuse(RUNS, fusion)["1"] == pytest.approx(dict(zip("abcde", scores, strict=True)))


def test_the_median_of_two_is_their_mean():
    assert testbed.fuse([RUNS["x"], RUNS["y"]], "combmed")["1"]["b"] == 0.75


def test_round_robin_takes_turns():
    assert list(testbed.fuse(RUNS, "round-robin")["1"]) == list("abdce")
    runs = [{"1": {"a": 3, "b": 2, "c": 1}}, {"1": {"p": 2, "q": 1}}]
    assert list(testbed.fuse(runs, {"name": "round-robin", "weights": {"1": 2, "2": 1}})["1"]) == list("abpcq")


@pytest.mark.parametrize(
    ("norm", "scores", "of_equal_scores"),
    [
        ("min-max", [1, 0.75, 0], 1),
        ("max", [1, 0.8, 0.2], 1),
        ("sum", [4 / 7, 3 / 7, 0], 0.5),
        ("z-score", [5 / sqrt(26), 2 / sqrt(26), -7 / sqrt(26)], 0),
        ("rank", [1, 2 / 3, 1 / 3], 1),
        ("none", [5, 4, 1], 7),
    ],
)
def test_normalisations(norm, scores, of_equal_scores):
    run = testbed.fuse([RUNS["y"] | {"2": {"p": 7, "q": 7}, "3": {}}], {"name": "combsum", "norm": norm})
    assert run["1"] == pytest.approx(dict(zip("bda", scores, strict=True)))
    assert run["2"]["q"] == of_equal_scores
    assert run["3"] == {}


@pytest.mark.parametrize(
    ("fusion", "message"),
    [
        ({"name": "combsum", "norm": "max"}, "y has negative scores"),
        ({"name": "rrf", "weights": {"x": 1}}, "the weights are for x, but the runs are x, y"),
        ({"name": "rrf", "weights": {"x": 0, "y": 0}}, "above 0"),
        ({"name": "rrf", "weights": {"x": 1, "y": -1}}, "greater than or equal to 0"),
        ({"name": "rrf", "weights": "learn"}, "run it in an experiment"),
        ("neighbours", "run it in an experiment"),
        ({"name": "posfuse", "chances": {"x": [1]}}, "not for y"),
    ],
)
def test_mistakes_are_named(fusion, message):
    with pytest.raises(testbed.Error, match=message):
        testbed.fuse({"x": RUNS["x"], "y": {"1": {"a": -1}}}, fusion)


@pytest.mark.parametrize("fusion", [*UNTRAINED, {"name": "neighbours", "base": "rrf", "weight": 0.01}])
def test_a_run_that_lacks_a_topic_adds_nothing_to_it(fusion):
    runs = [RUNS["x"] | {"3": {}}, {"2": {"p": 2, "q": 1}, "3": {}}, {}]
    fused = testbed.fuse(runs, fusion)
    assert {topic: list(fused[topic]) for topic in fused} == {"1": list("abc"), "2": list("pq"), "3": []}
    assert testbed.fuse([{"1": {}}], fusion)["1"] == {}


def test_neighbours_of_a_high_result_gain():
    run = {"1": {"a": 3, "c": 2, "b": 1}}
    a, c, b = 1 / 11, 1 / 12, 1 / 13
    near, far, mean = exp(-1), exp(-2), (a + b + c) / 3
    expected = {
        "a": 1 + 2 * log(0.5 + (near * b + far * c) / (near + far) / mean),
        "b": 0 + 2 * log(0.5 + (a + c) / 2 / mean),
        "c": 0.5 + 2 * log(0.5 + (near * b + far * a) / (near + far) / mean),
    }
    fusion = {"name": "neighbours", "base": "combsum", "weight": 2, "reach": 1}
    assert testbed.fuse([run], fusion)["1"] == pytest.approx(expected)


@given(st.lists(st.lists(st.sampled_from("abcdefg"), min_size=1, unique=True), min_size=1, max_size=4), st.booleans())
def test_condorcet_counts_every_duel(rankings, weighted):
    weights = [1 + weighted * number for number in range(len(rankings))]
    docs = sorted(set(itertools.chain(*rankings)))
    places = np.array([[ranking.index(doc) if doc in ranking else 99 for doc in docs] for ranking in rankings])
    margins = np.einsum("r,rij->ij", weights, np.sign(places[:, None, :] - places[:, :, None]))
    runs = [{"1": {doc: -place for place, doc in enumerate(ranking)}} for ranking in rankings]
    fusion = {"name": "condorcet", "weights": {str(number): weight for number, weight in enumerate(weights, 1)}}
    assert testbed.fuse(runs, fusion)["1"] == dict(zip(docs, np.sign(margins).sum(axis=1), strict=True))


def test_runs_without_any_result_fuse_to_none():
    assert testbed.fuse([{"1": {}}, {"1": {}}])["1"] == {}
