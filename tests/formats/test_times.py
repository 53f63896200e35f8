"""Times and durations."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pytest

from testbed import InputError
from testbed.formats import parse_duration, read_table
from testbed.formats.cells.times import column_times

MOMENT = dt.datetime(2015, 2, 24, 19, 35, tzinfo=dt.UTC).timestamp()
WITH_ZONE = [
    "2015-02-24T19:35:00Z",
    "2015-02-24t19:35:00.000z",
    "2015-02-24 11:35:00 -0800",
    "2015-02-25T01:05+05:30",
    "2015-02-24 19:35:00 UTC",
    "20150224T193500Z",
    "Tue Feb 24 19:35:00 +0000 2015",
    "Tue Feb 24 11:35:00 -0800 2015",
    "Tue Feb 24 14:35:00 EST 2015",
    "Tue, 24 Feb 2015 19:35:00 GMT",
    "Tue Feb 24 2015 20:35:00 GMT+0100 (Central European Time)",
    "1424806500",
    "1424806500000",
    1424806500,
    1424806500.0,
]
WITHOUT_ZONE = [
    "2015-02-24 19:35",
    "201502241935",
    20150224193500,
    "2015/2/24 19:35:00",
    "24/02/2015 19:35",
    "2/24/15 7:35 PM",
    "24.02.2015 19:35",
    "24-Feb-15 19:35",
    "February 24th, 2015 at 7:35 p.m.",
    dt.datetime(2015, 2, 24, 19, 35),
]


def parse_time(value, zone=None):
    """Read a value below one that is spelled out, which keeps the column from Arrow."""
    return read_table({"time": ["1 May 2000", value]}).times(timezone=zone)[1]


@pytest.mark.parametrize("value", WITH_ZONE + WITHOUT_ZONE, ids=str)
def test_spellings_alone_and_in_a_column(value):
    in_chicago = MOMENT + 6 * 3600 * (value in WITHOUT_ZONE)
    assert (parse_time(value), parse_time(value, "America/Chicago")) == (MOMENT, in_chicago)
    np.testing.assert_equal(column_times(pa.array([None, value])), [np.nan, MOMENT])
    np.testing.assert_equal(column_times(pa.array([value, None]), "America/Chicago"), [in_chicago, np.nan])


def test_spellings_may_be_mixed():
    assert set(read_table({"time": WITH_ZONE + WITHOUT_ZONE[:3]}).times().tolist()) == {MOMENT}


def test_summer_time():
    times = column_times(pa.array(["2015-03-29 01:59", "2015-03-29 03:00"]), "europe/amsterdam")
    assert times.tolist() == [parse_time("2015-03-29T00:59Z"), parse_time("2015-03-29T01:00Z")]


def test_one_certain_date_settles_the_column():
    assert column_times(pa.array(["01/02/2015", "24/02/2015"]))[0] == parse_time("2015-02-01")
    assert column_times(pa.array(["Sun 01/02/2015", "Tue 24/02/2015"]))[0] == parse_time("2015-02-01")
    assert column_times(pa.array(["01/02/2015", "02/24/2015"]))[0] == parse_time("2015-01-02")


def test_dates_as_numbers_and_beside_times_of_day():
    assert column_times(pa.array([20150224])).tolist() == [parse_time("2015-02-24")]
    assert column_times(pa.array([0, 5, 20150224])).tolist() == [0, 5, 20150224]  # a log that counts from its start
    assert read_table({"Date": ["24 Feb 2015"], "Time": ["19:35"]}).times().tolist() == [MOMENT]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2015", "01/02/2015"], "row 2: .*either number may be the month"),
        (["24/02/2015", "02/24/2015"], "row 2: .*not a time"),
        (["2015-02-24", "2015-02-30"], "row 2: .*not a time"),
        (["2015-02-24 25:00"], "not a time"),
        (["2015-02-24 10:00 IST"], "not a time"),
        (["yesterday"], "not a time"),
        ([42059.48], "count of days"),
        (["2015-02-24", "42059"], "row 2: .*count of days"),
        ([2015, 2016], "may be a year"),
        ([20150224, 20150231], "row 2: .*'20150231' is not a time"),
        ([1e30], "not a time"),
    ],
)
def test_doubtful_times_are_errors(cells, message):
    with pytest.raises(InputError, match=message):
        read_table({"time": cells}).times()


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../x", "+99", ""])
def test_unknown_zone(zone):
    with pytest.raises(InputError, match="unknown time zone"):
        column_times(pa.array(["2015-02-24"]), zone)


def test_durations():
    right = {"90s": 90, "15min": 900, "6H": 21600, "1h30m": 5400, "2 days": 172800, "0.5w": 302400, 60: 60}
    assert {text: parse_duration(text) for text in right} == right
    for wrong in ("", "0h", "-1h", "5ms", "1 month", "h", "1" * 60 + "!"):
        with pytest.raises(InputError, match="not a duration"):
            parse_duration(wrong)
