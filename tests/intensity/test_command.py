"""`testbed sense intensity` and the experiment, from raw posts."""

import csv
import io

import numpy as np
import pytest

import testbed
from testbed_sensing.intensity.bins import IntensitySensor, Map
from testbed_sensing.intensity.hits import Keywords, features
from testbed_sensing.intensity.regions import states
from testbed_sensing.intensity.survey import Survey

POSTS = """time,text,lat,lon,profile_location
2024-07-01T17:30:00Z,Dead deer on the road,43.07,-89.4,NYC
2024-01-01T18:30:00Z,a dead DEER again,,,"Madison, WI"
2024-07-01T17:10:00Z,lunch,,,Wisconsin
2024-07-01T17:20:00Z,deerfield is nice,0,0,Milwaukee
2024-07-01T17:30:00Z,dead deer,,,Hogwarts
2024-07-01T17:30:00Z,dead deer,51.5,-0.1,NYC
2024-07-01T17:30:00Z,coffee,,,Texas
"""


@pytest.fixture
def sense(cli):
    return lambda *arguments: cli("sense", "intensity", *arguments)


def column(finished, name="intensity"):
    return np.array([row[name] for row in finished.json["map"]]).reshape(-1, 24)


def test_posts_are_counted_by_region_and_local_hour(sense, write):
    done = sense(write("posts.csv", POSTS), "--keywords", "deer", "--sensor", "scaled")
    rows = {(row["region"], row["hour"]): row for row in csv.DictReader(io.StringIO(done.out))}
    assert len(rows) == 48 * 24
    assert (rows["WI", "12"]["hits"], rows["WI", "12"]["intensity"], rows["TX", "12"]["intensity"]) == (
        "2",
        "0.5",
        "0.0",
    )
    assert "1 placed by coordinates, 4 placed by profile, 1 with no place; left out: 1 outside" in done.err


def test_renamed_columns_zones_and_repeated_rows_change_nothing(sense, write):
    clean = sense(write("posts.csv", POSTS), "--keywords", "deer")
    lines = POSTS.replace("time,", "When,").replace("Z,", ",").splitlines()
    lines = [f"{number or 'id'},{line}" for number, line in enumerate(lines)]
    other = write("other.csv", "\n".join([*lines, lines[1]]))
    options = ["--keywords", "deer", "--column", "time=when"]
    assert sense(other, *options, "--timezone", "UTC").out == clean.out
    assert "other.csv, line 2: the time '2024-07-01T17:30:00' has no offset" in sense(other, *options).err


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (POSTS, ["--keywords", "moose"], "is a hit"),
        (POSTS, ["--hit", "text=moose"], "no row has 'moose'"),
        (POSTS, ["--per", "post"], "every post is a hit"),
        (POSTS, ["-o", "posts.csv"], "will not be overwritten"),
        (POSTS, ["-o", "map.png"], "-o takes"),
        (POSTS, ["--labels", "posts.csv", "--hit", "text=lunch"], "two different hits"),
        (POSTS.replace("43.07,-89.4", "-122.3,47.6"), [], "line 2: lat -122.3 is not between"),
        ("time,text\n2024-07-01T17:30:00Z,deer\n", [], "need the columns lat and lon, or profile_location"),
        ("time,profile_location\n2024-07-01T17:30:00Z,Paris\n", [], "1 are from outside"),
        ("time,profile_location\n2024-07-01,NYC\n2024-07-03,NYC\n", ["--timezone", "UTC"], "whole days"),
    ],
)
def test_mistakes(sense, write, content, options, cause):
    posts = write("posts.csv", content)
    done = sense("posts.csv", *options)
    assert (done.status, done.out, posts.read_text()) == (2, "", content)
    assert cause in done.err


def test_keywords_and_features():
    texts = [
        "my BAGS",
        "#bag",
        "cabbage",
        "lost\nluggage",
        "luggage",
        "http://a.example/bag",
        "cafe\u0301!",
        "看到鹿了",
    ]
    assert Keywords("bag*, lost luggage, café, 鹿")(texts).tolist() == [1, 1, 0, 1, 0, 0, 1, 1]
    tokens = ["@user", "the", "#deer", ":(", "_link_"]
    bigrams = ["@user the", "the #deer", "#deer :(", ":( _link_"]
    assert features("@Ann The #Deer :( https://a.example/x") == tokens + bigrams


def test_the_classifier_follows_the_keywords(sense, write):
    labels = [f"dead deer number {n},yes\nnice hotel in deer park {n},no\nunjudged {n}," for n in range(10)]
    posts = write("posts.csv", POSTS + "2024-07-01T17:30:00Z,hotel in deer park,,,Texas\n")
    done = sense(posts, "--keywords", "deer", "--labels", write("l.csv", "\n".join(["text,hit", *labels])), "--json")
    assert [done.json["facts"][name] for name in ("labelled posts", "accuracy", "F1", "hits")] == [20, 1, 1, 3]


