import json

import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.rows import EventRow
from nextclick.simulator.reading.json_records import JsonRecordReader, recognise_layout
from nextclick.simulator.reading.options import ReadOptions

NOON = 1_709_553_600_000
CLICK = {"session": "s", "item": "a", "time": NOON}


def encoded(records):
    return [record if isinstance(record, bytes) else json.dumps(record).encode() for record in records]


def reader_of(*records, **options):
    options = ReadOptions(**options)
    return JsonRecordReader(recognise_layout(encoded(records), options), options)


@pytest.mark.parametrize(
    "record",
    [
        {"SessionID": " s ", "sku": 7, "timestamp": "2024-03-04T13:00:00+01:00"},
        {"payload": {"session_id": "s", "product_id": 7.0, "ts": NOON / 1000}},
        json.dumps({"session": "s", "item": "7", "time": NOON}),
        {
            "event_name": "view_item",
            "event_timestamp": NOON * 1000,
            "event_params": [{"key": "ga_session_id", "value": {"int_value": None, "string_value": "s"}}],
            "items": [{"item_id": "7"}],
        },
    ],
    ids=["names", "envelope", "quoted", "GA4"],
)
def test_fields_and_times_are_recognised_as_in_files(record):
    assert reader_of(record).read(encoded([record])) == [[EventRow("s", "7", NOON)]]


def test_a_bad_record_spoils_no_other():
    changes = [{"item": {"id": 1}}, {"item": "null"}, {"session": True}, {"time": "soon"}, {"item": "x" * 5000}]
    bad = [b"", b"\xff", b"[1]", b'{"session":', b"[" * 100_000, {"type": "ping"}, *(CLICK | one for one in changes)]
    readings = reader_of(*bad, CLICK, CLICK).read(encoded([*bad, CLICK, CLICK | {"time": "2024-03-04 12:00:00"}]))
    assert readings == [None] * len(bad) + [[EventRow("s", "a", NOON)]] * 2


def test_kinds_and_visitors_are_noticed_though_the_first_records_have_none():
    later = [CLICK | {"kind": "cart", "visitor": "v"}, CLICK, CLICK | {"kind": "share"}]
    cart = EventRow("s", "a", NOON, "cart", "v")
    assert reader_of(CLICK).read(encoded(later)) == [[cart], [EventRow("s", "a", NOON)], []]


def test_the_views_stay_the_same_in_a_batch_that_has_none():
    reader = reader_of(CLICK | {"event": "product_viewed"}, CLICK | {"event": "click"})
    assert reader.read(encoded([CLICK | {"event": "click"}])) == [[]]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([b"1,2,3"], "JSON object"),
        ([{"who": 1, "what": 2, "when": NOON}], "--session-col"),
        ([CLICK | {"time": "soon"}], "--time-col"),
        ([CLICK | {"item": None}], "usable"),
        ([CLICK | {"event": "look"}] * 100, "--events"),
    ],
)
def test_records_that_fit_no_layout_are_refused(records, cause):
    with pytest.raises(InputError, match=cause):
        reader_of(*records)


def test_a_cart_and_each_product_of_an_order_have_their_price():
    def record(event, **properties):
        return {"anonymousId": "s", "timestamp": NOON, "event": event, "properties": properties}

    records = [
        record("Product Viewed", product_id="a", price=1),
        record("Product Added", product_id="a", price="2.5"),
        record("Order Completed", products=[{"product_id": "a", "price": 3}, {"product_id": "b", "price": "free"}]),
    ]
    rows = [row for rows in reader_of(*records).read(encoded(records)) for row in rows]
    assert [(row.item, row.price) for row in rows] == [("a", None), ("a", 2.5), ("a", 3), ("b", None)]
