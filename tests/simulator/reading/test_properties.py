import csv
import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from nextclick.errors import InputError
from nextclick.simulator.events import numbering
from tests.simulator.reading.samples import DIGINETICA, HEADER, NOON, OTTO, REES46, good_rows, rows, with_times

ids = st.text('07aé,;\t"\\ \n{', min_size=1, max_size=4).filter(lambda id: id == id.strip())
clicks = st.lists(st.tuples(ids, ids, st.integers(NOON * 1000, NOON * 1000 + 3)), min_size=1, max_size=12, unique=True)
spellings = st.sampled_from(
    [
        str,
        lambda ms: f"{ms // 1000}.{ms % 1000:03}",
        lambda ms: (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)).isoformat(),
    ]
)
SOUND_FILES = [HEADER + good_rows(5), REES46, OTTO, DIGINETICA + "1;NA;X;900;2016-05-09\n"]
junk = st.binary(max_size=4) | st.sampled_from([b'"', b",", b"\n", b"\r", b"{", b"[", b"}", b"-", b"9" * 30, b"null"])


def survives(read, content, **options):
    try:
        log = read(content, **options)
    except InputError as error:
        return "\n" not in str(error)
    return len(log) and np.all(np.diff(log.times) >= 0) and "" not in [*log.item_ids, *log.session_ids]


@given(clicks, spellings, st.sampled_from([",", "\t", ";", "json"]))
def test_what_is_written_is_read_back_in_time_order(read, clicks, spell, separator):
    records = [{"session": session, "item": item, "time": spell(time)} for session, item, time in clicks]
    text = io.StringIO()
    if separator == "json":
        text.writelines(json.dumps(record) + "\n" for record in records)
    else:
        csv.writer(text, delimiter=separator).writerows([records[0], *(record.values() for record in records)])
    assert rows(read(text.getvalue())) == sorted(clicks, key=lambda click: click[2])


@settings(max_examples=100)
@given(st.sampled_from(SOUND_FILES), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), junk), max_size=3))
def test_a_damaged_file_is_read_or_refused_in_one_line(read, sound, edits):
    content = bytearray(sound.encode())
    for where, length, replacement in edits:
        start = int(where * len(content))
        content[start : start + length] = replacement
    assert survives(read, bytes(content))


@given(st.binary(max_size=60))
def test_any_bytes_are_read_or_refused_in_one_line(read, content):
    assert survives(read, content)


@given(st.text("0129-/:. TZ+é", max_size=26), st.none() | st.text("%YmdHMSfzsb.-: é", max_size=8))
def test_any_time_and_format_are_read_or_refused_in_one_line(read, time, time_format):
    assert survives(read, with_times(time, "2014-04-07"), time_format=time_format)


@given(st.lists(st.none() | st.text("ab", max_size=14)))
def test_ids_are_numbered_by_first_appearance(values):
    numbers, distinct = numbering.number_ids(pl.Series(values, dtype=pl.String))
    assert distinct.to_list() == list(dict.fromkeys(values))
    assert distinct.gather(numbers).to_list() == values


def test_numbering_holds_across_blocks():
    values = pl.Series(np.random.default_rng(0).integers(0, 200_000, 3 * numbering.BLOCK) << 40)
    numbers, distinct = numbering.number_ids(values)
    assert distinct.equals(values.unique(maintain_order=True).cast(pl.String))
    assert distinct.gather(numbers).equals(values.cast(pl.String))


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**62), 2**62)))
def test_stable_order_is_a_stable_argsort(keys):
    keys = np.array(keys, np.int64)
    assert numbering.stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
