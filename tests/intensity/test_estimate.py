"""`estimate`: authors, dates, known places and the page."""

import base64
import csv
import itertools
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed_sensing.intensity import authors, differences, estimate, labels
from testbed_sensing.intensity.bins import Placed, count
from testbed_sensing.intensity.regions import NOWHERE, states

MONDAY = 1_704_067_200  # 1 January 2024, in UTC


def post(time, place="NYC", **others):
    return {"time": time, "profile_location": place, **others}


def test_weights_by_hand():
    author = np.array([0, 0, 0, 0, 1, 1, 1, 2, -1, -1, -1])
    times = np.array([3000, 3500, 4000, 6000, 0, 86_400, 172_800, 0, 0, 0, 0])
    bins = np.array([0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0])
    assert authors.weights(author, times, bins, 2) == pytest.approx([1 / 2] * 4 + [2 / 3] * 3 + [1] * 4)
    assert authors.weights(author, times, bins, 0).tolist() == [1] * 11


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 20_000), st.integers(-2, 2)), min_size=1))
def test_no_author_passes_the_limit_in_a_bin_in_any_order(rows):
    author, times, bins = np.array(rows).T
    weights = authors.weights(author, times, bins, 2)
    assert all(0 < weights[(author == a) & (bins == b)].sum() <= 2 + 1e-9 for a, _, b in rows)
    assert authors.weights(author[::-1], times[::-1], bins[::-1], 2)[::-1] == pytest.approx(weights)


@pytest.mark.parametrize(("accounts", "per"), [(5, "post"), (1, "people")])
def test_accounts_that_flood_an_hour_give_the_map_of_two_posts_each(data, accounts, per):
    airline = pd.read_csv(data / "airline/posts.csv", dtype=str, keep_default_na=False)

    def means(each):
        times = pd.date_range("2015-02-20T18:30Z", periods=each, freq="87s")
        bots = [
            post(time.isoformat(), "Denver, CO", id=f"{n} {time}", author=f"bot{n}", reason="Lost Luggage")
            for n, time in itertools.product(range(accounts), times)
        ]
        found = estimate(pd.concat([airline, pd.DataFrame(bots)]), hit="reason=Lost Luggage", per=per)
        return found.map.intensity.mean(axis=1)

    assert means(40) == pytest.approx(means(2), rel=0.1)


def test_authors_are_counted_once_and_a_feed_in_full():
    posts = [post(MONDAY + n, author=name) for n, name in enumerate(["Ann", "ann", "@ANN", "Ann", "bob", ""])]
    found = estimate(posts, sensor="scaled", per="none")
    assert next(row for row in found.regions if row["hits"]) | {"mean": 0} == {
        "region": "NY",
        "mean": 0,
        "hits": 6,
        "authors": 2,
    }
    assert found.to_frame().query("hits > 0")[["region", "hour", "authors"]].to_numpy().tolist() == [["NY", 19, 2]]
    assert found.facts["weight of hits"] == 4
    assert estimate(posts, sensor="scaled", per_author=0).facts["weight of hits"] == 6
    assert estimate(posts[:4], sensor="scaled").facts["weight of hits"] == 4


def test_days_and_weeks_are_local():
    posts = [post(MONDAY + 3600, hit=1), post(MONDAY + 7200, hit=0), post(MONDAY + 9 * 3600, hit=1)]
    posts += [post(MONDAY + 8 * 86_400, hit=0)] * 3
    days = estimate(posts, by="day", per="post", sensor="scaled").to_frame().query("region == 'NY'")
    assert days["day"].tolist() == ["2023-12-31", *(f"2024-01-0{day}" for day in range(1, 9))]
    assert days["intensity"].iloc[[0, 1, -1]].tolist() == [0.5, 1, 0]
    weeks = estimate(posts, by="week", sensor="scaled").to_frame().query("region == 'NY'")
    assert dict(zip(weeks["week"], weeks["hits"], strict=True)) == {"2023-12-25": 1, "2024-01-01": 1, "2024-01-08": 0}


@pytest.mark.parametrize("sensor", ["socioscope", "laplacian", "counts"])
def test_bare_dates_need_no_zone_and_stay_as_written(sensor):
    posts = [post("2024-01-01", "LA"), post("2024-01-03"), post("2024-01-03", ""), post("")]
    found = estimate(posts, by="day", sensor=sensor).to_frame().query("hits > 0")
    assert found[["region", "day"]].to_numpy().tolist() == [["CA", "2024-01-01"], ["NY", "2024-01-03"]]
    assert estimate(posts, by="week", sensor=sensor).map.intensity.shape == (48, 1)


def test_a_part_of_a_week_is_scaled_to_a_whole_one():
    posts = [post(f"2024-01-{day:02}") for day in range(1, 10)]
    found = estimate(posts, by="week", per="none", sensor="scaled")
    first, second = found.map.intensity[states().names.index("NY")]
    assert (second, found.unit) == (pytest.approx(first), "hits a week, not corrected for population")


