import numpy as np
import pytest
from sklearn.metrics import f1_score

import testbed
from testbed_language.labeller import Labeller
from testbed_language.task import LanguageTask, macro_f1

TRAIN = [{"text": "the cat sat on the mat", "lang": "en"}, {"text": "de kat zat op de mat", "lang": "NL"}]
POSTS = [
    {"text": "the cat", "lang": "en-GB", "author": "a"},
    {"text": "de kat", "lang": "", "author": "b"},
    {"text": "op de kat", "lang": "nl", "author": "b"},
    {"text": "on the cat", "lang": "fr", "author": ""},
]


def test_macro_f1_matches_scikit_learn():
    truth, answer = np.random.default_rng(0).choice([0, 2, 3], 200), np.random.default_rng(1).integers(0, 6, 200)
    expected = f1_score(truth, answer, labels=[0, 2, 3], average="macro")
    assert macro_f1({"truth": truth.astype(float), "answer": answer.astype(float)}) == pytest.approx(expected)


def test_units_scores_and_exhibits(posts_file):
    task, system = LanguageTask(), Labeller.parse({"identifier": "naive-bayes", "priors": ["author"]})
    data = task.load(testbed.Sources({"train": posts_file(TRAIN, "train.jsonl"), "posts": posts_file(POSTS)}))
    assert task.units(data) == testbed.Units(["p0", "p2", "p3"], ["a", "b", "post p3"])
    output = task.run(system, data, testbed.Job())
    scores = task.score(output, data, ["Accuracy"])
    assert scores.rows["Accuracy"].tolist() == [1, 1, 0]
    assert "none in fr" in scores.notes[1]
    matrix, priors = task.exhibits(data, {"s": testbed.ScoredSystem(system, scores.rows, lambda: output)}, "Accuracy")
    assert (matrix.rows, matrix.values) == (
        ["English (en)", "French (fr)", "Dutch (nl)"],
        [[1, 0, 0], [1, 0, 0], [0, 0, 1]],
    )
    assert priors.rows == [["s", "author", 1, 1.0]]


@pytest.mark.parametrize(("name", "target"), [("test", 0.998), ("test-short", 0.995), ("test-mixed", 0.985)])
def test_reference_experiment(cli, root, data, name, target):
    experiment = root / "experiments" / "languages.toml"
    result = cli("run", experiment, "--data", data / "languages", "--set", f"data.posts={name}.jsonl", "--json").json
    accuracy = {system: found["scores"]["Accuracy"] for system, found in result["systems"].items()}
    assert accuracy["recommended"] >= target
    assert accuracy["ngrams-author"] > accuracy["ngrams"] > 0.85
