import gzip
import os

import pandas as pd
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import read_log
from tests.simulator.reading.samples import HEADER, NOON, good_rows, items, rows

PLAIN = HEADER + good_rows(8)
WRITERS = {
    "csv": lambda frame, path: frame.write_csv(path),
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "csv.gz": lambda frame, path: frame.write_csv(path, compression="gzip"),
    "csv.zst": lambda frame, path: frame.write_csv(path, compression="zstd"),
    "jsonl": lambda frame, path: frame.write_ndjson(path),
    "jsonl.gz": lambda frame, path: frame.write_ndjson(path, compression="gzip"),
    "jsonl.zst": lambda frame, path: frame.write_ndjson(path, compression="zstd"),
    "parquet": lambda frame, path: frame.write_parquet(path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_log(shop, tmp_path, suffix):
    path = tmp_path / f"clicks [1].{suffix}"
    WRITERS[suffix](shop.to_frame(), path)
    assert read_log(path).digest == shop.digest


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.strip(),
        "\ufeff" + PLAIN,
        "\n" + PLAIN + "  \n,,\n\n",
        "Clicks, April\nExported,2014-05-01,by the shop\n\n" + PLAIN,
        "sep=;\n" + PLAIN.replace(",", ";"),
    ],
    ids=range(11),
)
def test_the_ways_that_spreadsheets_save_change_nothing(read, content):
    log = read(content)
    assert (log.digest, log.notes) == (read(PLAIN).digest, ())


def test_json_values_keep_their_text_and_may_be_nested(read):
    ids = ['"007"', "7", "9200000033418653"]
    content = "".join(f'{{"user": {{"id": 1}}, "page": {{"sku": {id}, "tags": [1]}}, "ts": {NOON}}}\n' for id in ids)
    assert items(read(content, item_col="page.sku")) == ["007", "7", "9200000033418653"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_columns_may_have_the_names_of_the_readers_own(shop, tmp_path, suffix):
    WRITERS[suffix](shop.to_frame().rename({"session": "broken", "item": "place"}), tmp_path / "clicks")
    assert read_log(tmp_path, ReadOptions(session_col="broken", item_col="place")).digest == shop.digest


def test_a_folder_of_hourly_files_is_one_log(tmp_path):
    (tmp_path / "hour_9.csv").write_text(f"{HEADER}1,A,{NOON}\n")
    (tmp_path / "hour_10.csv").write_text(HEADER)
    (tmp_path / "hour_11.csv").write_text("")
    (tmp_path / "hour_12.csv.gz").write_bytes(gzip.compress(f"time,item,session\n{NOON},B,1\n".encode()))
    (tmp_path / "_SUCCESS").write_text("done")
    (tmp_path / "chart.png").write_text("not a log")
    log = read_log(tmp_path)
    assert rows(log) == [("1", "A", NOON * 1000), ("1", "B", NOON * 1000)]
    assert log.notes == ("Skipped 1 other file: 'chart.png'.",)
    assert items(read_log(tmp_path / "hour_1*")) == ["B"]


def test_a_bad_row_in_a_folder_is_located_in_its_file(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + good_rows(200))
    (tmp_path / "b.csv").write_text(f"{HEADER}1,,{NOON}\n")
    assert f"line 2 of {tmp_path / 'b.csv'}" in read_log(tmp_path).notes[0]


def test_files_of_different_logs_are_not_mixed(tmp_path):
    (tmp_path / "a.csv").write_text(PLAIN)
    (tmp_path / "b.csv").write_text(PLAIN.replace("session", "user"))
    with pytest.raises(InputError, match="have different columns"):
        read_log(tmp_path)


@pytest.mark.parametrize(("name", "cause"), [("no.csv", "no such file"), ("*.csv", "no such file"), ("", "holds no")])
def test_a_path_without_a_log_is_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        read_log(tmp_path / name)


def test_a_pipe_is_read(read):
    source, sink = os.pipe()
    with os.fdopen(source), os.fdopen(sink, "w") as writer:
        writer.write(PLAIN)
        writer.close()
        assert read_log(f"/dev/fd/{source}").digest == read(PLAIN).digest


def test_a_log_is_returned_as_it_is(shop):
    assert read_log(shop) is shop


def test_polars_frames_are_read(shop):
    assert read_log(shop.to_frame()).digest == shop.digest
    assert read_log(shop.to_frame().lazy().cast({"session": pl.Categorical, "item": pl.Int64})).digest == shop.digest


@pytest.mark.parametrize("dtype", ["object", "string", "category", "Int64", "int32", "float64", "Float64"])
def test_pandas_ids_of_any_type_are_read(dtype):
    ids = pd.Series([7, 8] * 100 + [9 if dtype == "int32" else None], dtype="Int64").astype(dtype)
    times = pd.Timestamp("2014-04-07T14:00", tz="Europe/Berlin")
    log = read_log(pd.DataFrame({"session": "s", "item": ids, "time": times, "unused": object()}).set_index("time"))
    assert rows(log)[:2] == [("s", "7", NOON * 1000), ("s", "8", NOON * 1000)]
    assert len(log) == (201 if dtype == "int32" else 200)


@pytest.mark.parametrize(
    ("item", "cause"), [(9200000033418653.0, "too large to be exact"), ("[1, 2]", "lists written as text")]
)
def test_ids_that_a_frame_cannot_hold_are_refused(item, cause):
    with pytest.raises(InputError, match=cause):
        read_log(pl.DataFrame({"session": [1], "item": [item], "time": [NOON]}))


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="not list"):
        read_log([1, 2])
