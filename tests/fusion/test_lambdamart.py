"""LambdaMART, on planted runs where a document is relevant if two systems both score it high."""

import numpy as np
import pytest

import testbed
import testbed.testing


@pytest.fixture
def experiment(write):
    scores = np.random.default_rng(0).random((3, 40, 40))
    systems = {}
    for name, own in zip(("a", "b", "noise"), scores, strict=True):
        lines = (f"{topic} Q0 d{doc} 0 {score} x\n" for (topic, doc), score in np.ndenumerate(own))
        systems[name] = {"run": str(write(f"{name}.run", "".join(lines)))}
    qrels = {str(t): {f"d{d}": int(x > 0.55) for d, x in enumerate(row)} for t, row in enumerate(scores[:2].min(0))}
    for name, fusion in {"sum": {"name": "combsum", "weights": "learn"}, "trees": "lambdamart"}.items():
        systems[name] = {"fusion": fusion, "of": ["noise", "a", "b"]}
    return {"name": "x", "measures": ["AP"], "data": {"qrels": qrels}, "systems": systems, "tuning": {"folds": 2}}


def test_it_learns_what_no_sum_can_and_the_report_says_from_what(experiment, tmp_path):
    result = testbed.compare(experiment, runs=tmp_path / "runs")
    assert result.systems["trees"].scores["AP"] > result.systems["sum"].scores["AP"] + 0.03
    (adds,) = (dict(shown.rows) for shown in result.exhibits if shown.title == "What each feature adds to trees")
    assert min(adds["a"], adds["b"]) > 0.2 > 0.02 > abs(adds["noise"])


def test_it_is_the_learned_sum_where_trees_would_only_fit_noise(experiment, tmp_path):
    scores = np.random.default_rng(0).random((3, 40, 40))[:2].sum(0) + np.random.default_rng(1).normal(0, 0.4, (40, 40))
    experiment["data"]["qrels"] = {str(t): {f"d{row.argmax()}": 1} for t, row in enumerate(scores)}
    experiment["systems"]["bold"] = {"fusion": {"name": "lambdamart", "cautious": False}, "of": ["noise", "a", "b"]}
    result = testbed.compare(experiment, runs=tmp_path / "runs")
    assert result.systems["trees"].scores == result.systems["sum"].scores != result.systems["bold"].scores
    assert any(note.startswith("trees: where its trees did not help") for note in result.notes)


def test_a_topics_own_grades_do_not_move_its_ranking(experiment, tmp_path, cli):
    rankings = []
    for grades in experiment["data"]["qrels"]["7"], {"d0": 3, "d1": -1}:
        experiment["data"]["qrels"]["7"] = grades
        testbed.compare(experiment, runs=tmp_path / "runs")
        lines = cli("export", "x:trees").out.splitlines()
        rankings.append([[line for line in lines if line.startswith("7 ") == own] for own in (True, False)])
    assert rankings[0][0] == rankings[1][0] != []
    assert rankings[0][1] != rankings[1][1]


def test_the_checks_pass():
    testbed.testing.assert_passes(testbed.Fusion.of("lambdamart"))
