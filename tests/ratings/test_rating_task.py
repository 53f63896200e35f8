"""Tables as people keep them, the command, and the films."""

import csv

import numpy as np
import pytest

import testbed
from testbed_ratings.planted import planted
from testbed_ratings.task import Ratings

TABLE = """Movie;Ratings;Genre;DomesticGross;Budget;Released;Studio ID
007;6,5;8;10;"1.000,5";2014-05-01;1
Up;;Ａction| comedy.;20;n/a;2014-05-02;2
"""


def load(items, **settings):
    return Ratings(**settings).load(testbed.Sources({"items": items}))


def as_csv(records):
    return "".join(",".join(map(str, row)) + "\n" for row in [records[0], *(record.values() for record in records)])


def test_each_column_gets_its_role(write):
    data = load(write("films.csv", TABLE))
    assert (data.items.ids, data.rated, data.ratings[0]) == (["007", "Up"], ["007"], 6.5)
    assert list(data.items.numbers) == ["budget", "released"]
    assert data.items.numbers["budget"] == pytest.approx([1000.5, np.nan], nan_ok=True)
    assert data.items.categories == {"genre": [{"8"}, {"action", "comedy"}]}
    kept = load(write("films.csv", TABLE), after_release=True, ignore=("RELEASED",), categories=("Budget",))
    assert list(kept.items.numbers) == ["domesticgross"]


def test_other_verdicts_are_left_out_but_an_age_rating_is_kept(write):
    data = load(write("films.csv", "id,rating,Metascore,critic_rating,content_rating,day\na,7,70,7.1,PG,13.05.2014\n"))
    assert (list(data.items.numbers), list(data.items.categories)) == (["day"], ["content_rating"])


@pytest.mark.parametrize("name", ["Meta_score", "Meta Score", "score", "stars", "Rank", "tmdb_score", "Earnings"])
def test_a_verdict_is_left_out_under_its_other_names(name):
    data = load([{"id": "a", "rating": 7, name: 70, "sentiment score": 1}])
    assert list(data.items.numbers) == ["sentiment score"]


def test_channels_have_one_spelling_and_columns_can_be_named(write):
    posts = write("posts.csv", "about,text,channel\na,x,Twitter\na,y,ｔwitter.\na,z,\n")
    sources = testbed.Sources({"items": write("items.csv", "id,rating\na,7\n"), "posts": posts})
    channels = Ratings(post_columns={"item": "about"}).load(sources).items.comments.channels
    assert {name: rows.tolist() for name, rows in channels.items()} == {"posts": [2], "twitter": [0, 1]}


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ("id,rating,views\na,1,10\nb,2,2O\nc,3,30\n", {}, "line 3: in the column 'views', '2O' is not a number"),
        ("id,rating\na,1\na,2\n", {}, "line 3: the id 'a' is also on line 2"),
        ("id\trating\tviews\na\t1\t135,419\nb\t2\t900\n", {}, "may be 135.419 or 135419"),
        ("id,rating,views\na,1,1.2M\nb,2,12K\n", {}, "'1.2M' is not a number"),
        ("id,grade\na,1\n", {}, "--rating-column"),
        ("id,rating\na,\n", {}, "no item has a rating"),
        ("id,rating,views\na,1,1\n", {"ignore": ("veiws",)}, "ignore: there is no 'veiws'"),
    ],
)
def test_bad_tables(table, settings, message, write):
    with pytest.raises(testbed.Error, match=message):
        load(write("items.csv", table), **settings)


def test_the_command_predicts_the_unrated_items(cli, write):
    items = [{"title": f"f{n}", "rating": 4 + n / 10, "likes": 100 * n} for n in range(40)]
    rated, new = write("rated.csv", as_csv(items)), write("new.csv", "Title,Likes\n=low,500\nhigh,3500\n")
    rows = list(csv.DictReader(cli("ratings", rated, new).out.splitlines()))
    assert [row["id"] for row in rows] == ["'=low", "high"]
    assert [float(row["predicted"]) for row in rows] == pytest.approx([4.5, 7.5], abs=0.1)
    assert len(cli("ratings", rated, new, "--all", "--json").json["items"]) == 42


def test_the_command_with_posts(cli, write):
    items, posts = planted(60, 80)
    items, posts = write("items.csv", as_csv(items)), write("posts.csv", as_csv(posts) + "other,twitter,hello\n")
    finished = cli("ratings", items, "--posts", posts, "--terms")
    assert "masterpiece" in finished.out
    assert "1 posts are about no known item" in finished.err
    for arguments, message in (
        (["--posts", write("bad.csv", "item,text\nx,y\n")], "no post is about a known item"),
        (["--posts", posts, "--predictor", "{name='kernel', select_in='digg'}"], "Choose from: twitter, youtube"),
        (["--predictor", "{name='kernel', features=['text']}"], "need posts"),
    ):
        finished = cli("ratings", items, *arguments)
        assert (finished.status, message in finished.err) == (2, True), finished.err


def test_the_films(cli, data, write):
    systems = "[systems.mean]\npredictor = 'mean'\n[systems.recommended]\npredictor = 'kernel'\n"
    file = write("a.toml", f"task = 'ratings'\n[data]\nitems = 'csm.xlsx'\n[tuning]\nfolds = 10\n{systems}")
    runs = [cli("run", file, "--data", data / "films", "--set", f"seed={seed}", "--json").json for seed in range(3)]
    errors = {name: np.mean([run["systems"][name]["scores"]["MAE"] for run in runs]) for name in runs[0]["systems"]}
    assert errors["mean"] == pytest.approx(0.77, abs=0.01)
    assert errors["recommended"] <= 0.65
    assert "gross" not in load(data / "films" / "csm.xlsx").items.numbers
