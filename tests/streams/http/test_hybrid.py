"""The hybrid reads more than the session: a server must tell it the same of visitors and categories as a replay."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.streams.http.messages import Prefix
from tests.replays import served_ids
from tests.streams.http.serving import in_batches, replayed_clicks, service_of, serving
from tests.streams.http.test_state import crash, state_of
from tests.streams.support import saved_bundle

MODEL = "hybrid:gru=none,epochs=1"


def table_of(log, n_categories):
    return ItemTable.of(pl.DataFrame({"item": log.item_ids, "category": np.arange(len(log.item_ids)) % n_categories}))


@pytest.fixture(scope="module")
def split(shop):
    log = shop.head(2000)
    details = pl.DataFrame({"visitor": log.sessions % 40}).cast(pl.String)
    log = replace(log, details=details, item_table=table_of(log, 7))
    return split_log(log, Rules(), Period(cut=int(log.times[1900])))


@pytest.fixture(scope="module")
def bundle(split, tmp_path_factory):
    return saved_bundle(tmp_path_factory.mktemp("bundles") / "hybrid", split, MODEL)


def test_a_visitors_lists_are_the_same_embedded_and_over_http(split, bundle):
    def over_http(visitors):
        with serving(service_of(bundle, items=split.log.item_table)) as client:
            return [
                client.post("/v1/click", session=session, item=item, time=time, visitor=visitor)[1]["items"]
                for (session, item, time), visitor in zip(replayed_clicks(split), visitors, strict=True)
            ]

    visitors = split.log.visitors.tail(split.size)
    assert served_ids(split, bundle) == over_http(visitors) != over_http("new " + visitors)


def test_a_restart_changes_no_list_after_the_categories_are_replaced(split, bundle, tmp_path):
    def lists(service):
        return [answer.items for answer in service.recommend([Prefix([item]) for item in split.log.item_ids])]

    state = state_of(tmp_path, bundle, items=split.log.item_table)
    in_batches(state.service, replayed_clicks(split), 20)
    before = lists(state.service)
    state.service.replace_items(table_of(split.log, 3))
    after = lists(state.service)
    crash(state)
    with state_of(tmp_path, bundle) as state:
        assert lists(state.service) == after != before
