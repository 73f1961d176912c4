import bz2
import gzip
import lzma

import pytest

from nextclick.errors import InputError
from tests.simulator.reading.samples import HEADER, NOON, good_rows, items

JSON_ROW = f'{{"session": 1, "item": "A", "time": {NOON}}}\n'


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (f"s,,{NOON}", "no item"),
        (f's,"",{NOON}', "no item"),
        (f" ,i,{NOON}", "no session"),
        ("s,i,", "a time that is missing"),
        ("Total", "a time that is missing"),
        (f"s,i,{NOON},shifted", "broken or cut-off fields"),
        (f's,"i"x,{NOON}', "broken or cut-off fields"),
    ],
)
def test_a_bad_row_is_dropped_and_counted_with_its_line(read, row, reason):
    log = read(f"{HEADER}{good_rows(100)}\n{row}\n{good_rows(100, first=100)}{row}\n{good_rows(1, first=200)}")
    (note,) = log.notes
    assert len(log) == 201
    assert note.startswith(f"Dropped 2 rows with {reason}")
    assert note.endswith("(first at line 103).")


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        (HEADER, f"s,i,{NOON}\n", "s,i"),
        (HEADER, f"s,i,{NOON}\n", "s,i,13968"),
        (HEADER, "s,i,2014-04-07T10:51:09\n", "s,i,2014-04-07T10:5"),
        (HEADER, f'"s","i","{NOON}"\n', '"s","i'),
        ("time,session,item,order\n", f"{NOON},s,12345,\n", f"{NOON},s,12"),
        ("\n", JSON_ROW, JSON_ROW[:-8]),
        ("\n", JSON_ROW, '{"session": 1, "page": {"item": 2}'),
    ],
)
def test_a_last_line_that_is_cut_off_is_dropped(read, header, row, end):
    log = read(header + "".join(row.replace("s,", f"s{n},") for n in range(100)) + end)
    assert len(log) == 100
    assert "Dropped 1 row" in log.notes[0]
    assert "line 102" in log.notes[0]


def test_more_than_one_percent_of_bad_rows_is_refused(read):
    assert len(read(HEADER + good_rows(99) + "s,i,\n")) == 99
    with pytest.raises(InputError, match=r"clicks.csv: 1 of 99 rows are unusable.*a time.* \(first at line 100\)"):
        read(HEADER + good_rows(98) + "s,i,\n")


@pytest.mark.parametrize("rows_between", [0, 1, 20_000])
def test_stray_quotes_in_an_unused_column_lose_no_row(read, rows_between):
    titles = ['27" screen', *["lamp"] * rows_between, '27" screen', "x"]
    log = read(
        "session,item,time,title\n" + "".join(good_rows(1, f",{title}", row) for row, title in enumerate(titles))
    )
    assert (len(log), log.notes) == (rows_between + 3, ())


def test_rows_swallowed_by_an_open_quote_are_counted(read):
    with pytest.raises(InputError, match=r"51 of 151 rows.*first at line 102"):
        read(HEADER + good_rows(100) + f's,"i,{NOON}\n' + good_rows(50))


def test_an_open_quote_in_an_unused_column_swallows_no_row_unseen(read):
    sound, open_quote = f"s,lamp,i,{NOON}\n", f's,"lamp,i,{NOON}\n'
    log = read("session,query,item,time\n" + sound * 700 + open_quote + sound * 5 + open_quote + sound)
    assert (len(log), log.notes[0]) == (701, "Dropped 7 rows with broken or cut-off fields (first at line 702).")


def test_rows_may_leave_out_their_empty_last_fields(read):
    assert len(read("session,item,time,order\n" + good_rows(3))) == 3


def test_quoted_fields_may_hold_separators_and_line_ends(read):
    assert items(read(f'title,session,item,time\n"a,\nb",s,"x,""y""",{NOON}\n')) == ['x,"y"']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no rows"),
        (HEADER, "has no rows"),
        ((HEADER + good_rows(3)).encode("utf-16"), "UTF-16 or UTF-32 text: save it as UTF-8"),
        ((HEADER + good_rows(3)).encode("utf-16-be"), "UTF-16 or UTF-32 text: save it as UTF-8"),
        (f"1::195::4::{NOON}\n1::65::4::{NOON}\n", "separated by '::'"),
        ((HEADER + good_rows(3)).replace(",", " "), "separated by ' '"),
        (b"\1\0\0\2", "neither UTF-8 text nor Parquet"),
        ("\n" * 1000 + HEADER + good_rows(3), "first 1,000 lines are blank"),
        (b"PK\x03\x04\x14\x00\x00\x00", "zip archive or an Excel workbook: unzip it"),
        (bz2.compress((HEADER + good_rows(900)).encode()), "bzip2: unpack it"),
        (lzma.compress((HEADER + good_rows(900)).encode()), "xz: unpack it"),
        (b"PAR1 but no more", "cannot be read"),
        (gzip.compress((HEADER + good_rows(900)).encode())[:-20], "cannot be read"),
        ('[\n  {\n    "session": 1\n  }\n]\n', "not JSON Lines"),
        (f"[{JSON_ROW.strip()}]", "not JSON Lines"),
        ("," * 20_000 + HEADER, "limit is 10,000"),
    ],
    ids=range(16),
)
def test_a_file_that_is_no_log_is_refused_in_one_line(read, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert "clicks.csv: " in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("content", [HEADER + good_rows(3), JSON_ROW], ids=["CSV", "JSON Lines"])
def test_a_small_gzip_of_endless_blank_lines_is_refused(read, content):
    with pytest.raises(InputError, match=r"unpacks to over 1,0\d\d,\d+ lines, the limit"):
        read(gzip.compress(content.encode() + b"\n" * 2**22))
