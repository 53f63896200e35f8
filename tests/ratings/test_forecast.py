"""`predict`: frames, ranges for items with gaps, and reasons."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import testbed
from testbed_ratings import predict
from testbed_ratings.gaps import groups_by_gaps
from testbed_ratings.kits.predictor import Example
from testbed_ratings.planted import BLAME, PRAISE, planted

QUICK = {"name": "kernel", "centres": 30}


def coverage(found, truth):
    return np.mean((found["low"] <= truth) & (truth <= found["high"]))


def test_frames_give_what_the_command_gives(cli):
    items, posts = map(pd.DataFrame, planted(70, 80))
    truth, items.loc[50:, "rating"] = items["rating"].to_numpy(copy=True)[50:], np.nan
    posts = posts.rename(columns={"item": "about"})
    items.to_csv("items.csv", index=False), posts.to_csv("posts.csv", index=False)
    found = predict(items, posts, columns={"item": "about"}, why=True).to_frame()
    printed = cli("ratings", "items.csv", "--posts", "posts.csv", "--column", "item=about", "--why", "--json")
    assert found.to_dict("records") == printed.json["items"]
    assert list(found) == ["id", "predicted", "low", "high", "why"]
    for why, words in ((found["why"][truth.argmax()], PRAISE), (found["why"][truth.argmin()], BLAME)):
        assert why.startswith("text of") and any(word in why for word in words)


@pytest.mark.parametrize("predictor", [QUICK, Example()], ids=["kernel", "outside"])
def test_ranges_hold_with_and_without_a_column(predictor):
    draw = np.random.default_rng(0)
    truth, genre = draw.normal(6, 1, 1600), draw.choice(["a", "b"], 1600)
    items = pd.DataFrame({"rating": truth + (genre == "a"), "likes": np.exp(truth + draw.normal(0, 0.2, 1600))})
    truth, items["genre"] = items["rating"].to_numpy(copy=True), genre
    items.loc[400:, "rating"], items.loc[800:1199, "likes"], items.loc[1200:, "genre"] = np.nan, np.nan, ""
    found = predict(items, predictor=predictor).to_frame()
    for start in (0, 400, 800):
        assert 0.74 < coverage(found[start : start + 400], truth[start + 400 : start + 800]) < 0.87


def test_ranges_hold_for_items_without_posts():
    items, posts = map(pd.DataFrame, planted(500, 30))
    truth, items.loc[200:, "rating"] = items["rating"].to_numpy(copy=True)[200:], np.nan
    found = predict(items[["id", "rating"]], posts[posts["item"].isin(items["id"][:200])], predictor=QUICK).to_frame()
    assert 0.73 < coverage(found, truth) < 0.88


def test_many_kinds_of_gap_make_few_groups():
    gaps = np.random.default_rng(0).random((2000, 30)) < 0.1
    groups = groups_by_gaps(gaps, np.arange(2000))
    assert len(groups) <= 8
    assert sorted(np.concatenate(groups)) == np.flatnonzero(gaps.any(axis=1)).tolist()


def test_a_predictor_without_reasons_says_so():
    with pytest.raises(testbed.Error, match="cannot say what drove"):
        predict(planted(10, 0)[0], predictor="mean", why=True)


def test_the_critics(cli, data):
    file = Path(__file__).parents[2] / "experiments" / "critics.toml"
    systems = cli("run", file, "--data", data / "critics", "--runs", "runs", "--json").json["systems"]
    errors = {name: system["scores"]["MAE"] for name, system in systems.items()}
    assert errors["recommended"] <= 0.62
    assert errors["tf-idf"] == pytest.approx(0.624, abs=0.01)
