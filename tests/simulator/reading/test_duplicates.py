import polars as pl
import pytest

from nextclick.simulator.events.numbering import BLOCK
from nextclick.simulator.reading.reader import read_log
from nextclick.simulator.replaying.options import load_split
from tests.simulator.reading.samples import HEADER, NOON, clicks, items, rows, rows_of

CLICKS = clicks(480)
OVERLAPPING = pl.concat([CLICKS[:320], CLICKS[160:], CLICKS[320:]])


def test_overlapping_exports_give_each_click_once(tmp_path):
    for first in (0, 160, 320):
        CLICKS.slice(first, 320).write_csv(tmp_path / f"from-{first}.csv")
    log = read_log(tmp_path)
    assert log.digest == read_log(CLICKS).digest
    assert log.notes == ("Dropped 320 duplicate rows with the session, item and time of another.",)


def test_the_published_protocol_only_counts_duplicates():
    log = read_log(OVERLAPPING, gap=None)
    assert len(log) == 800
    assert log.notes[0].startswith("Kept 320 duplicate rows")


def test_the_count_reaches_the_log_that_a_replay_runs_on(shop):
    split = load_split(pl.concat([shop.to_frame(), shop.to_frame().head(25)]), {})
    assert "Dropped 25 duplicate rows with the session, item and time of another." in split.log.notes


def test_a_duplicate_need_not_follow_its_original(read):
    log = read(HEADER + "".join(f"{row},{NOON + 1}\n" for row in ("1,A", "1,B", "2,A", "1,A", "1,B")))
    assert [row[:2] for row in rows(log)] == [("1", "A"), ("1", "B"), ("2", "A")]


@pytest.mark.parametrize("events", [("all",), ("view", "cart")])
def test_another_kind_of_event_is_no_duplicate(read, events):
    content = "session,item,time,event\n" + "".join(f"1,A,{NOON + 1},{kind}\n" for kind in ("view", "cart", "cart"))
    assert len(read(content, events=events)) == 2


@pytest.mark.parametrize("time", ["2014-04-07", "2014040710", "2014-04-07 10:51"])
def test_coarse_times_cannot_tell_a_duplicate_from_a_return(read, time):
    log = read(HEADER + "".join(f"1,{item},{time}\n" for item in "ABA"))
    assert items(log) == ["A", "B", "A"]
    assert log.notes[-1].startswith("Kept 1 click with the session, item and time of another")


@pytest.mark.parametrize("unit", [60, 86_400], ids=["minutes", "dates"])
def test_a_period_that_was_exported_twice_is_found_under_coarse_times(unit):
    row = pl.int_range(pl.len())
    returning = CLICKS.with_columns(item=row % 3, time=(NOON // unit + row // 40) * unit)
    log = read_log(pl.concat([returning[:320], returning[160:]]))
    assert rows(log) == rows_of(returning)
    assert log.notes[0].startswith("Dropped 160 duplicate rows")


def test_duplicates_are_found_all_through_a_large_log():
    row = pl.int_range(3 * BLOCK, eager=True)
    large = pl.DataFrame({"session": row // 4, "item": row % 997, "time": NOON + row // 1000})
    assert read_log(pl.concat([large, large])).digest == read_log(large).digest
    assert len(read_log(large)) == len(large)
