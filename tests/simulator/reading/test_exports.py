"""What trackers and warehouses write: nested records, lists, and partitioned folders."""

import json

import pandas as pd
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import read_log, read_with_report
from tests.simulator.reading.samples import NOON, clicks, items, rows, rows_of

CLICKS = clicks()
EXPECTED = rows_of(CLICKS)
MOMENT = pl.from_epoch("time")


@pytest.fixture(params=["jsonl", "parquet"])
def saved(request, tmp_path):
    """Saves records in each format that can nest them."""

    def save(records):
        path = tmp_path / f"export.{request.param}"
        if request.param == "jsonl":
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        else:
            pl.DataFrame(records, infer_schema_length=None).write_parquet(path)
        return path

    return save


def ga4_event(visitor, ids, time, name="view_item"):
    return {
        "event_date": "20140407",
        "event_timestamp": time * 1_000_000,
        "event_name": name,
        "event_params": [{"key": "ga_session_id", "value": {"int_value": NOON}}, {"key": "page_title", "value": None}],
        "user_id": None,
        "user_pseudo_id": visitor,
        "device": {"category": "mobile"},
        "items": [{"item_id": id, "item_name": "Mug", "item_params": [{"key": "size"}]} for id in ids],
    }


GA4 = [ga4_event(session, [item], time) for session, item, time in CLICKS.rows()]


def test_ga4_is_read_with_no_option(saved):
    log, report = read_with_report(saved(GA4))
    assert (report.layout, rows(log), log.notes) == ("GA4", EXPECTED, ())


def test_ga4_may_begin_with_many_events_that_have_no_item(saved):
    log = read_log(saved([ga4_event("s", [], NOON, "page_view")] * 1001 + GA4))
    assert rows(log) == EXPECTED
    assert log.notes == ("Kept the 'view_item' events, and left out 1,001 'page_view'.",)


def test_ga4_views_without_consent_or_items_are_counted(saved):
    log = read_log(saved(GA4 + [ga4_event(None, ["A"], NOON)] * 200 + [ga4_event("s", [], NOON)] * 50))
    assert rows(log) == EXPECTED
    assert [note.partition(" (")[0] for note in log.notes] == [
        "Dropped 200 rows with no session",
        "Dropped 50 rows with no item",
    ]


def test_a_view_that_lists_several_items_gives_a_click_for_each_and_says_so(saved):
    log = read_log(saved([ga4_event("s", "ABA", NOON + 1), ga4_event("s", "WXYZ", NOON + 2, "add_to_cart")]))
    assert items(log) == ["A", "B", "A"]
    assert "views list up to 3 items each" in log.notes[1]


def test_a_nested_column_is_chosen_by_its_dotted_name(saved):
    assert set(items(read_log(saved(GA4), ReadOptions(item_col="items.item_name")))) == {"Mug"}
    with pytest.raises(InputError, match=r"but it has 'items\.item_id', 'items\.item_name'"):
        read_log(saved(GA4), ReadOptions(item_col="items"))


def test_each_key_in_a_list_of_parameters_is_a_column(saved):
    def page_view(visitor, page, time):
        parameters = [
            {"key": "ga_session_id", "value": {"int_value": 7}},
            {"key": "page_location", "value": {"string_value": page}},
        ]
        return ga4_event(visitor, [], time, "page_view") | {"event_params": parameters}

    options = ReadOptions(session_col="event_params.ga_session_id", item_col="event_params.page_location")
    log = read_log(saved([page_view(*click) for click in CLICKS.rows()]), options)
    assert rows(log) == [(f"{visitor}/7", page, time) for visitor, page, time in EXPECTED]


def test_one_file_of_a_ga4_export_may_have_no_item(saved, tmp_path):
    saved(GA4)
    (tmp_path / "early.jsonl").write_text(json.dumps(ga4_event("s", [], NOON, "page_view")))
    assert rows(read_log(tmp_path)) == EXPECTED


def test_fields_packed_into_a_text_column_are_named_as_the_cause(read):
    packed = CLICKS.select("session", "time", properties=pl.struct("item").struct.json_encode())
    with pytest.raises(InputError, match="inside 'properties', which holds JSON as text"):
        read(packed.write_csv())


def test_snowplows_flat_columns_are_read_with_no_option(read):
    frame = CLICKS.select(
        collector_tstamp=MOMENT + pl.duration(seconds=3),
        event=pl.lit("unstruct"),
        event_name=pl.lit("product_view"),
        user_id=pl.lit("NULL"),
        domain_userid=pl.lit("one browser"),
        domain_sessionid="session",
        product_id="item",
        derived_tstamp=MOMENT,
    )
    assert rows(read(frame.write_csv())) == EXPECTED
    assert rows(read(frame.drop("event", "event_name", "domain_userid").write_csv())) == EXPECTED