def test_a_day_of_news_stands_out(squares):
    random = np.random.default_rng(0)
    days = random.uniform(0, 40, 20_000)
    hit = random.random(len(days)) < np.where(days // 1 == 20, 0.4, 0.1)
    posts = pd.DataFrame(
        {"time": MONDAY + days * 86_400, "lat": 51.5, "lon": np.where(days * 1e3 % 1 < 0.5, -1.5, -0.5)}
    )
    found = estimate(posts.assign(hit=hit), by="day", regions=squares({"a": (-2, 51), "b": (-1, 51)})).map.intensity
    assert found[:, 20] == pytest.approx(0.4, abs=0.1)
    assert np.delete(found, 20, axis=1) == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "month"}, "hour, day or week"),
        ({"by": "day", "posts": [post(MONDAY), post(1e9)]}, "from 2001-09-08 to 2023-12-31.*stray dates"),
        ({"by": "day", "population": [post(1e9)]}, "sample has no post in the days"),
        ({"known_places": {"NYC": "Narnia"}}, "'Narnia' is no region"),
        ({"known_places": {"NYC": "TX", "nyc": "CA"}}, "two regions"),
        ({"per_author": -1}, "per_author"),
    ],
)
def test_mistakes(options, cause):
    with pytest.raises(testbed.Error, match=cause):
        estimate(**{"posts": [post(MONDAY)]} | options)


def test_places_are_written_edited_and_read_back(cli, write, tmp_path):
    profiles = ["NYC", "NYC", "nyc", "Hogwarts", "London, UK", "=home", ""]
    write("posts.csv", "time,profile_location\n" + "".join(f'{MONDAY + n},"{p}"\n' for n, p in enumerate(profiles)))
    sense = ["sense", "intensity", "posts.csv", "--sensor", "scaled", "--json"]
    plain = cli(*sense, "--places", "places.csv")
    written = (tmp_path / "places.csv").read_text()
    assert list(csv.reader(written.splitlines())) == [
        ["profile", "region", "posts"],
        ["NYC", "NY", "2"],
        ["nyc", "NY", "1"],
        ["Hogwarts", "", "1"],
        ["London, UK", "outside", "1"],
        ["'=home", "", "1"],
    ]
    assert cli(*sense, "--known-places", "places.csv").out == plain.out
    write("places.csv", written.replace("NYC,NY", "NYC,nj").replace("home,", "home,TX"))
    regions = cli(*sense, "--known-places", "places.csv").json["regions"]
    assert {row["region"]: row["hits"] for row in regions if row["hits"]} == {"NJ": 3, "TX": 1}
    assert "will not be overwritten" in cli(*sense, "--known-places", "places.csv", "--places", "places.csv").err
    assert "both name" in cli(*sense, "-o", "a.csv", "--places", "a.csv").err


def test_regions_seldom_differ_by_chance_though_authors_repeat_themselves():
    regions, random = states(), np.random.default_rng(0)

    def chance(rates):
        homes = random.choice(48, 1500, p=regions.people / regions.people.sum())
        author, size = np.repeat(np.arange(1500), 4), 6000
        hit = (random.random(1500) < rates[homes])[author]
        posts = Placed(np.full(size, 1.7e9), homes[author], np.full(size, NOWHERE), author % 10, author, np.ones(size))
        return differences.chance(count(regions, posts[hit], posts[~hit], "post"), posts[hit], posts[~hit])

    assert sum(chance(np.full(48, 0.1)) < 0.05 for _ in range(40)) <= 4
    assert chance(np.where(regions.plane[:, 0] > 0, 0.15, 0.05)) < 0.05


@pytest.mark.parametrize("by", ["hour", "day", "week"])
def test_the_page_has_every_name_in_full_and_says_that_regions_are_alike(squares, tmp_path, by):
    corners = {f"The autonomous prefecture number {n}": (n % 6, 45 + n // 6) for n in range(24)} | {"far": (40, 60)}
    spots = itertools.product(corners.values(), range(10))
    posts = [{"time": MONDAY + 100_000 * n, "lon": x + 0.5, "lat": y + 0.5} for (x, y), n in spots]
    estimate(posts, regions=squares(corners), by=by, sensor="scaled").save(tmp_path / "map.html")
    page = (tmp_path / "map.html").read_text()
    first = ElementTree.fromstring(base64.b64decode(re.findall(r"base64,([^\"]+)", page)[0]))
    texts = [text.text.lstrip("0123456789 ") for text in first.findall("{*}text")]
    assert set(corners) <= set(texts)
    assert "The regions do not differ" in page


def test_labels_are_clear_of_each_other_and_of_the_edge():
    shapes = np.array([shapely.box(x, y, x + 4, y + 4) for x in range(0, 40, 4) for y in range(0, 40, 4)])
    frame = shapely.box(0, 0, 400, 400)
    placed, legend = labels.arrange([f"region {n}" for n in range(100)], shapes, frame)
    assert (len(placed), len(legend)) == (100, 100)
    assert all(frame.contains(label.box) for label in placed)
    assert not any(a.box.intersects(b.box) for a, b in itertools.combinations(placed, 2))


def test_the_package_loads_no_library_until_it_is_used():
    program = "import sys, testbed_sensing.intensity; print({'numpy', 'shapely'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"
