"""Ids that are missing, shared by many, or damaged by the tool that wrote them."""

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import read_log
from tests.simulator.reading.samples import HEADER, NOON, clicks, items, rows, rows_of

ROW = pl.int_range(pl.len())
CLICKS = clicks(480).with_columns(item="p" + (ROW % 180).cast(pl.String))


def replaced(column, value, where):
    return CLICKS.with_columns(pl.when(where).then(pl.lit(value)).otherwise(column).alias(column))


@pytest.mark.parametrize("marker", ["\\N", "NULL", "(not set)", "undefined", "(Not Set)", "None", "NA", "-1", "0"])
def test_a_marker_for_no_item_is_not_the_top_item(read, marker):
    log = read(replaced("item", marker, ROW % 4 == 0).write_csv(separator="\t"))
    assert rows(log) == rows_of(CLICKS.filter(ROW % 4 != 0))
    assert log.notes == (f"Dropped 120 rows with no item, written as '{marker}' (first at line 2).",)


def test_an_item_0_that_is_merely_the_most_popular_stays():
    assert len(read_log(CLICKS.with_columns(item=(ROW % 25 - 1).clip(0)))) == 480


@pytest.mark.parametrize("role", ["item", "session"])
def test_rows_with_no_item_or_no_visitor_are_counted_and_are_no_damage(read, role):
    log = read(replaced(role, None, ROW % 2 == 0).write_csv())
    assert len(log) == 240
    assert log.notes == (f"Dropped 240 rows with no {role} (first at line 2).",)


def test_a_column_with_no_id_at_all_is_refused(read):
    with pytest.raises(InputError, match=r"'user_id' has no session for any click.*--session-col"):
        read(f"user_id,item,time\nNULL,A,{NOON}\n")


def test_a_visitor_column_stands_in_for_an_empty_session_column():
    log = read_log(CLICKS.with_columns(session=pl.lit("NULL"), client_id="session"))
    assert rows(log) == rows_of(CLICKS)


@pytest.mark.parametrize("visitor", ["user_id", "user_pseudo_id"])
def test_visitors_who_share_a_session_id_are_told_apart(visitor):
    log = read_log(CLICKS.with_columns(pl.col("session").alias(visitor), session=ROW // 8))
    assert len(log.session_ids) == 120
    assert log.session_ids[:3].to_list() == ["s0/0", "s1/0", "s2/1"]
    assert log.notes[0].startswith("Split 60 session ids that several visitors share")


def test_a_placeholder_session_is_split_by_visitor():
    log = read_log(replaced("session", "-1", ROW // 4 % 2 == 1).with_columns(user_id=CLICKS["session"]))
    assert len(log.session_ids) == 120
    assert log.session_ids[:2].to_list() == ["s0", "s1/-1"]


@pytest.mark.parametrize("nobody", [None, "NULL", "guest", "0"])
def test_logging_in_does_not_split_a_session(nobody):
    user = pl.when(ROW % 4 < 2).then(pl.lit(nobody)).otherwise("u" + pl.col("session"))
    log = read_log(CLICKS.with_columns(user_id=user))
    assert (rows(log), log.notes) == (rows_of(CLICKS), ())


def test_a_users_devices_do_not_split_the_user():
    frame = CLICKS.rename({"session": "user_id"}).with_columns(client_id=ROW)
    assert rows(read_log(frame, ReadOptions(session_col="user_id"))) == rows_of(CLICKS)


@pytest.mark.parametrize(("value", "every"), [("-1", 2), ("0", 10), ("d41d8cd98f00b204", 2)])
def test_an_id_that_stands_for_many_visitors_is_refused_by_name(value, every):
    with pytest.raises(InputError, match=f"'{value}' in 'session' has {100 // every}% of all clicks"):
        read_log(replaced("session", value, ROW // 4 % every == 0))


def test_a_placeholder_in_every_row_is_refused():
    with pytest.raises(InputError, match="'NA' in 'session' has 100% of all clicks"):
        read_log(CLICKS.with_columns(session=pl.lit("NA")))


def test_a_long_first_session_may_be_called_0():
    assert len(read_log(replaced("session", "0", ROW < 60))) == 480


@pytest.mark.parametrize("visitor", [pl.concat_list(ROW, ROW), ROW // 4 * 1e17], ids=["lists", "rounded"])
def test_a_useless_visitor_column_does_no_harm(visitor):
    assert rows(read_log(CLICKS.with_columns(user_id=visitor))) == rows_of(CLICKS)


def test_item_ids_cut_to_fifteen_digits_are_refused():
    with pytest.raises(InputError, match="all end in 0, so a spreadsheet"):
        read_log(CLICKS.with_columns(item=9_200_000_033_418_000 + ROW // 10 * 10))


def test_naming_the_column_confirms_that_a_busy_id_is_one_visitor():
    log = read_log(replaced("session", "kiosk", ROW // 4 % 2 == 0), ReadOptions(session_col="session"))
    assert len(log) == 480
    assert "'kiosk' in 'session' has 50% of all clicks" in log.notes[0]


def test_a_crawlers_burst_is_read_and_pointed_out():
    log = read_log(replaced("session", "crawler", ROW.is_between(100, 339)))
    assert len(log) == 480
    assert "'crawler' in 'session' has 50% of all clicks" in log.notes[0]


def test_sessions_that_fall_into_single_clicks_name_the_gap_that_keeps_them():
    daily = CLICKS.with_columns(time=pl.col("time") + ROW % 4 * 86_400)
    assert "longer than --gap (1h). If the times are right, --gap 2d keeps" in read_log(daily).notes[0]
    assert read_log(daily, gap=2 * DAY).notes == ()


def test_an_id_for_each_row_is_no_session():
    assert "check --session-col" in read_log(CLICKS.with_columns(session=ROW)).notes[0]


@pytest.mark.parametrize("rounded", ["4.00638E+12", "4,00638E+12", "4E+12", "9.200000033418653e+15"])
@pytest.mark.parametrize("role", ["item", "session"])
def test_ids_that_a_spreadsheet_has_rounded_are_refused(role, rounded):
    with pytest.raises(InputError, match=f"a spreadsheet has rounded {role} ids such as"):
        read_log(replaced(role, rounded, ROW == 7))


def test_whole_numbers_are_the_same_ids_with_or_without_a_decimal_point(tmp_path):
    numbered = CLICKS.with_columns(item=ROW % 180)
    numbered[:320].write_csv(tmp_path / "a.csv")
    numbered[320:].cast({"item": pl.Float64}).write_csv(tmp_path / "b.csv")
    assert rows(read_log(tmp_path)) == rows_of(numbered)


@pytest.mark.parametrize("ids", [["1.0", "1.1", "1"], ["007", "7", "7.0"]])
def test_a_decimal_point_stays_among_ids_that_are_not_all_whole_numbers(read, ids):
    assert items(read(HEADER + "".join(f"s,{id},{NOON}\n" for id in ids))) == ids


def test_text_that_parquet_holds_as_bytes_comes_back_as_text(tmp_path):
    CLICKS.cast(pl.String).cast(pl.Binary).write_parquet(tmp_path / "clicks.parquet")
    assert rows(read_log(tmp_path)) == rows_of(CLICKS)


def test_ids_that_are_bytes_come_back_as_hex():
    assert items(read_log(pl.DataFrame({"session": [1], "item": [b"\xff\x01"], "time": [NOON]}))) == ["ff01"]