def test_search_results_are_corrected_by_the_census(sense, planted):
    done = sense(planted / "hits.csv", "--json")
    assert done.json["unit"] == "hits per million residents"
    assert column(done).sum(axis=1) @ states().people / 1e6 == pytest.approx(done.json["facts"]["hits"], rel=0.03)


@pytest.mark.parametrize(
    ("hits", "other", "per"),
    [
        (70, "{word}", "people"),
        (30, "Deer {word}", "people"),
        (30, "{word}", "post"),
        (30, "the {word} @deer", "post"),
        (5, "deer {word}", "post"),
    ],
)
def test_a_search_is_recognised_when_many_of_its_posts_are_no_hits(hits, other, per):
    texts = ["the dead deer" if n < hits else other.format(word="x" * (3 + n)) for n in range(100)]
    posts = [{"time": 1.7e9 + n, "text": t, "hit": n < hits, "profile_location": "NYC"} for n, t in enumerate(texts)]
    assert Survey().read(posts).bins.per == per


def test_a_separate_sample_gives_the_share(sense, planted):
    found = column(sense(planted / "hits.csv", "--population", planted / "posts.csv", "--json"))
    truth = np.loadtxt(planted / "truth.csv", delimiter=",", skiprows=1, usecols=2).reshape(48, 24)
    assert np.sum((found - truth) ** 2) / np.sum(truth**2) < 0.05


@pytest.mark.parametrize("names", [["=<b>$x$"], ["=<b>$x$", "south"]])
def test_own_regions_map_counts_and_their_names_stay_text(sense, write, squares, tmp_path, names):
    regions = squares({name: (-90, 43 - number) for number, name in enumerate(names)})
    posts = write(
        "posts.csv", "time,lat,lon\n" + "".join(f"{1_700_000_000 + 3600 * n},43.5,-89.5\n" for n in range(240))
    )
    done = sense(posts, "--regions", regions, "-o", "out")
    assert (done.status, done.out) == (0, "")
    first = next(csv.DictReader(io.StringIO((tmp_path / "out/intensity.csv").read_text())))
    assert (first["region"], first["unit"]) == ("'=<b>$x$", "hits, not corrected for population")
    assert float(first["low"]) < float(first["intensity"]) == pytest.approx(10, rel=0.05)
    page = (tmp_path / "out/intensity.html").read_text()
    assert (page.count("<img"), "<b>$" in page, "&lt;b&gt;$x$" in page) == (3, False, True)


def test_a_sensor_that_gives_no_map_is_named():

    class Broken(IntensitySensor):
        def estimate(self, bins):
            return Map(np.full((48, 24), np.nan))

    bins = Survey().read([{"time": 1.7e9, "profile_location": "NYC"}]).bins
    with pytest.raises(testbed.PluginError, match=r"Broken must give 48 × 24 finite"):
        Broken().apply(bins)


def scores(cli, root, *settings):
    sets = [part for setting in settings for part in ("--set", setting)]
    systems = cli("run", root / "experiments/intensity.toml", "--json", *sets).json["systems"]
    return {name: system["scores"] for name, system in systems.items()}


def test_the_experiment_on_raw_posts_with_a_truth(cli, root, planted, tmp_path):
    found = scores(cli, root, f"data.posts={planted / 'posts.csv'}", f"data.truth={planted / 'truth.csv'}")
    errors = {name: each["RelativeError"] for name, each in found.items()}
    assert errors["recommended"] < min(0.02, errors["scaled"] / 10, errors["counts"] / 10)
    assert cli("report", "intensity", "-o", "report.html").status == 0
    assert "Error against the number of events" in (tmp_path / "report.html").read_text()


def test_the_simulated_experiment(cli, root):
    found = scores(cli, root, "repeats=1", 'truths=["gradient"]', "simulation.events=500")
    assert found["socioscope"]["RelativeError"] < found["scaled"]["RelativeError"] / 10


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("AL,24,1", "line 2: the hour"), ("AL,0,1\nal,0,1", "line 3: al at hour 0 is given twice"), ("AL,0,1", "no row")],
)
def test_a_bad_truth(cli, root, write, rows, cause):
    posts, truth = write("posts.csv", POSTS), write("truth.csv", f"region,hour,intensity\n{rows}\n")
    done = cli(
        "run", root / "experiments/intensity.toml", "--set", f"data.posts={posts}", "--set", f"data.truth={truth}"
    )
    assert done.status == 2
    assert cause in done.err


def test_lost_luggage_is_predicted_better_than_by_scaled(cli, root, data):
    found = scores(cli, root, f"data.posts={data / 'airline/posts.csv'}", "hit=reason=Lost Luggage")
    assert list(found["scaled"]) == ["Deviance"]
    assert found["socioscope"]["Deviance"] < 0.8 * found["scaled"]["Deviance"]
