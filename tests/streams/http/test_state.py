import errno
import json
import os
import time

import numpy as np
import polars as pl
import pytest

import nextclick
from nextclick.errors import InputError
from nextclick.jobs.report import report_runs
from nextclick.simulator.events.batch import CART, PURCHASE
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import DAY, HOUR, MINUTE, SECOND
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.simulator.reading.reader import read_log
from nextclick.simulator.reading.state_folder import read_lists
from nextclick.simulator.stored import WriteError
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.loading import ServerSetup
from nextclick.streams.http.state import ServerState
from tests.streams.http.serving import answers_to, in_batches, replayed_clicks, service_of
from tests.streams.support import ONE_THREAD, saved_bundle


def state_of(folder, bundle, clock="event", **options):
    return ServerState(ServerSetup.of([bundle], options, clock, Limits()), ONE_THREAD, folder)


def crash(state):
    """Leaves the folder with no last snapshot, as kill -9 does."""
    state.__exit__(RuntimeError)


def counters(service):
    standings = service.scoreboard.standings()
    scores = [score._replace(seconds=0) for score in standings.scores.values()]
    return scores, standings.progress, standings.latency_counts.sum(), service.totals.figures().sessions


def troublesome_traffic(split):
    """With carts, reloads, late clicks, a pause and a wrong date."""
    random = np.random.default_rng(0)
    events = []
    for at, (session, item, when) in enumerate(replayed_clicks(split)[:400]):
        when += 3 * HOUR * (at >= 200)
        events.append((session, item, when))
        extras = [
            (session, item, when, "cart"),
            (session, item, when, "purchase", None, 9.5),
            (session, item, when + 1),
            ("late", item, when - 5 * MINUTE),
            ("wrong date", f"new {at}", when + 3 * DAY),
            (session, item, when, "view", "visitor", None, None, 30, ("1", "2")),
        ]
        events += [extra for extra in extras if random.random() < 0.1]
    return events


@pytest.mark.parametrize("options", [{}, {"collapse_repeats": True, "keep": "2h"}, {"frozen": True}])
def test_restarts_change_no_list_and_no_counter(split, bundle, tmp_path, options):
    events = troublesome_traffic(split)
    steady = service_of(bundle, **options)
    # Some stops come right after a click that is held.
    held = [at + 1 for at, event in enumerate(events) if event[0] == "wrong date"]
    stops = sorted({*held[:3], *range(100, len(events), 100), len(events)})
    for turn, (start, end) in enumerate(zip([0, *stops], stops, strict=False)):
        state = state_of(tmp_path, bundle, **options)
        assert in_batches(state.service, events[start:end], 7) == in_batches(steady, events[start:end], 7)
        assert counters(state.service) == counters(steady)
        crash(state) if turn % 3 else state.__exit__(None)
    assert steady.scoreboard.standings().scores[str(bundle)].outcomes["revenue"].predictions > 0


def test_a_state_folder_is_a_log_a_file_of_lists_and_a_run_to_report(split, bundle, tmp_path):
    clicks = replayed_clicks(split)
    with state_of(tmp_path / "state", bundle) as state:
        lists = in_batches(state.service, clicks, 50)
        assert read_log(tmp_path / "state", gap=None).to_frame().rows() == clicks
    assert read_lists(tmp_path / "state")["items"].to_list() == lists
    models = {"stan": "stan", "served": f"logged:file={tmp_path / 'state'}"}
    replayed = nextclick.replay(split.history.log.to_frame(), models, test=tmp_path / "state").summary.models
    assert replayed["served"].hr == pytest.approx(replayed["stan"].hr, abs=0.005)
    (comparison,) = report_runs([tmp_path / "state"], {}).figures.comparisons
    assert comparison.models[str(bundle)].hr == state.service.scoreboard.standings().scores[str(bundle)].mean("hr")


def test_clicks_of_one_millisecond_are_graded_on_their_own_served_lists(split, bundle, tmp_path):
    items = split.log.item_ids.head(5)
    clicks = [("s", item, split.cut + at) for item, at in zip(items, [1, 2, 2, 2, 3], strict=True)]
    with state_of(tmp_path / "state", bundle) as state:
        lists = answers_to(state.service, *clicks)

    def graded_lists(test_clicks):
        test = pl.DataFrame(test_clicks, ["session", "item", "time"], orient="row")
        result = nextclick.replay(split.history.log.to_frame(), f"logged:file={tmp_path / 'state'}", test=test)
        return result.predictions["items"].to_list()

    assert graded_lists(clicks) == lists[:4]
    assert graded_lists(clicks[:2] + clicks[3:]) == [lists[0], lists[3]]  # it cannot tell whose list is whose


