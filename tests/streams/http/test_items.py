"""A server's item table, and a request's own `k` and `exclude`."""

import asyncio
import json
import time
from dataclasses import replace
from queue import SimpleQueue

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.times import HOUR
from nextclick.streams.http import item_file
from nextclick.streams.http.item_file import ItemFileWatcher
from nextclick.streams.http.messages import Click, Prefix
from tests.replays import served_ids, split_at
from tests.streams.http.serving import PATIENCE, in_batches, replayed_clicks, service_of, serving
from tests.streams.http.test_state import counters, crash, state_of
from tests.streams.support import saved_bundle
from tests.support import START

NOW = START + 100_000


@pytest.fixture(scope="module")
def popular(tmp_path_factory):
    """Lists a, b, c and d in that order, two at a time."""
    split = split_at(100, *(("old", item, second) for second, item in enumerate("aaaabbbccd")), k=2, frozen=True)
    return saved_bundle(tmp_path_factory.mktemp("bundles") / "pop", split, "pop")


def listed(answers):
    return ["".join(answer.items) for answer in answers]


def test_lists_under_a_changing_table_equal_a_replays(split, bundle):
    ids = split.log.item_ids
    rows = pl.concat(
        pl.DataFrame({"item": ids, "time": at, "available": pl.int_range(len(ids), eager=True) % 3 != turn})
        for turn, at in enumerate([split.cut, int(split.log.times[-split.size // 2])])
    )
    stocked = replace(split, log=replace(split.log, item_table=ItemTable.of(rows)))
    lists = in_batches(service_of(bundle, items=rows), replayed_clicks(split), 37)
    assert lists == served_ids(stocked, "stan") != served_ids(split, "stan")


def test_each_request_of_a_batch_has_its_own_length_and_exclusions(popular):
    service = service_of(popular)
    wishes = [{}, {"k": 1}, {"k": 3, "exclude": ["b", "unknown"]}, {"exclude": ["a", "b", "c"]}]
    expected = ["ab", "a", "acd", "d"]
    assert listed(service.click([Click(f"s{n}", "d", NOW, **its) for n, its in enumerate(wishes)], [0] * 4)) == expected
    for item in ("d", "never clicked"):
        assert listed(service.recommend([Prefix([item], **its) for its in wishes])) == expected


def test_a_list_is_graded_without_what_its_request_excluded(popular):
    service = service_of(popular)
    service.click([Click("s", "d", NOW, exclude=("a",)), Click("s", "b", NOW), Click("s", "c", NOW)], [0] * 3)
    (score,) = service.scoreboard.standings().scores.values()
    assert (score.predictions, score.sums["mrr"]) == (2, 1)


def test_held_and_repeated_clicks_obey_their_requests_and_the_latest_table(popular):
    service = service_of(popular, collapse_repeats=True)
    clicks = [Click("s", "d", NOW), Click("s", "d", NOW, k=3), Click("t", "d", NOW + 5 * HOUR, exclude=("a",))]
    assert listed(service.click(clicks, [0] * 3)) == ["ab", "abc", "bc"]
    service.replace_items(ItemTable.of(pl.DataFrame({"item": ["b"], "available": [False]})))
    assert listed(service.click([Click("s", "d", NOW)], [0])) == ["ac"]


@pytest.mark.parametrize("wish", [{"k": 0}, {"k": 501}, {"k": "5"}, {"exclude": "a"}, {"exclude": ["a"] * 1001}])
def test_a_wish_out_of_bounds_is_refused_by_name(server, wish):
    status, answer = server.post("/v1/click", session="s", item="a", **wish)
    assert status == 400
    assert f"$.{next(iter(wish))}" in answer["error"]


def test_on_the_wall_clock_a_row_holds_from_its_real_time_however_old_the_bundle_is(popular):
    now = round(time.time() * 1000)
    rows = pl.DataFrame({"item": ["a", "b"], "time": [now - 1000, now + HOUR], "available": False})
    assert listed(service_of(popular, clock="wall", items=rows).recommend([Prefix(["d"])])) == ["bc"]


def barring(*items):
    return ItemTable.of(pl.DataFrame({"item": items, "available": False}))


@pytest.mark.parametrize("clock", ["event", "wall"])
@pytest.mark.parametrize("stop", [crash, lambda state: state.__exit__(None)], ids=["crash", "stop"])
def test_a_restart_keeps_the_table_and_the_counters_of_each_earlier_one(popular, tmp_path, clock, stop):
    def visit(service, session):
        return listed(service.click([Click(session, item, NOW) for item in "dab"], [0] * 3))[0]

    since_just_now = ItemTable.of(
        barring("b").rows.with_columns(time=START if clock == "event" else (time.time() - 1) * 1000)
    )
    state = state_of(tmp_path, popular, clock, items=barring("a"))
    assert visit(state.service, "s") == "bc"
    state.service.replace_items(since_just_now)
    assert visit(state.service, "t") == "ac"
    state.service.replace_items(barring("a", "b"))
    before = counters(state.service)
    assert before[1].unavailable_targets == 2
    stop(state)

    for options, expected in [({}, "cd"), ({"items": barring("c")}, "ab"), ({"items": "none"}, "ab"), ({}, "ab")]:
        state = state_of(tmp_path, popular, clock, **options)
        scores, progress, *_ = counters(state.service)
        assert (scores, progress.unavailable_targets) == (before[0], 2)
        assert listed(state.service.recommend([Prefix(["d"])])) == [expected]
        stop(state)
    with state_of(tmp_path, popular, clock) as state:
        assert state.service.item_table is None
        state.tend()
        assert len(list(tmp_path.glob("items-*"))) == 1


def test_a_bad_file_stops_a_start_but_not_a_restart(popular, tmp_path):
    file = tmp_path / "items.csv"
    file.write_text("item,available\nx,no\n")
    with pytest.raises(InputError, match="names none of the log's items"):
        state_of(tmp_path / "state", popular, items=file)
    crash(state_of(tmp_path / "state", popular, items=barring("a")))
    with state_of(tmp_path / "state", popular, items=file) as state:
        assert listed(state.service.recommend([Prefix(["d"])])) == ["bc"]
        assert "names none of the log's items" in state.service.item_problem


def test_a_file_is_not_taken_while_it_is_being_written(popular, tmp_path):
    file = tmp_path / "items.csv"
    file.write_text("item,available\na,no\nb,no\n")
    watcher = ItemFileWatcher(file, print)
    service = service_of(popular, items=file)
    lists = []
    for text in ("item,available\nc,no\n", "item,available\nc,no\na,no\n", None):
        if text:
            file.write_text(text)
        asyncio.run(watcher.poll(service))
        lists += listed(service.recommend([Prefix(["d"])]))
    assert lists == ["cd", "cd", "bd"]


def test_a_running_server_takes_a_new_table_and_keeps_it_when_the_next_is_bad(popular, tmp_path, monkeypatch):
    monkeypatch.setattr(item_file, "POLL_SECONDS", 0.02)
    file = tmp_path / "items.csv"
    file.write_text("item,available\na,no\n")
    said = SimpleQueue()
    watcher = ItemFileWatcher(file, said.put)

    def replace_with(text):
        (tmp_path / "next.csv").write_text(text)
        (tmp_path / "next.csv").replace(file)
        return said.get(timeout=PATIENCE)

    def state():
        health = json.loads(server.request("GET", "/health")[1])
        items = "".join(server.post("/v1/recommend", items=["d"])[1]["items"])
        return items, health.get("item_table_error"), server.metrics()["nextclick_item_table_refused"]

    with serving(service_of(popular, items=file), watcher) as server:
        assert state() == ("bc", None, 0)
        assert replace_with("item,available\nb,no\n").startswith("Replaced the item table")
        assert state() == ("ac", None, 0)
        complaint = replace_with("item,available\nc,perhaps\n")
        items, error, refused = state()
        assert (items, refused) == ("ac", 1)
        assert "line 2, in 'available': 'perhaps'" in error
        assert error in complaint
        replace_with("item,available\nc,no\n")
        assert state() == ("ab", None, 0)
