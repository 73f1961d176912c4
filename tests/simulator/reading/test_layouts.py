import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY, HOUR, parse_time
from nextclick.simulator.protocol.sessions import session_numbers
from nextclick.simulator.reading.reader import read_log, read_with_report
from tests.simulator.reading.samples import DIGINETICA, NOON, OTTO, REES46, RETAILROCKET, items, rows

MAY_9 = parse_time("2016-05-09")


def test_rsc15_is_read_without_a_header(read):
    log = read("1,2014-04-07T10:51:09.277Z,214500001,0\n1,2014-04-07T10:54:09.868Z,214500002,S\n", "clicks.dat")
    assert rows(log) == [("1", "214500001", 1396867869277), ("1", "214500002", 1396868049868)]


def test_recbole_is_read_as_distributed(read):
    log = read(f"user_id:token\titem_id:token\trating:float\ttimestamp:float\nu\ti\t1\t{NOON}.0\n", "shop.inter")
    assert rows(log) == [("u", "i", NOON * 1000)]


@pytest.mark.parametrize(
    ("content", "outcomes"),
    [
        (RETAILROCKET, "1 'addtocart', 1 'transaction'"),
        (REES46, "1 'cart', 1 'purchase'"),
        (OTTO, "1 'carts', 1 'orders'"),
    ],
    ids=["RetailRocket", "REES46", "OTTO"],
)
def test_only_views_are_kept_and_the_gap_cuts_sessions(read, content, outcomes):
    log = read(content)
    assert items(log) == ["A", "B", "C"]
    assert session_numbers(log, HOUR).tolist() == [0, 0, 1]
    assert len(log.notes) == 1
    assert log.notes[0].endswith(f"with {outcomes} as outcomes.")


def test_events_can_be_chosen(read):
    assert items(read(RETAILROCKET, events=("AddToCart", "transaction"))) == ["X", "Y"]
    assert items(read(RETAILROCKET, events=("all",))) == ["A", "X", "Y", "B", "C"]
    assert items(read(RETAILROCKET.replace("view", "\N{FULLWIDTH LATIN CAPITAL LETTER V}iew", 1))) == ["A", "B", "C"]


def test_a_misspelt_event_is_refused(read):
    with pytest.raises(InputError, match=r"--events 'cart' is not in 'event', which has 'view', 'addtocart'"):
        read(RETAILROCKET, events=("view", "cart"))


def test_events_with_no_known_view_ask_for_a_choice(read):
    with pytest.raises(InputError, match="choose among 'look' with --events"):
        read(f"session,item,time,kind\n1,A,{NOON},look\n", event_col="kind")


def test_other_events_need_no_item(read):
    assert items(read(f"session,item,time,event\n1,,{NOON},search\n1,A,{NOON},view_item\n")) == ["A"]


def test_diginetica_is_ordered_by_offset_and_says_that_times_are_spread(read):
    log = read(DIGINETICA + "1;NA;X;900;2016-05-09\n1;NA;Y;100;2016-05-09\n1;NA;Z;500;2016-05-09\n")
    assert items(log) == ["Y", "Z", "X"]
    assert np.diff(log.times).tolist() == [400, 400]
    assert "no time of day" in log.notes[0]


def test_diginetica_sessions_fill_their_day_and_never_leave_it(read):
    starts = read(DIGINETICA + "".join(f"{id};NA;A;0;2016-05-09\n" for id in range(2400))).times
    assert np.bincount((starts - MAY_9) // HOUR, minlength=24).min() > 60
    long = read(DIGINETICA + "".join(f"{id};NA;A;{id * HOUR};2016-05-09\n" for id in range(30))).times
    assert np.all(long // DAY == MAY_9 // DAY)


def test_a_diginetica_sessions_start_depends_on_its_id_alone(read):
    alone = rows(read(DIGINETICA + "7;NA;A;0;2016-05-09\n"))
    assert alone[0] in rows(read(DIGINETICA + "6;NA;B;0;2016-05-09\n7;NA;A;0;2016-05-09\n"))


@pytest.mark.parametrize(
    ("path", "layout", "clicks"),
    [
        ("formats/diginetica.csv", "Diginetica", 1999),
        ("formats/rees46.csv", "REES46", 1485),
        ("formats/ga4-export.parquet", "GA4", 18_107),
        ("formats/otto.jsonl", "OTTO", 800),
        ("formats/globo-hourly", "Globo", 144),
        ("rsc15-sample/train.tsv.gz", None, 70_277),
    ],
)
def test_public_files_are_read_as_distributed(shared_data, path, layout, clicks):
    log, report = read_with_report(shared_data / path)
    assert (report.layout, len(log)) == (layout, clicks)
    dropped = sum(dropped.rows for dropped in report.damaged + report.incomplete) + report.duplicates
    assert report.rows == clicks + sum(report.other_events.values()) + dropped


def test_the_cut_off_end_of_a_real_file_is_reported(shared_data):
    assert "cut-off fields (first at line 1501)" in read_log(shared_data / "formats/rees46.csv").notes[0]
