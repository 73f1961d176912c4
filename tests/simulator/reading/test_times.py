import json
import os
from datetime import UTC, date, datetime

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.times import format_time
from nextclick.simulator.reading.reader import read_log
from tests.simulator.reading.samples import HEADER, NOON, good_rows, items, with_times
from tests.support import nextclick


def instants(log):
    return [format_time(time) for time in log.times]


def test_clicks_a_second_apart_are_put_in_order(read):
    log = read(HEADER + "1,B,1396860670\n1,A,1396860669\n")
    assert items(log) == ["A", "B"]
    assert log.times.tolist() == [1396860669000, 1396860670000]


def test_tied_times_keep_input_order(read):
    assert items(read(HEADER + "".join(f"1,{item},{NOON}\n" for item in (9, 2, 5)))) == ["9", "2", "5"]


@pytest.mark.parametrize(
    "time",
    [
        "2014-04-07T10:51:09.277Z",
        "2014-04-07 12:51:09.277+02:00",
        "1396867869.277",
        "1396867869277",
        "1396867869277999",
        "1396867869277000000",
        "1396867869,277",
        "1.396867869277e9",
        " 1396867869277 ",
        "2014-04-07 10:51:09.277",
        "2014-04-07 10:51:09,277",
        "2014-04-07 10:51:09.277 Z",
        "20140407105109277",
        "2014-04-07 10:51:09.277654 UTC",
        "2014-04-07 05:51:09.2770-05",
        "2014-04-07 16:21:09.277 +0530",
        "2014/04/07 10:51:09.277",
        "7 April 2014 10:51:09.277",
        "Apr 7, 2014 10:51:09.277 AM",
    ],
)
def test_each_format_gives_the_same_instant(read, time):
    assert read(with_times(time)).times.tolist() == [1396867869277]


@pytest.mark.parametrize(
    "time", ["20140407225109", "20140407T225109Z", "Mon, 07 Apr 2014 22:51:09 GMT", "07/Apr/2014:23:51:09 +0100"]
)
def test_compact_and_web_server_formats_are_recognised(read, time):
    assert instants(read(with_times(time))) == ["2014-04-07T22:51:09Z"]


def test_the_machines_time_zone_changes_nothing(tmp_path):
    (tmp_path / "clicks.csv").write_text(with_times("2014-04-07 10:51:09.277"))
    result = nextclick("inspect", tmp_path / "clicks.csv", "--json", env=os.environ | {"TZ": "America/New_York"})
    assert json.loads(result.stdout)["start"] == "2014-04-07T10:51:09.277Z"


def test_every_millisecond_of_a_second_survives(read):
    log = read(with_times(*(f"4000000000.{ms:03}" for ms in range(1000))))
    assert log.times.tolist() == list(range(4_000_000_000_000, 4_000_000_001_000))


def test_fractions_and_offsets_may_vary_within_a_file(read):
    log = read(with_times("2014-04-07T10:00:00Z", "2014-04-07T12:00:01.5+02:00", "2014-04-07 10:00:02.250 UTC"))
    assert instants(log) == ["2014-04-07T10:00:00Z", "2014-04-07T10:00:01.500Z", "2014-04-07T10:00:02.250Z"]


def test_times_with_and_without_a_zone_do_not_mix(read):
    with pytest.raises(InputError, match=r"line 4.*'2014-04-07T10:00:02'"):
        read(with_times("2014-04-07T10:00:00+02:00", "2014-04-07T10:00:01+02:00", "2014-04-07T10:00:02"))


def test_an_ambiguous_date_asks_for_a_format(read):
    with pytest.raises(InputError, match="'03/04/2014' could have the day or the month first: pass --time-format"):
        read(with_times("03/04/2014", "03/04/2014"))
    assert instants(read(with_times("03/04/2014"), time_format="%m/%d/%Y")) == ["2014-03-04T00:00:00Z"]


@pytest.mark.parametrize(("telling", "first"), [("25/04/2014", "2014-04-03"), ("04/25/2014", "2014-03-04")])
def test_one_telling_date_anywhere_settles_the_order(read, telling, first):
    log = read(with_times(*["03/04/2014"] * 1234, telling, "03/04/2014"))
    assert (instants(log)[0], instants(log)[-1]) == (f"{first}T00:00:00Z", "2014-04-25T00:00:00Z")


def test_dates_without_a_time_of_day_are_pointed_out(read):
    assert "no time of day" in read(with_times("2014-04-07", "2014-04-08")).notes[0]
    assert read(with_times(*["2014-04-07 00:00"] * 200, "2014-04-07 00:01")).notes == ()


def test_a_twelve_hour_clock_is_read(read):
    assert instants(read(with_times("4/25/2014 1:05 PM"))) == ["2014-04-25T13:05:00Z"]


def test_a_python_pattern_is_understood(read):
    log = read(with_times("07|04|14 12:51:09.277000+0200"), time_format="%d|%m|%y %H:%M:%S.%f%z")
    assert log.times.tolist() == [1396867869277]