def test_snowplows_ecommerce_entities_are_read_with_no_option(saved):
    vendor = "com_snowplowanalytics_snowplow_ecommerce"
    records = [
        {
            "event": "unstruct",
            "event_name": "snowplow_ecommerce_action",
            "domain_sessionid": session,
            "derived_tstamp": time,
            f"unstruct_event_{vendor}_snowplow_ecommerce_action_1": {"type": action},
            f"contexts_{vendor}_product_1": [{"id": item, "price": 3.5}],
        }
        for session, item, time in CLICKS.rows()
        for action in ("product_view", "add_to_cart")
    ]
    assert rows(read_log(saved(records))) == EXPECTED


def test_segments_calls_are_read_with_no_option(saved):
    records = [
        {
            "type": "track",
            "event": event,
            "anonymousId": session,
            "userId": None,
            "properties": {"product_id": item, "sku": "other"},
            "timestamp": time,
            "receivedAt": time + 9,
        }
        for session, item, time in CLICKS.rows()
        for event in ("Product Viewed", "Product Added")
    ]
    assert rows(read_log(saved(records))) == EXPECTED


def test_segments_warehouse_table_is_read_with_no_option(read):
    frame = CLICKS.select(
        anonymous_id="session",
        user_id=None,
        event=pl.lit("product_viewed"),
        event_text=pl.lit("Product Viewed"),
        product_id="item",
        sku=pl.lit("other"),
        received_at=MOMENT + pl.duration(seconds=9),
        timestamp=MOMENT,
    )
    assert rows(read(frame.write_csv())) == EXPECTED


def test_a_row_for_each_session_is_expanded(saved):
    by_session = CLICKS.group_by("session", maintain_order=True)
    assert rows(read_log(saved(by_session.all().to_dicts()))) == EXPECTED
    assert rows(read_log(saved(by_session.agg(hits=pl.struct("item", "time")).to_dicts()))) == EXPECTED
    assert rows(read_log(pd.DataFrame(by_session.all().to_dicts()))) == EXPECTED


def test_lists_of_different_lengths_are_refused(saved):
    with pytest.raises(InputError, match="lists of items and times differ in length at row 1"):
        read_log(saved([{"session": 1, "item": ["A", "B"], "time": [NOON]}]))


def test_kafka_connects_strings_and_envelopes_are_read(read):
    assert rows(read("".join(json.dumps(json.dumps(click)) + "\n" for click in CLICKS.to_dicts()))) == EXPECTED
    wrapped = ({"schema": {"type": "struct"}, "payload": click} for click in CLICKS.to_dicts())
    assert rows(read("".join(json.dumps(record) + "\n" for record in wrapped))) == EXPECTED


@pytest.mark.parametrize(("column", "view", "other"), [("feedback_type", "read", "star"), ("what", "view", "cart")])
def test_an_event_column_is_known_by_its_name_or_by_its_values(read, column, view, other):
    views = CLICKS.with_columns(pl.lit(view).alias(column))
    frame = pl.concat([views, views.head(40).with_columns(pl.lit(other).alias(column), pl.col("time") + 1)])
    for log in (read(frame.write_csv()), read(frame.write_ndjson()), read_log(frame)):
        assert rows(log) == EXPECTED
        assert len(log.notes) == 1
        assert log.notes[0].startswith(f"Kept the '{view}' events")
        assert f"40 '{other}'" in log.notes[0]


@pytest.mark.parametrize("key", ["event_type", "kind"])
def test_a_folders_name_gives_the_event_type(tmp_path, key):
    carts = CLICKS.head(30).with_columns(pl.lit("add_to_cart").alias(key), pl.col("time") + 1)
    for part in (carts, CLICKS.with_columns(pl.lit("view").alias(key))):
        part.drop(key).write_parquet(tmp_path / f"{key}={part[key][0]}" / "part-0.snappy.parquet", mkdir=True)
    assert rows(read_log(tmp_path)) == rows(read_log(tmp_path / "*" / "*.parquet")) == EXPECTED


@pytest.mark.parametrize("folders", ["date=2014-04-0{}", "dt=2014040{}", "year=2014/month=4/day={}"])
def test_a_folders_name_gives_the_date(tmp_path, folders):
    for day in (7, 8):
        (folder := tmp_path / folders.format(day)).mkdir(parents=True)
        (folder / "part-0.csv").write_text("session,item,time\ns,A,12:00:01\n")
    assert read_log(tmp_path).times.tolist() == [(NOON + 1) * 1000, (NOON + 86_401) * 1000]


def test_parquet_files_may_be_named_for_their_compression(tmp_path):
    CLICKS[:60].write_parquet(tmp_path / "a.parquet.snappy")
    CLICKS[60:].write_parquet(tmp_path / "b.parquet.gzip")
    assert rows(read_log(tmp_path)) == EXPECTED


@pytest.mark.parametrize(
    ("mark", "kind"), [("_delta_log/0.json", "a Delta"), ("metadata/v1.metadata.json", "an Iceberg")]
)
@pytest.mark.parametrize("source", ["", "table", "table/data/*.parquet"])
def test_a_table_that_keeps_its_old_files_is_refused(tmp_path, mark, kind, source):
    for name in ("data/old.parquet", "data/new.parquet", mark):
        CLICKS.write_parquet(tmp_path / "table" / name, mkdir=True)
    with pytest.raises(InputError, match=f"table is {kind} table"):
        read_log(tmp_path / source)
