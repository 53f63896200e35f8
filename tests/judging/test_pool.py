"""The pool, its strategies and its estimates."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

import testbed
from testbed_judging.model import NOISE

MEASURES = ["nDCG@10", "nDCG(dcg='exp-log2')@5", "P@5", "P(rel=2)@10", "RBP(p=0.5)@8", "RBP(p=0.7,rel=2)@10"]
STRATEGIES = ["compare", "find", "depth", "move-to-front", "max-mean", "hedge"]


def judge(pool, qrels, pairs):
    for topic, doc in pairs:
        pool.record(topic, doc, qrels[topic][doc])


def truth(runs, qrels, measure="nDCG@10"):
    pool = testbed.Pool(runs, measure)
    pooled = {name: {doc: qrels[name][doc] for doc in topic.docs} for name, topic in pool.topics.items()}
    return {name: testbed.evaluate(run, pooled, [measure])[measure] for name, run in runs.items()}


@pytest.mark.parametrize(("measure", "strategy"), list(zip(MEASURES, STRATEGIES, strict=True)))
def test_the_range_always_holds_and_ends_as_the_exact_score(planted, measure, strategy):
    (runs, qrels), seen = planted, []
    pool, exact = testbed.Pool(runs, measure, strategy=strategy), truth(runs, qrels, measure)
    while pairs := pool.next(50):
        for a, b in itertools.combinations([*runs, None], 2):
            low, high = pool.interval(a, b)
            assert low - 1e-9 <= exact[a] - exact.get(b, 0) <= high + 1e-9
        judge(pool, qrels, pairs)
        seen += pairs
    assert len(seen) == len(set(seen)) == pool.progress()[1]
    assert pool.scores() == pytest.approx(exact)
    assert pool.interval("run0", "run3") == pytest.approx([exact["run0"] - exact["run3"]] * 2)
    assert pool.sample(5) == []


def test_the_range_of_precision_by_hand():
    pool = testbed.Pool({"a": {"1": {"x": 2, "y": 1}}, "b": {"1": {"y": 2, "z": 1}}}, "P@2", {"1": {"x": 1}})
    assert (pool.interval("a"), pool.interval("b"), pool.interval("a", "b")) == ((0.5, 1), (0, 1), (0, 0.5))
    assert (pool.result().contrasts, pool.result().systems["a"].interval) == ([], {"P@2": None})


def test_the_model_is_the_plain_gaussian_process(planted):
    runs, qrels = planted
    pool = testbed.Pool(runs)
    model, topics = pool._model, list(pool.topics.values())
    ranks = np.array([[list(run[t.id]).index(doc) + 1 for run in runs.values()] for t in topics for doc in t.docs])
    profiles = 1 - np.log(ranks) / np.log(101)
    x, units = np.column_stack([np.ones(len(ranks)), profiles.mean(axis=1), profiles]), normalize(profiles)
    own = 0.1 + 0.5 * profiles @ profiles.T / 4 + np.exp(-cdist(units, units))
    owner = np.repeat(range(len(topics)), [len(topic.docs) for topic in topics])
    kernel = x * [1, 4, *[0.5] * 4] @ x.T + (owner[:, None] == owner) * own + NOISE * np.eye(len(x))
    for _ in range(3):
        judge(pool, qrels, pool.next(15))
    grades, first = np.concatenate([topic.grades for topic in topics]), owner == 0
    for row in np.flatnonzero(first):
        others = ~np.isnan(grades) & (np.arange(len(x)) != row)
        shift = kernel[row, others] @ np.linalg.solve(kernel[others][:, others], (grades - x[:, 1])[others])
        assert model.expected(topics[0])[row] == pytest.approx(x[row, 1] + shift, abs=1e-5)
    for topic in topics:
        model.changed(topic)  # the stakes of other topics are renewed only with their grades
    doubt, known = model.doubt(topics[0]), ~np.isnan(grades)
    for row in np.flatnonzero(topics[0].open)[:2]:
        doubt.observe(row)
        known[row] = True
    left = kernel - kernel[:, known] @ np.linalg.solve(kernel[known][:, known], kernel[known])
    with_scores, rows = left @ np.vstack([model.stakes(topic) for topic in topics]), np.flatnonzero(first & ~known)
    assert doubt.variances[rows] == pytest.approx(left.diagonal()[rows], abs=1e-5)
    assert doubt.with_scores[rows] == pytest.approx(with_scores[rows], abs=1e-5)


def test_a_topic_with_more_judgments_than_the_model_takes(planted, monkeypatch):
    monkeypatch.setattr("testbed_judging.model._MOST", 3)
    runs, qrels = planted
    pool = testbed.Pool(runs)
    judge(pool, qrels, pool.next(200))
    assert pool.scores() == pytest.approx(truth(runs, qrels), abs=0.05)


@pytest.mark.parametrize("lying", [False, True])
def test_intervals_cover_however_bad_the_labels(planted, lying):
    (runs, qrels), covered, widths = planted, [], []
    exact = truth(runs, qrels)
    for seed in range(30):
        pool = testbed.Pool(runs, seed=seed, labels=qrels if lying else None)
        if lying:  # right on all that the model first learns from, and wrong on the rest
            judge(pool, qrels, pool.next(48))
            for topic in pool.topics.values():
                topic.labels[topic.open] = 3 - topic.labels[topic.open]
        for _ in range(2):
            judge(pool, qrels, pool.sample(36))
            judge(pool, qrels, pool.next(12))
        for a, b in itertools.combinations([*runs, None], 2):
            low, high = pool.interval(a, b)
            covered.append(low <= exact[a] - exact.get(b, 0) <= high)
            widths.append(high - low)
    assert np.mean(covered) >= 0.92
    assert np.mean(widths) < 0.35


def test_labels_inform_the_estimate_and_are_no_judgments(planted):
    runs, qrels = planted
    errors = []
    for labels in None, qrels:
        pool = testbed.Pool(runs, labels=labels)
        judge(pool, qrels, pool.next(60))
        errors.append(np.abs(np.subtract(*(list(s.values()) for s in (pool.scores(), truth(runs, qrels))))).mean())
        assert sum(map(len, pool.qrels().values())) == 60
    assert errors[1] < errors[0]


def test_given_judgments_leave_only_the_holes(planted):
    runs, qrels = planted
    holes = {("1", next(iter(runs["run0"]["1"]))), ("2", next(iter(runs["run1"]["2"])))}
    given = {f"MB{t:0>3}": {d: g for d, g in judged.items() if (t, d) not in holes} for t, judged in qrels.items()}
    pool = testbed.Pool(runs, qrels=given)
    assert set(pool.next(9)) == holes
    judge(pool, qrels, holes)
    assert pool.qrels() == qrels
    assert pool.scores()["run2"] == pytest.approx(testbed.evaluate(runs["run2"], qrels, "nDCG@10")["nDCG@10"])


def test_a_sample_that_is_judged_in_part_by_topic_does_not_count(planted):
    runs, qrels = planted
    pool = testbed.Pool(runs)
    drawn = sorted(pool.sample(120))
    judge(pool, qrels, drawn[:60])
    assert not pool.checked
    assert sorted(pool.sample(60)) == drawn[60:]
    judge(pool, qrels, drawn[60:])
    found = {(each.system, each.other): each for each in pool.differences()}
    assert (found["run0", "run3"].settled, found["run0", "run3"].needs) == (True, 0)
    assert all(0 < each.needs <= pool.progress()[1] - 120 for each in found.values() if not each.settled)
    assert pool.result().contrast("run3").significant
    for contrast in pool.result().contrasts:  # allowing for other topics never makes a difference surer
        assert np.ptp(contrast.interval) >= np.ptp(pool.interval(contrast.system, "run0")) - 1e-9
    assert {name: s.scores["nDCG@10"] for name, s in pool.result().systems.items()} == pytest.approx(pool.scores())


@pytest.mark.parametrize(
    ("strategy", "second"), [("depth", "b1"), ("move-to-front", "a2"), ("max-mean", "a2"), ("hedge", "a2")]
)
def test_adaptive_strategies_stay_with_a_run_that_hit(strategy, second):
    runs = {run: {"1": {f"{run}{rank}": -rank for rank in (1, 2, 3)}} for run in "ab"}
    pool = testbed.Pool(runs, "P@3", strategy=strategy)
    pool.record("1", "a1", 1)
    assert pool.next() == [("1", second)]
    pool.record("1", "a1", 0)
    assert pool.next() == [("1", "b1")]


def test_the_tests_over_topics_are_no_surer_than_the_sample():
    """Where the topics are all alike, their variance says nothing of what the model may have got wrong."""
    runs = {run: {str(t): {f"{run}{rank}": -rank for rank in range(10)} for t in range(30)} for run in "ab"}
    pool = testbed.Pool(runs, "P@10")
    for topic, doc in pool.sample(30):
        pool.record(topic, doc, int(doc[0] == "a"))
    assert pool.result().contrast("b").interval[1] == pytest.approx(pool.interval("b", "a")[1])


def test_compare_passes_over_what_the_runs_agree_on():
    runs = {run: {"1": {"same": 2, run: 1}} for run in "ab"}
    assert {doc for _, doc in testbed.Pool(runs, "P@2").next(2)} == {"a", "b"}
    assert testbed.Pool(runs, "P@2", strategy="find").next() == [("1", "same")]


def test_mistakes_are_named(planted):
    runs, _ = planted
    pool = testbed.Pool(runs)
    for message, call in {
        "cannot be estimated": lambda: testbed.Pool(runs, "AP"),
        "Choose from: compare": lambda: testbed.Pool(runs, strategy="best"),
        "whole number": lambda: pool.record("1", "x", 0.5),
        "the topic '99'": lambda: pool.record("99", "x", 1),
        "no run called": lambda: pool.interval("run0", "other"),
    }.items():
        with pytest.raises(testbed.Error, match=message):
            call()
    assert not hasattr(testbed, "Puddle")


def test_the_replay(cli, root, data):
    sets = ["--set", "repeats=1", "--set", "budget=4"]
    systems = cli("run", root / "experiments/judging.toml", "--data", data / "dl19", "--json", *sets).json["systems"]
    assert systems["recommended"]["scores"]["Tau"] > systems["usual"]["scores"]["Tau"] > 0.5
    assert systems["find"]["scores"]["Found"] > systems["depth"]["scores"]["Found"]
