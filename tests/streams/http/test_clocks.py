from datetime import UTC, datetime

import pytest

from nextclick.simulator.events.times import DAY, HOUR, MINUTE
from nextclick.simulator.protocol.rules import Rules
from nextclick.streams.http.clocks import EventClock, WallClock
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.messages import Refusal
from tests.replays import split_at
from tests.streams.http.serving import answers_to, in_batches, service_of
from tests.streams.support import saved_bundle
from tests.support import START

CUT = START + 100_000


def test_the_wall_clock_ends_the_historys_sessions_and_then_keeps_real_pace():
    seconds = iter([50.0, 50.0, 52.5])
    clock = WallClock(START, HOUR, lambda: next(seconds))
    assert (clock.stamp(0, "s"), clock.stamp(None, "s")) == (START + HOUR + 1, START + HOUR + 2501)


def test_the_wall_clock_never_starts_before_a_cut_in_the_future():
    cut = round(datetime.now(UTC).timestamp() * 1000) + DAY
    assert WallClock(cut, HOUR, lambda: 0).now == cut


def test_the_event_clock_never_runs_backwards():
    clock, instant = EventClock(START, Rules(), DAY), datetime.fromtimestamp(START / 1000 + 9, UTC)
    assert [clock.stamp(time, "s") - START for time in (START + 5, START + 2, instant)] == [5, 5, 9000]


@pytest.mark.parametrize(
    ("time", "message"), [(None, "needs a time"), (START + DAY + 1, "1d ahead"), (START // 1000, "1d behind")]
)
def test_the_event_clock_refuses_a_time_that_it_cannot_trust(time, message):
    clock = EventClock(START, Rules(), DAY)
    with pytest.raises(Refusal, match=message):
        clock.stamp(time, "s")
    assert clock.now == START


@pytest.fixture(scope="module")
def bundle_of_pairs(tmp_path_factory):
    """It lists B after A, for as long as it keeps its history."""
    history = split_at(100, ("h", "A", 0), ("h", "B", 1), fill="none", exclude="last", keep=3 * DAY)
    return saved_bundle(tmp_path_factory.mktemp("pairs") / "sr", history, "sr")


@pytest.mark.parametrize("batch_size", [1, 500])
@pytest.mark.parametrize(
    "strays",
    [
        [("odd", "A", CUT + 6 * DAY)],
        [("odd", "A", CUT + 5 * HOUR)] * 2,
        [("odd", "A", CUT + 6 * DAY + at) for at in range(250)],
        [("odd", "A", CUT + 6 * DAY), ("s", "A", CUT), ("other", "A", CUT + 6 * DAY)],
    ],
    ids=["one click", "a retry", "one visitor", "two, with a true time between"],
)
def test_clicks_with_a_wrong_date_are_answered_and_taken_at_the_clocks_time(bundle_of_pairs, strays, batch_size):
    service = service_of(bundle_of_pairs)
    assert in_batches(service, strays, batch_size) == [["B"]] * len(strays)
    service.keep_time()
    assert service.clock.now <= CUT + MINUTE
    assert answers_to(service, ("next", "A", CUT + 2 * MINUTE)) == [["B"]]
    standings = service.scoreboard.standings()
    assert (standings.progress.time, standings.progress.next_seq) == (CUT + 2 * MINUTE, 2 + len(strays) + 1)


def test_a_refused_click_with_a_wrong_date_moves_no_clock(bundle_of_pairs):
    service = service_of(bundle_of_pairs, limits=Limits(new_items=0))
    assert answers_to(service, ("odd", "NEW", CUT + 6 * DAY)) == [(422, "new_items")]
    service.keep_time()
    assert (service.clock.now, answers_to(service, ("s", "A", CUT))) == (CUT, [["B"]])


def test_one_click_cannot_use_up_a_short_keep(bundle_of_pairs):
    service = service_of(bundle_of_pairs, gap="10m", keep="30m")
    assert answers_to(service, ("odd", "A", CUT + 59 * MINUTE), ("s", "A", CUT)) == [["B"], ["B"]]


@pytest.mark.parametrize(("pause", "second_visitor"), [(9 * HOUR, "s"), (9 * HOUR, "t"), (2 * DAY, "t")])
def test_the_clock_follows_a_pause_that_the_next_click_bears_out(bundle_of_pairs, pause, second_visitor):
    service = service_of(bundle_of_pairs)
    evening = [("e", "X", CUT), ("e", "Y", CUT + 1)]
    morning = [("s", "X", CUT + pause), (second_visitor, "A", CUT + pause + 1)]
    assert in_batches(service, evening + morning, 1) == [[], [], ["Y"], ["B"]]
    progress = service.scoreboard.standings().progress
    assert (progress.next_seq, progress.time) == (6, CUT + pause + 1)


def test_the_limit_on_jumps_counts_from_the_last_click_of_a_sparse_log(bundle_of_pairs):
    service = service_of(bundle_of_pairs, keep="100d")
    assert answers_to(service, *((n, "A", CUT + n * 5 * DAY) for n in (1, 2, 3))) == [["B"]] * 3
    assert service.clock.now == CUT + 10 * DAY + MINUTE
