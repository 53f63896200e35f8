"""Features and regressors against independent values, and on planted comments."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed_ratings.forecast import forecast
from testbed_ratings.forest import Forest
from testbed_ratings.kernel import Kernel
from testbed_ratings.planted import BLAME, PRAISE, planted
from testbed_ratings.predictor import Predictor
from testbed_ratings.surface import numeric_columns
from testbed_ratings.svr import SupportVectors
from testbed_ratings.task import Data, Ratings, RatingSystem, rmse, spearman
from testbed_ratings.terms import log_likelihood_ratios

TASK = Ratings()
RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(40, 3)), RANDOM.normal(size=(9, 3))
Y = np.sin(X[:, 0]) + RANDOM.normal(0, 0.2, 40)
Y = (Y - Y.mean()) / Y.std()


def load(items, posts=None):
    return TASK.load(testbed.Sources({"items": items, "posts": posts}))


@pytest.fixture(scope="module")
def films():
    return load(*planted(120, 80, seed=1))


def test_log_likelihood_ratio():
    expected = 2 * (30 * math.log(30 / 10) + 10 * math.log(10 / 30))
    found = log_likelihood_ratios(np.array([30.0, 0, 5, 0]), np.array([10.0, 6, 15, 0]), 1000, 3000)
    assert found == pytest.approx([expected, -12 * math.log(4 / 3), 0, 0])


def test_measures():
    assert rmse({"MAE": np.array([3.0, 4.0])}) == pytest.approx(math.sqrt(12.5))
    rows = {"rating": np.array([1, 2, 3, 4.0]), "predicted": np.array([5, 5, 9, 7.0])}
    assert spearman(rows) == pytest.approx(3.5 / math.sqrt(5 * 4.5))
    assert spearman({**rows, "predicted": np.ones(4)}) == 0


def test_surface_features_from_several_channels():
    items = [{"id": "a", "rating": 1, "Trailer Likes": 9, "Trailer Dislikes": 4}, {"id": "b", "rating": 2}]
    posts = [{"item": item, "channel": channel, "text": "x"} for item, channel in ("aT", "At", "bY")]
    columns = numeric_columns(load(items, posts).items)
    assert columns["trailer likes over trailer dislikes"] == pytest.approx([2, np.nan], nan_ok=True)
    assert (columns["posts in t"].tolist(), columns["posts in y"].tolist()) == ([2, 0], [0, 1])


def test_kernel_is_a_gaussian_process_with_a_free_mean():
    model = Kernel().train(X, Y, 0)
    near = np.exp(-model["gamma"] * ((np.vstack([X, NEW])[:, None] - X) ** 2).sum(axis=2))
    system = np.block([[near[:40] + model["penalty"] * np.eye(40), np.ones((40, 1))], [np.ones(40), 0]])
    solution = np.linalg.solve(system, np.append(Y, 0))
    assert Kernel().estimate(model, NEW) == pytest.approx(near[40:] @ solution[:40] + solution[40], abs=1e-3)


def test_stored_models_predict_as_scikit_learn_does():
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.svm import SVR

    trees = ExtraTreesRegressor(5, min_samples_leaf=2, max_leaf_nodes=1000, max_features=0.5, random_state=0)
    vectors = SVR(C=2, epsilon=0.2, gamma=0.25 / X.var(axis=0).sum())
    for ours, theirs in ((Forest(trees=5), trees), (SupportVectors(), vectors)):
        assert ours.estimate(ours.train(X, Y, 0), NEW) == pytest.approx(theirs.fit(X, Y).predict(NEW))


@pytest.mark.parametrize("name", ["mean", "kernel", "ridge", "svr", "forest", "tf-idf"])
def test_a_fit_is_json_and_sees_no_held_out_rating(name, films):
    system, job = RatingSystem(predictor=name), testbed.Job(films.items.ids[:80])
    spoilt = Data(films.items, np.append(films.ratings[:80], np.full(40, 99.0)))
    fitted = TASK.fit(system, films, job)
    assert system.learns and not fitted.learns
    assert TASK.fit(system, spoilt, job).key() == fitted.key()
    restored = Predictor.of(json.loads(json.dumps(fitted.predictor.describe())))
    assert restored.predict(films.items) == pytest.approx(fitted.predictor.predict(films.items))


def test_the_planted_terms_are_recovered(films):
    terms = Kernel().fit(films.items, films.ratings).chosen_terms()
    for channel in ("twitter", "youtube"):
        top = [term for term in terms if term["channel"] == channel][:10]
        assert {term["term"]: term["ratio"] > 0 for term in top} == {word: word in PRAISE for word in PRAISE + BLAME}


def test_text_lowers_the_error_also_across_channels(films):
    surface = forecast(Kernel(features=("social", "attributes")), films).error
    assert forecast(Kernel(), films).error < 0.75 * surface
    assert forecast(Kernel(features=("text",), select_in="YouTube", count_in="twitter"), films).error < 0.85 * surface


def test_shuffled_ratings_are_predicted_as_well_as_by_the_mean(films):
    shuffles = (Data(films.items, np.random.default_rng(seed).permutation(films.ratings)) for seed in range(3))
    ratios = [found.error / found.error_of_mean for found in (forecast(Kernel(), data) for data in shuffles)]
    assert 0.98 < np.mean(ratios) < 1.05


def test_the_range_holds_for_four_in_five_unrated_items():
    data = load(planted(1400, 0)[0])
    found = forecast(Kernel(centres=50), Data(data.items, np.append(data.ratings[:600], np.full(800, np.nan))))
    assert 0.75 < np.mean((np.abs(found.predicted - data.ratings) <= found.margin)[600:]) < 0.85


def test_tf_idf_is_scikit_learns(films):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    comments, texts = films.items.comments, [""] * 120
    for item, text in zip(comments.items, comments.texts.to_pylist(), strict=True):
        texts[item] += f" {text}"
    vectors = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(texts[:80]).transform(texts).toarray()
    expected = Ridge(0.1).fit(vectors[:80], films.ratings[:80]).predict(vectors)
    ours = Predictor.of({"name": "tf-idf", "tokenizer": "simple"})
    fitted = ours.fit(films.items, np.append(films.ratings[:80], np.full(40, np.nan)))
    assert fitted.predict(films.items) == pytest.approx(expected, abs=0.01)


def test_the_chosen_terms_can_be_features_of_their_own(films):
    fitted = Kernel(features=("text",), frequencies=True, terms=4).fit(films.items, films.ratings)
    assert np.shape(fitted.state["model"]["centres"]) == (120, 2 * (1 + 4))


def test_a_reason_is_the_change_from_an_average_value():
    data = load([{"id": n, "rating": n / 10, "likes": n, "budget": n * 7 % 11} for n in range(44)])
    fitted, rows = Predictor.of("ridge").fit(data.items, data.ratings), np.array([5, 38])
    effects = [{reason.feature: reason.effect for reason in own} for own in fitted.reasons(data.items, rows)]
    assert effects == [pytest.approx({"likes": n / 10 - 2.15, "budget": 0}, abs=0.03) for n in rows]


cells = st.tuples(st.integers(1, 3), st.none() | st.integers(-2, 2), st.sampled_from(["", "a", "a b", "!"]))


@given(st.lists(cells, min_size=1, max_size=9))
def test_predictions_stay_within_the_known_ratings(rows):
    items = [{"id": n, "rating": rating, "views": views, "genre": text} for n, (rating, views, text) in enumerate(rows)]
    data = load(items, [{"item": n, "text": text} for n, (_, _, text) in enumerate(rows)])
    predicted = Kernel().fit(data.items, data.ratings).predict(data.items)
    assert data.ratings.min() <= predicted.min() <= predicted.max() <= data.ratings.max()