@pytest.mark.parametrize("clock", ["10:51:09", "105109"])
def test_date_and_time_may_be_two_columns(read, clock):
    assert instants(read(f"session,item,date,time\n1,A,2014-04-07,{clock}\n")) == ["2014-04-07T10:51:09Z"]


def test_times_counted_from_zero_need_a_unit(read):
    with pytest.raises(InputError, match="--time-format"):
        read(with_times(0, 60))
    assert read(with_times(0, 60), time_format="s").times.tolist() == [0, 60_000]


@pytest.mark.parametrize(
    ("time", "time_format", "cause"),
    [
        ("1.39687E+12", None, "a spreadsheet has rounded"),
        ("2014-04-07 10:51:09 EST", None, "export them in UTC or with offsets"),
        ("07/04/14 10:51", None, "not recognised"),
        ("2014-04-07 10:51:09 EST", "%Y-%m-%d %H:%M:%S %Z", "cannot apply zone names"),
        ("1396867869277", "s", "outside 1990-2099"),
        ("1396867869", "seconds", "not a time format"),
        ("2014-04-07", "%Q", "--time-format"),
        ("45355.5", None, "pass --time-format spreadsheet"),
        ("2404071051", None, "could be a date or seconds since 1970"),
        ("10:51:09", None, "they have no date"),
    ],
)
def test_times_that_would_be_misread_are_refused(read, time, time_format, cause):
    with pytest.raises(InputError, match=cause):
        read(with_times(time), time_format=time_format)


@pytest.mark.parametrize("time", ["0", "13968", "99999999999", "NaN", "inf", "soon"])
def test_an_absurd_time_is_dropped_and_counted(read, time):
    log = read(HEADER + good_rows(200) + f"s,i,{time}\n")
    assert len(log) == 200
    assert "first at line 202" in log.notes[0]


@pytest.mark.parametrize(
    "times",
    [
        pl.Series([datetime(2014, 4, 7)], dtype=pl.Datetime("ns")),
        pl.Series([datetime(2014, 4, 7, tzinfo=UTC)]).dt.convert_time_zone("Asia/Tokyo"),
        pl.Series([date(2014, 4, 7)]),
        pl.Series([20140407]),
        pl.Series([1396828800], dtype=pl.Int32),
        pl.Series([1396828800.0]),
    ],
)
def test_typed_time_columns_are_read(times):
    assert instants(read_log(pl.DataFrame({"session": [1], "item": [1], "time": times}))) == ["2014-04-07T00:00:00Z"]


def test_times_that_went_through_float32_are_refused():
    with pytest.raises(InputError, match="Float32"):
        read_log(pl.DataFrame({"session": [1], "item": [1], "time": pl.Series([1396860670.0], dtype=pl.Float32)}))


@pytest.mark.parametrize(
    ("time", "time_format"),
    [
        ("2014040722", None),
        ("201404072200", None),
        ("2014-04-07 22", None),
        ("14040722", "%y%m%d%H"),
        ("1404072200", "%y%m%d%H%M"),
    ],
)
def test_hours_are_read_as_written(read, time, time_format):
    assert instants(read(with_times(time), time_format=time_format)) == ["2014-04-07T22:00:00Z"]


def test_hours_stored_as_numbers_are_not_taken_for_seconds():
    log = read_log(pl.DataFrame({"session": 1, "item": [1, 2], "time": [2024030400, 2024031323]}))
    assert instants(log) == ["2024-03-04T00:00:00Z", "2024-03-13T23:00:00Z"]


def test_a_spreadsheets_day_numbers_are_read_on_request(read):
    log = read(with_times("45355.0009837963", "45355,5"), time_format="spreadsheet")
    assert instants(log) == ["2024-03-04T00:01:25Z", "2024-03-04T12:00:00Z"]


def with_offsets(times):
    """Three clicks in each session, whose offsets put them in the order Y, Z, X."""
    offsets = {"X": 900, "Y": 100, "Z": 500}
    lines = (f"{id},{item},{offset},{time}\n" for id, time in enumerate(times) for item, offset in offsets.items())
    return "sessionId,itemId,timeframe,Time\n" + "".join(lines)


@pytest.mark.parametrize("times", [[1709568000.0, 1709654400.0], [NOON + 7, NOON + 19]], ids=["dates", "starts"])
def test_offsets_order_the_clicks_of_a_session_that_has_one_time(read, times):
    log = read(with_offsets(times))
    assert items(log) == list("YZXYZX")
    assert log.times[1] - log.times[0] == 400


def test_offsets_are_not_added_to_times_that_hold_them_already(read):
    log = read(f"session,item,timeframe,time\n1,A,0,{NOON}\n1,B,5000,{NOON + 5}\n")
    assert log.times.tolist() == [NOON * 1000, NOON * 1000 + 5000]