def test_the_log_of_a_state_folder_has_its_visitors_carts_and_purchases(split, bundle, tmp_path):
    events = [("s", "1", "view", "ann"), ("s", "1", "cart", "ann"), ("s", "1", "purchase", "ann", 9.5), ("t", "2")]
    with state_of(tmp_path, bundle) as state:
        answers_to(state.service, *((*event[:2], split.cut + at, *event[2:]) for at, event in enumerate(events)))
    log = read_log(tmp_path)
    assert (log.item_ids.to_list(), log.details["visitor"].to_list()) == (["1", "2"], ["ann", None])
    assert log.outcomes.select("kind", pl.col("price").fill_nan(None)).rows() == [(CART, None), (PURCHASE, 9.5)]


def test_a_newer_bundle_takes_over_the_clicks_after_its_cut(split, bundle, tmp_path):
    clicks = replayed_clicks(split)
    later = split_log(split.log, split.rules, Period(cut=clicks[200][2]))
    newer = saved_bundle(tmp_path / "newer", later, "sr")
    n_known = later.first_seq - split.first_seq
    with state_of(tmp_path / "state", bundle) as state:
        in_batches(state.service, clicks[:400], 20)
    steady = service_of(newer)
    in_batches(steady, clicks[n_known:400], 20)
    for start, taken_over in ((400, 400 - n_known), (500, 0)):
        state = state_of(tmp_path / "state", newer)
        some = clicks[start : start + 100]
        assert (state.taken_over, in_batches(state.service, some, 20)) == (taken_over, in_batches(steady, some, 20))
        crash(state)
    assert read_log(tmp_path / "state", gap=None).to_frame().rows() == clicks[:600]


def test_under_the_wall_clock_the_log_has_real_times_and_a_bundle_of_it_takes_over(bundle, tmp_path):
    started = time.time() * SECOND
    for items in (["1", "2"], ["3"]):
        state = state_of(tmp_path / "state", bundle, "wall")
        answers_to(state.service, *(("s", item) for item in items))
        crash(state)
    assert state.service.scoreboard.standings().scores[str(bundle)].predictions == 2
    log = read_log(tmp_path / "state")
    assert started - SECOND < log.times[0] <= log.times[-1] < (time.time() + 1) * SECOND
    nextclick.train(tmp_path / "state", "pop", out=tmp_path / "newer", test_days=0)
    with state_of(tmp_path / "state", bundle, "wall") as state:
        time.sleep(0.01)
        answers_to(state.service, ("t", "4"))
    with state_of(tmp_path / "state", tmp_path / "newer", "wall") as state:
        assert (state.taken_over, state.service.item_ids) == (1, ["1", "2", "3", "4"])


def test_a_folder_of_another_log_is_refused_and_left_as_it_was(split, bundle, tmp_path):
    other = split_log(synthetic_shop(clicks=6000, items=200, days=4, seed=2), Rules(), Period(test_days=0))
    with state_of(tmp_path / "state", bundle) as state:
        in_batches(state.service, replayed_clicks(split)[:100], 20)
    files = {path: path.read_bytes() for path in (tmp_path / "state").rglob("*.*")}
    with pytest.raises(InputError, match="belongs to another log"):
        state_of(tmp_path / "state", saved_bundle(tmp_path / "other", other, "pop"))
    assert {path: path.read_bytes() for path in (tmp_path / "state").rglob("*.*")} == files


def test_the_journal_is_trimmed_to_what_is_kept(split, bundle, tmp_path):
    for day in range(5):
        with state_of(tmp_path, bundle, keep="2d") as state:
            times = range(split.cut + day * DAY, split.cut + (day + 1) * DAY, 30 * MINUTE)
            answers_to(state.service, *((f"day {day}", "1", when) for when in times))
            state.tend()
    assert read_log(tmp_path).session_ids.to_list() == ["day 2", "day 3", "day 4"]


def test_a_click_that_cannot_be_journalled_is_not_acknowledged(split, bundle, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(WriteError), state_of(tmp_path, bundle) as state, monkeypatch.context() as patch:  # noqa: PT012
        answers_to(state.service, ("s", "1", split.cut))
        patch.setattr(os, "pwrite", full_disk)
        answers_to(state.service, ("s", "2", split.cut))
    with state_of(tmp_path, bundle) as state:
        assert state.service.scoreboard.standings().answered == 1


def test_the_dashboard_is_served_and_gives_away_no_session_id(server):
    for item in ("1", "2"):
        server.post("/v1/click", session="a secret", item=item)
    assert b"<html" in server.request("GET", "/")[1]
    event = server.request("GET", "/events")[1]
    assert [visit["target"] for visit in json.loads(event.removeprefix(b"data: "))["visits"]] == ["2"]
    assert b"secret" not in event
