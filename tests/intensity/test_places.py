"""Regions, geocoding and local time."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from testbed import InputError
from testbed_sensing.intensity.bases import by_borders
from testbed_sensing.intensity.clocks import Clocks
from testbed_sensing.intensity.geocoder import Geocoder, by_coordinates
from testbed_sensing.intensity.periods import Periods
from testbed_sensing.intensity.regions import NOWHERE, OUTSIDE, read_regions, states


def named(regions, numbers):
    return [{NOWHERE: "nowhere", OUTSIDE: "outside"}.get(number) or regions.names[number] for number in numbers]


@pytest.fixture(scope="module")
def geocoder():
    return Geocoder(states())


def test_states_have_their_neighbours_and_census_population():
    regions = states()
    borders = {frozenset(regions.names[end] for end in pair) for pair in regions.neighbours}
    assert {"".join(pair - {"WI"}) for pair in borders if "WI" in pair} == {"IA", "IL", "MI", "MN"}
    assert {"AZ", "CO"} not in borders  # they meet in one point
    assert len(regions) == 48
    assert regions.people.sum() == 331_449_281 - 733_391 - 1_455_271 - 689_545  # less AK, HI and DC


PROFILES = {
    "WI": ["Madison, WI", "madison wi", "Tiny Village, Wisconsin", "Greater Milwaukee Area", "ÜT: 43.07,-89.4"],
    "NY": ["NYC", "New York, USA", "Brooklyn, N.Y.", "NYC / LA"],
    "CA": ["LA", "SF Bay Area", "Ontario, CA", "San José, CA 95112"],
    "TX": ["Paris, TX", "Ft. Worth"],
    "ME": ["Portland, Maine"],
    "OR": ["Portland"],
    "WY": ["Wyoming, USA"],
    "WV": ["West Virginia"],
    "NM": ["New Mexico"],
    "WA": ["Vancouver, WA", "Washington, USA"],
    "GA": ["Georgia, USA"],
    "MO": ["Belle MO", "Saint Louis", "Kansas City"],
    "outside": [
        "Paris",
        "London, UK",
        "Washington, D.C.",
        "Honolulu, HI",
        "Toronto, CA",
        "Tbilisi, Georgia",
        "Perth, WA",
        "Chennai, TN",
        "Belém, PA",
        "Kerala",
        "Salem, Kerala",
        "scarborough ontario canada",
        "Florida, Uruguay",
    ],
    "nowhere": [
        "West Coast",
        "Central",
        "",
        "Hogwarts",
        "0,0",
        "0.0, 0.0",
        "USA",
        "Earth",
        "FOLLOW ME",
        "in or out",
        "Springfield",
        "reading",
    ],
}


@pytest.mark.parametrize("region", PROFILES)
def test_profiles(geocoder, region):
    texts = PROFILES[region]
    assert dict(zip(texts, named(states(), geocoder(texts)), strict=True)) == dict.fromkeys(texts, region)


@pytest.mark.parametrize(
    ("file", "country", "others"),
    [
        ("canada", "Canada", {"Yukon": "Yukon Territory", "Ontario, CA": "Ontario", "Canada": "nowhere"}),
        ("india", "India", {"Orissa, India": "Odisha", "Chennai, TN": "Tamil Nadu", "Punjab, Pakistan": "outside"}),
        (
            "united-kingdom-regions",
            "United Kingdom",
            {
                "Wales, United Kingdom": "outside",
                "North West, South Africa": "outside",
                "North West England": "North West",
            },
        ),
    ],
)
def test_regions_with_their_country(data, file, country, others):
    regions = read_regions(data / f"regions/{file}.geojson.gz")
    right = {f"{name}, {country}": name for name in regions.names} | others
    assert dict(zip(right, named(regions, Geocoder(regions)(list(right))), strict=True)) == right


def test_a_division_is_known_by_any_of_its_names_on_a_map_that_has_none():
    boxes = {"1": (112, -36, 129, -13), "2": (143, -44, 149, -39.5), "3": (123, 24, 132, 27)}
    features = [{"id": name, "geometry": shapely.box(*box).__geo_interface__} for name, box in boxes.items()]
    regions = read_regions({"features": features})
    right = {"Western Australia": "1", "Tiny, WA": "1", "Seattle, WA": "outside", "Tasmania, Australia": "2"}
    right |= {"沖縄県": "3", "Okinawa, Japan": "3", "Queensland, Australia": "outside", "Australia": "nowhere"}
    assert dict(zip(right, named(regions, Geocoder(regions)(list(right))), strict=True)) == right


@pytest.mark.parametrize(
    "shape",
    [
        shapely.box(178, -18, 180, -16) | shapely.box(-180, -18, -179, -16),
        shapely.box(178, -18, 181, -16),
        shapely.box(-182, -18, -179, -16),
        shapely.Polygon([(178, -18), (-179, -18), (-179, -16), (178, -16)]),
        shapely.Polygon([(178, -18), (180, -18), (-180, -18), (-179, -18), (-179, -16), (178, -16)]),
    ],
)
def test_a_shape_across_the_antimeridian(write, shape):
    shapes = {"a": shape, "b": shapely.box(-179, -18, -178, -16), "c": shapely.box(179, -16, 180, -15)}
    shapes["d"] = shapely.box(-180, -16, -179.5, -15)
    features = [{"id": name, "geometry": each.__geo_interface__} for name, each in shapes.items()]
    regions = read_regions(write("fiji.geojson", json.dumps({"features": features})))
    found = regions.at(np.full(4, -17.0), np.array([179, -179.5, -178.5, 10]))
    assert named(regions, found) == ["a", "a", "b", "outside"]
    assert np.degrees(np.arctan2(regions.centres[0, 1], regions.centres[0, 0])) == pytest.approx(179.5)
    assert regions.neighbours.tolist() == [[0, 1], [0, 2], [0, 3], [2, 3]]
    assert regions.zones[0] == "Pacific/Fiji"


def test_a_shape_that_girds_the_globe_is_left_whole():
    pole = shapely.Polygon([(-180, -90), (180, -90), (180, -70), (60, -65), (-60, -65), (-180, -70)])
    for shape in (pole, shapely.box(-180, 0, 180, 10)):
        assert read_regions({"id": "a", "geometry": shape.__geo_interface__}).shapes[0].area == pytest.approx(
            shape.area
        )


@given(st.text() | st.lists(st.sampled_from(["NY", ",", "in", "USA", "york", "new", "/", "9.5", "-"])).map(" ".join))
def test_any_profile_gets_an_answer(geocoder, text):
    assert OUTSIDE <= geocoder([text])[0] < 48


def test_coordinates():
    places = {
        (43.07, -89.4): "WI",
        (25.8, -80.1): "FL",  # Miami Beach, rounded into the sea
        (38.9, -77.03): "outside",  # Washington, DC
        (32.5, -117.03): "outside",  # Tijuana
        (0, 0): "nowhere",
        (np.nan, -89.4): "nowhere",
    }
    assert named(states(), by_coordinates(states(), *np.array(list(places)).T)) == list(places.values())


def test_any_geojson(squares):
    regions = read_regions(squares({"a": (4, 52), "b": (5, 52), "c": (6, 53), "d": (13, 52)}))
    assert regions.neighbours.tolist() == [[0, 1]]
    assert (regions.zones[0], regions.zones[3]) == ("Europe/Amsterdam", "Europe/Berlin")
    texts = ["Amsterdam", "Utrecht, Netherlands", "Berlin", "Netherlands", "France"]
    assert named(regions, Geocoder(regions)(texts)) == ["a", "b", "d", "nowhere", "outside"]
    assert by_borders(regions).roughness[1] > 0.1  # the islands are joined


@pytest.mark.parametrize(
    ("corners", "properties", "cause"),
    [
        ({"a": (500_000, 4_000_000)}, {}, "not longitude and latitude"),
        ({"a": (4, 52)}, {"timezone": "Mars/Olympus"}, "no IANA name"),
        ({"a": (4, 52)}, {"population": "many"}, "not a number of people"),
        ({"a": (4, 52), "A": (5, 52)}, {}, "a name of its own"),
        ({}, {}, "at least one feature"),
    ],
)
def test_bad_geojson(squares, corners, properties, cause):
    with pytest.raises(InputError, match=f"regions.geojson.*{cause}"):
        read_regions(squares(corners, **properties))


def test_local_hours_agree_with_the_standard_library():
    zones = ["America/Chicago", "America/Phoenix", "Asia/Kolkata", "Australia/Lord_Howe"]
    random = np.random.default_rng(0)
    spring = datetime(2024, 3, 10, 8, tzinfo=ZoneInfo("UTC")).timestamp()
    times = np.concatenate([random.uniform(1.6e9, 1.7e9, 500), spring + np.arange(-50, 50) * 600.0])
    regions = random.integers(4, size=len(times))
    expected = [datetime.fromtimestamp(t, ZoneInfo(zones[r])).hour for t, r in zip(times, regions, strict=True)]
    assert Clocks(zones, times).local_hours(regions).tolist() == expected


def test_utc_hours_follow_daylight_saving():
    january, july = 1_705_000_000.0, 1_720_000_000.0
    links = Clocks(["America/Chicago", "America/Phoenix"], np.array([january, july, july, july])).to_utc(Periods())
    chicago, phoenix = np.stack([links.scatter(hour) for hour in np.eye(24)], axis=-1)
    assert (chicago[12, 18], chicago[12, 17], phoenix[12, 19]) == (0.25, 0.75, 1)
