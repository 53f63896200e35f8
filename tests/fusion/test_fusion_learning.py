"""Fusions that learn, on planted runs and on the Robust track's."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize_scalar

import testbed
from testbed import formats
from testbed_fusion.learning import smooth_precision
from testbed_fusion.sources import merits_of_sources


def trained(fusion, runs, qrels):
    def grades(run):
        return np.array([qrels[topic].get(doc, 0) for topic in run for doc in run[topic]], float)

    def score(run):
        return np.array(list(testbed.evaluate(run, qrels, "AP", per_topic=True)["AP"].values()))

    lists = testbed.Lists(dict(zip(runs, formats.align(list(map(formats.read_run, runs.values()))), strict=True)))
    fitted = testbed.Fusion.of(fusion).fit(testbed.Training(lists, grades, score))
    return testbed.Fusion.of(fitted.describe())  # as it is saved and loaded


def planted(noises, relevant=range(0, 120, 12)):
    """Return judgments, and runs that score relevance plus noise. `noises` has each run's for each topic."""
    rng, truth = np.random.default_rng(0), np.isin(np.arange(120), relevant)
    runs = {}
    for name, spreads in noises.items():
        scores = truth + rng.normal(size=(len(spreads), 120)) * np.array(spreads)[:, None]
        runs[name] = {str(topic): {f"d{doc:03}": s for doc, s in enumerate(row)} for topic, row in enumerate(scores)}
    return runs, {topic: {f"d{doc:03}": 1 for doc in relevant} for topic in runs[name]}


def precision(runs, fusion, qrels):
    return testbed.evaluate(testbed.fuse(runs, fusion), qrels, "AP")["AP"]


TWO_TOPICS = {"x": {"1": dict(zip("abcde", range(5, 0, -1), strict=True)), "2": {"a": 2, "b": 1}}}
JUDGED = {"1": {"a": 1, "e": 1}, "2": {"a": 1, "b": 1}}


def test_posfuse_by_hand():
    fusion = trained("posfuse", TWO_TOPICS, JUDGED)
    assert fusion.chances == {"x": (1, 0.5, 0, 0, 1)}
    longer = {"x": {"9": dict(zip("pqrstu", range(6, 0, -1), strict=True))}}
    assert testbed.fuse(longer, fusion)["9"] == {"p": 1, "q": 0.5, "r": 0, "s": 0, "t": 1, "u": 0}


def test_probfuse_by_hand():
    fusion = trained({"name": "probfuse", "segments": 2}, TWO_TOPICS, JUDGED)
    first, second = (1 / 3 + 1) / 2, (1 / 2 + 1) / 2  # topic 1 has the segments abc and de
    assert testbed.fuse(TWO_TOPICS, fusion)["2"] == pytest.approx({"a": first, "b": second / 2})


@pytest.mark.parametrize("name", ["combsum", "combmnz", "rrf", "combmax", "condorcet"])
def test_learned_weights_favour_the_better_run(name):
    runs, qrels = planted({"good": [0.5] * 8, "noise": [50] * 8})
    fusion = trained({"name": name, "weights": "learn"}, runs, qrels)
    assert fusion.weights["good"] > fusion.weights["noise"]
    assert precision(runs, fusion, qrels) > precision(runs, trained(name, runs, qrels), qrels) - 0.01


def test_weights_by_topic_follow_the_run_that_is_good_there():
    runs, qrels = planted({"x": [0.25, 9] * 10, "y": [9, 0.25] * 10})
    overall, by_topic = (trained({"name": "combsum", "weights": how}, runs, qrels) for how in ("learn", "per-topic"))
    assert precision(runs, by_topic, qrels) > precision(runs, overall, qrels) + 0.02
    assert by_topic.per_topic.slopes["peak"] > 0


def test_neighbours_count_only_where_ids_tell():
    together, apart = (
        trained("neighbours", *planted({"x": [0.7] * 10}, ids)) for ids in (range(10), range(0, 120, 12))
    )
    assert together.weight > 0.2
    assert apart.weight < 0.01


def test_the_merits_of_sources_by_hand():
    run = formats.read_run({"1": {"FT1": 2, "LA-1": 1}, "2": {"LA-2": 2, "FT2": 1}})
    merits = merits_of_sources(run, np.array([True, False, False, True]))
    assert merits == pytest.approx({"FT": np.log(3 / 2), "LA": np.log(1 / 2)}, abs=1e-6)
    fusion = {"name": "neighbours", "base": "rrf", "weight": 0, "sources": {"FT": 2}}
    assert testbed.fuse([run], fusion)["2"] == {"FT2": 2, "LA-2": 1}


@pytest.mark.parametrize("fusion", [{"name": "combsum", "weights": "per-topic"}, "neighbours"])
def test_with_nothing_relevant_to_learn_from_the_runs_count_alike(fusion):
    runs, qrels = planted({"x": [1, 1], "y": [1, 1]})
    fitted = trained(fusion, runs, {topic: {"other": 1} for topic in qrels})
    assert list(testbed.fuse(runs, fitted)["0"]) == list(testbed.fuse(runs, "combsum")["0"])


def test_smooth_precision_and_its_gradient():
    scores, relevant, counts = np.array([3, 2, 1, 0.5]), np.array([True, False, True, False]), np.array([1, 3, 1, 2.0])
    assert smooth_precision(100 * scores, relevant, counts)[0] == pytest.approx((1 + 2 / 5) / 2)
    numeric = approx_fprime(scores, lambda moved: smooth_precision(moved, relevant, counts)[0])
    assert smooth_precision(scores, relevant, counts)[1] == pytest.approx(numeric, abs=1e-6)


def test_the_softmax_loss_by_hand():
    run = formats.read_run({"1": {"a": 4, "b": 3, "c": 2, "d": 1}, "2": {"a": 1}, "3": {"a": 1}})
    feature, grades = np.array([[1.0, 1, -1, -1, 5, 7]]), np.array([2, 0, 1, 0, 1, 0])

    def loss(w):
        rivals = (np.exp(w) + 3 * np.exp(-w)) / 2
        return 2 / 3 * np.log1p(rivals / np.exp(w)) + 1 / 3 * np.log1p(rivals / np.exp(-w)) + 0.05 * w**2

    learned = testbed.learn_weights(run, feature, grades, ridge=0.1, counts=np.array([1, 1, 1, 3, 1, 1.0]))
    assert learned == pytest.approx([minimize_scalar(loss).x], abs=1e-4)


def test_the_recommended_fusion_on_robust03(cli, root, data):
    systems = cli("run", root / "experiments/fusion.toml", "--data", data / "robust03", "--json").json["systems"]
    assert systems["rrf"]["scores"]["AP"] == pytest.approx(0.2626, abs=1e-4)
    assert systems["recommended"]["scores"]["AP"] >= 0.295


def test_a_fusion_that_would_take_too_long_is_refused():
    runs = [{"q": {f"{run}-{doc}": -doc for doc in range(2000)}} for run in range(100)]
    with pytest.raises(testbed.Error, match=r"fusing 100 runs with the .*condorcet.* would take about 13 minutes"):
        testbed.fuse(runs, "condorcet")
    assert len(testbed.fuse(runs, "combmax", 3)["q"]) == 3
