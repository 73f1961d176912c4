import json

import numpy as np
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.batch import KINDS
from nextclick.simulator.reading.options import ReadOptions
from nextclick.simulator.reading.reader import read_log
from tests.simulator.reading.samples import NOON, OTTO, REES46, RETAILROCKET, items


def csv(*rows, header="session,item,event"):
    return f"{header},time\n" + "".join(f"{row},{NOON + second}\n" for second, row in enumerate(rows))


def json_lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def outcomes(log):
    return [(item, KINDS[kind]) for item, kind in log.outcomes.select("item", "kind").rows()]


GA4 = json_lines(
    *(
        {"user_pseudo_id": "u", "event_timestamp": NOON + second, "event_name": name, "items": listed}
        for second, (name, listed) in enumerate(
            [
                ("view_item", [{"item_id": "A", "price": 1}]),
                ("add_to_cart", [{"item_id": "X", "price": 2}]),
                ("remove_from_cart", [{"item_id": "X", "price": 2}]),
                ("purchase", [{"item_id": "Y", "price": 3.5}]),
            ]
        )
    )
)
SEGMENT = json_lines(
    *(
        {"anonymousId": "u", "timestamp": NOON + second, "event": name, "properties": properties}
        for second, (name, properties) in enumerate(
            [
                ("Product Viewed", {"product_id": "A", "price": 1}),
                ("Product Added", {"product_id": "X", "price": 2}),
                ("Order Completed", {"total": 9, "products": [{"product_id": "Y", "price": 3.5}]}),
            ]
        )
    )
)
SNOWPLOW = csv(
    "s,A,product_view", "s,X,add_to_cart", "s,Y,transaction", header="domain_sessionid,product_id,ecommerce_action_type"
)


@pytest.mark.parametrize(
    ("content", "prices"),
    [(OTTO, None), (RETAILROCKET, None), (SNOWPLOW, None), (REES46, [35.79] * 2), (GA4, [2, 3.5]), (SEGMENT, [2, 3.5])],
    ids=["OTTO", "RetailRocket", "Snowplow", "REES46", "GA4", "Segment"],
)
def test_carts_and_purchases_are_found_under_their_usual_names(read, content, prices):
    log = read(content)
    assert outcomes(log) == [("X", "cart"), ("Y", "purchase")]
    np.testing.assert_array_equal(log.outcomes["price"], prices or [np.nan] * 2)
    assert not {"X", "Y"} & set(log.item_ids)


def test_outcomes_change_no_click(read):
    rows = ["t,X,cart,1", "s,A,view,2", "s,A,buy,3", "t,B,view,4", ",B,cart,5", "t,,cart,6", "t,X,view,7"]
    lines = [f"{row[:-1]}139687200{row[-1]}\n" for row in rows]
    header = "session,item,event,time\n"
    log = read(header + "".join(lines))
    assert log.digest == read(header + "".join(line for line in lines if "view" in line)).digest
    assert outcomes(log) == [("X", "cart"), ("A", "purchase")]


def test_a_duplicate_outcome_counts_once(read):
    content = csv("s,A,view", "s,A,cart", "s,A,cart")
    assert len(read(content + content.splitlines(keepends=True)[-1]).outcomes) == 2


def test_a_type_that_is_chosen_as_a_click_is_no_outcome(read):
    log = read(REES46, events=("view", "cart"))
    assert (items(log), outcomes(log)) == (["A", "X", "B", "C"], [("Y", "purchase")])
    assert read(REES46, events=("all",)).outcomes is None


def test_an_option_replaces_the_usual_names_of_its_outcome(read):
    log = read(csv("s,A,view", "s,B,cart", "s,C,Korb", "s,D,order"), cart_events=("korb",))
    assert outcomes(log) == [("C", "cart"), ("D", "purchase")]
    assert (
        log.notes[0] == "Kept the 'view' events as clicks, with 1 'Korb', 1 'order' as outcomes, and left out 1 'cart'."
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"purchase_events": ("kauf",)}, "--purchase-events 'kauf' is not in 'event'"),
        ({"cart_events": ("view",)}, "is a click or a cart already"),
        ({"cart_events": ("cart",), "events": ("all",)}, "leaves no carts"),
        ({"by": ("device",)}, "--by 'device' is not one of its columns"),
    ],
)
def test_an_option_that_cannot_hold_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read(csv("s,A,view", "s,A,cart"), **options)


def test_an_outcome_follows_its_visitor_when_a_session_id_is_split(read):
    log = read(csv("s,A,view,ann", "s,A,view,bob", "s,A,cart,bob", header="session,item,event,visitor"))
    assert log.outcomes["session"].to_list() == ["bob/s"]


def test_each_click_keeps_its_visitor_through_sorting_and_dropping():
    clicks = {"session": [2, 1, 1, 3], "item": [5, 6, 6, 7], "time": [NOON + 9, NOON + 1, NOON + 1, NOON + 5]}
    numbered = read_log(pl.DataFrame(clicks | {"user_id": [20, 10, 10, None]}))
    assert numbered.details["visitor"].to_list() == [10, None, 20]
    named = read_log(pl.DataFrame(clicks | {"user_id": ["b", "a", "a", "NULL"]}))
    assert named.details["visitor"].to_list() == ["a", None, "b"]


def test_a_stray_list_of_prices_multiplies_no_click():
    events = pl.DataFrame({"session": "s", "item": "A", "event": "view", "time": NOON, "price": [[1, 2]]})
    assert len(read_log(events, gap=None)) == 1
    with pytest.raises(InputError, match="holds a list for each click"):
        read_log(events, ReadOptions(by=("price",)))
