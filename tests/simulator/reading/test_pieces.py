"""A log is read the same however it falls into pieces."""

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading import rows
from nextclick.simulator.reading.reader import read_log, read_with_report
from nextclick.simulator.reading.tables import table

START = 1_700_000_000_000


@pytest.fixture
def small_pieces(monkeypatch):
    def use(size=50):
        monkeypatch.setattr(table, "PIECE_ROWS", size)
        monkeypatch.setattr(rows, "PIECE_ROWS", size)

    return use


def csv_lines():
    lines = [f"{row % 37},{row % 11 + 1},{START + row * 7 % 300 * 1001},a" for row in range(600)]
    lines[70] = ""
    lines[120] = f" 5 ,NULL,{START},a"
    lines[260] = "5,6,soon,a"
    lines[410] = f'5,6,{START + 5},"27" screen"'
    lines[411] = lines[3]
    return ["session,item,time,title", *lines, f"5,6,{START + 9}"]


def json_lines():
    event = '{{"aid": {}, "ts": {}, "type": "{}"}}'
    events = [event.format(row % 11 + 1, START + row * 1001, "clicks" if row % 5 else "carts") for row in range(900)]
    lines = [f'{{"session": {row}, "events": [{", ".join(events[row::300])}]}}' for row in range(300)]
    lines[130] = '{"session": 130, "events": [{"aid}'
    lines[200] = ""
    return lines


@pytest.mark.parametrize("lines", [csv_lines(), json_lines()], ids=["csv", "json"])
def test_clicks_and_report_do_not_depend_on_the_size_of_a_piece(tmp_path, small_pieces, lines):
    path = tmp_path / "clicks.txt"
    path.write_text("\n".join(lines))
    whole, whole_report = read_with_report(path)
    small_pieces()
    log, report = read_with_report(path)
    assert report.damaged
    assert (log.digest, report) == (whole.digest, whole_report)


def test_a_stray_quote_far_down_a_file_loses_and_repeats_no_row(tmp_path, small_pieces):
    count = 300_000
    rows = pl.select(
        session=pl.int_range(count) // 4, item=pl.int_range(count) % 97 + 1, time=pl.int_range(count) + START
    )
    path = tmp_path / "clicks.csv"
    path.write_text(rows.write_csv() + f'7,"27" screen",{START}\n7,8,{START - 1}\n')
    small_pieces(10_000)
    log, report = read_with_report(path)
    assert (len(log), report.duplicates, report.damaged[0].first) == (count + 1, 0, f"line {count + 2}")


def test_an_id_is_one_id_in_files_that_store_it_in_different_types(tmp_path, small_pieces):
    for part, dtype in enumerate([pl.Int32, pl.Int64, pl.Float64, pl.String]):
        ids = (pl.int_range(40) % 4 + 1).cast(dtype)
        pl.select(session=ids, item=ids, time=pl.int_range(40) + START + 40 * part).write_parquet(
            tmp_path / f"{part}.parquet"
        )
    small_pieces()
    log = read_log(tmp_path)
    assert log.session_ids.to_list() == log.item_ids.to_list() == ["1", "2", "3", "4"]


def test_a_later_piece_settles_whether_the_day_or_the_month_comes_first(small_pieces):
    def clicks(days):
        times = [f"03/{day:02}/2024 10:{minute:02}:30" for day in days for minute in range(60)]
        return pl.DataFrame({"time": times}).with_columns(session=pl.int_range(pl.len()) // 3, item=1)

    small_pieces()
    assert read_log(clicks([3, 4, 13])).times[60] == 1_709_546_430_000  # 4 March
    with pytest.raises(InputError, match="'03/04/2024 10:00:30' could have the day or the month first"):
        read_log(clicks([3, 4, 5]))
