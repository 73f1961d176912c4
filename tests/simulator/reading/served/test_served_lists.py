import csv
import gzip
import json

import numpy as np
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.served.reader import ListFile, read_served_lists
from tests.support import START, log_of

AWKWARD = ["Tee, Men's", "Mug | Red", "Pen"]
PLAIN = ["p1", "p2", "p3"]
NUMBERS = [11, 12, 13]


def read(path, ids=PLAIN, options=None, **settings):
    log = log_of(*((f"s{n}", item, n) for n, item in enumerate(ids)))
    served = read_served_lists(ListFile(str(path), **settings), log, options or ReadOptions())
    return served.table.select("session", "time", "items").rows()


def lists_of(ids):
    return [("s0", START, ids[::-1]), ("s1", START + 5, []), ("s0", START + 9, [ids[0], type(ids[0])(99)])]


def expected(ids):
    return [(session, time, list(map(str, items))) for session, time, items in lists_of(ids)]


def write_csv(path, rows, header=("session_id", "timestamp", "items")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def as_postgres(items):
    return "{" + ",".join(f'"{item}"' if " " in item else item for item in items) + "}"


@pytest.mark.parametrize(
    ("ids", "as_text"),
    [
        (AWKWARD, json.dumps),
        (AWKWARD, str),
        (AWKWARD, lambda items: str(np.array(items))),
        (AWKWARD, as_postgres),
        (AWKWARD, ";".join),
        (PLAIN, "|".join),
        (PLAIN, ", ".join),
        (PLAIN, " ".join),
        (PLAIN, lambda items: f"[{', '.join(items)}]"),
        (NUMBERS, str),
        (NUMBERS, lambda items: str(np.array(items))),
        (NUMBERS, lambda items: ",".join(map(str, items))),
        (NUMBERS, lambda items: str(list(map(float, items)))),
    ],
)
def test_a_list_in_one_cell_is_split_as_the_logs_ids_show(tmp_path, ids, as_text):
    path = write_csv(
        tmp_path / "served.csv", [(session, time, as_text(items)) for session, time, items in lists_of(ids)]
    )
    assert read(path, ids) == expected(ids)


@pytest.mark.parametrize("ids", [AWKWARD, NUMBERS])
@pytest.mark.parametrize("as_objects", [False, True])
def test_typed_lists_are_read_from_json_lines_and_parquet(tmp_path, ids, as_objects):
    records = [
        {"session": session, "item": ids[0], "served_at": time}
        | {"recommendations": [{"id": item, "score": 1} for item in items] if as_objects else items}
        for session, time, items in lists_of(ids)
    ]
    pl.DataFrame(records).write_parquet(tmp_path / "served.parquet")
    assert read(tmp_path / "served.parquet", ids) == expected(ids)
    assert read(write_json_lines(tmp_path / "served.jsonl", records), ids) == expected(ids)


def test_a_row_per_item_is_ordered_by_its_rank_and_repeated_rows_count_once(tmp_path):
    rows = [("s0", START, 10, "p1"), ("s1", START, 1, "p1"), ("s0", START, 9, "p2"), ("s0", START, 1, "p3")]
    path = write_csv(tmp_path / "served.csv", rows * 2, ("session", "time", "position", "product_id"))
    assert read(path) == [("s0", START, ["p3", "p2", "p1"]), ("s1", START, ["p1"])]


def test_a_folder_of_compressed_parts_is_read_in_order_of_time(tmp_path):
    for number, (session, time, items) in enumerate(reversed(lists_of(PLAIN))):
        line = json.dumps({"session": session, "time": time, "items": items})
        (tmp_path / f"part-{number}.jsonl.gz").write_bytes(gzip.compress(line.encode()))
    assert read(tmp_path) == expected(PLAIN)


def test_the_session_column_is_the_one_that_has_the_logs_ids(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("x", "s1", START, "p1|p2")], ("session_id", "user_id", "time", "items"))
    assert read(path) == [("s1", START, ["p1", "p2"])]


def test_a_session_id_that_visitors_share_is_told_apart_as_in_the_log(tmp_path):
    rows = [("7", "ann", START, "p1"), ("7", "bob", START, "p2")]
    path = write_csv(tmp_path / "a.csv", rows, ("session_id", "visitor_id", "time", "items"))
    served = read_served_lists(ListFile(str(path)), log_of(("ann/7", "p1", 0), ("bob/7", "p2", 0)), ReadOptions())
    assert served.table.select("session", "items").rows() == [("ann/7", ["p1"]), ("bob/7", ["p2"])]


def test_columns_and_times_are_named_by_settings_or_as_in_the_log(tmp_path):
    path = write_csv(tmp_path / "a.csv", [("s1", "02/01/1990 00:00", "p1|p2")], ("wer", "wann", "was"))
    lists = [("s1", 631_238_400_000, ["p1", "p2"])]
    assert read(path, session="wer", time="wann", items="was", time_format="%d/%m/%Y %H:%M") == lists
    options = ReadOptions(session_col="wer", time_col="wann", time_format="%d/%m/%Y %H:%M")
    assert read(path, options=options, items="was") == lists


def test_a_cut_off_last_line_is_dropped_and_counted(tmp_path):
    path = write_json_lines(tmp_path / "a.jsonl", [{"session": "s0", "time": START, "items": PLAIN}] * 200)
    path.write_bytes(path.read_bytes()[:-9])
    served = read_served_lists(ListFile(str(path)), log_of(("s0", "p1", 0)), ReadOptions())
    assert len(served.table) == 199
    assert "Dropped 1 row" in served.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it has no rows"),
        ("session,time,items\n", "it has no rows"),
        (f"session,time,items\nx9,{START},p1\n", "matches no session of the log: it has ids such as 'x9'"),
        (f"session,time,what\ns0,{START},p1\n", "no items column .*,items=NAME"),
        ("session,time,items\ns0,02/01/2020 10:00,p1\n", "day or the month first: pass time_format="),
        (f"session,time,items\ns0,{START},p1\ns0,{START},p1,p2,p3\n", "1 of 2 rows .* line 3"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it_and_the_cause(tmp_path, text, cause):
    (tmp_path / "served.csv").write_text(text)
    with pytest.raises(InputError, match=f"^the list file .*served.csv: .*{cause}.*$"):
        read(tmp_path / "served.csv")
