import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.times import HOUR, MINUTE
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.streams.load.traffic.at_rate import PAUSE_SECONDS
from nextclick.streams.load.traffic.pool import SessionPool
from nextclick.streams.load.traffic.shapes import LogTiming, Rate
from nextclick.streams.load.traffic.workload import plan_workload
from tests.replays import split_at
from tests.streams.load.services import CUT, unique_walks

DEADLINE = 0.1


def planned(split, shape):
    return plan_workload(split, SessionPool.of(split), shape, DEADLINE)


@pytest.fixture(scope="module")
def walks():
    return split_log(unique_walks(), Rules(), Period(cut=CUT))


@pytest.mark.parametrize(
    ("shape", "per_second"),
    [
        (Rate(100, 5), [100] * 5),
        (Rate(100, 5, "ramp", 600), [150, 250, 350, 450, 550]),
        (Rate(100, 5, "spike", 900), [100, 100, 900, 100, 100]),
    ],
)
def test_each_second_gets_the_shapes_rate(shape, per_second):
    assert np.bincount((shape.send_times() + 1e-9).astype(int)).tolist() == per_second


def test_the_logs_own_timing_sends_exactly_the_replayed_clicks(shop):
    split = split_log(shop, Rules(), Period())
    workload, replayed = planned(split, LogTiming(60, 1, 1e6)), slice(split.first_seq, None)
    assert workload.items.tolist() == shop.items[replayed].tolist()
    assert workload.times.tolist() == shop.times[replayed].tolist()
    assert workload.due == pytest.approx((workload.times - workload.times[0]) / 60_000)


def test_a_session_open_at_the_cut_keeps_its_id_and_a_visitors_later_session_does_not():
    clicks = [("v", "A", 0), ("v", "B", 20), ("v", "C", 30), ("v", "D", 9000), ("v", "E", 9001)]
    workload = planned(split_at(10, *clicks), LogTiming(1, 1, 1e6))
    first, second, third, fourth = map(workload.session_id, workload.sessions.tolist())
    assert first == second == "v" != third == fourth
    assert [workload.item_ids[item] if item >= 0 else None for item in workload.targets] == ["C", None, "E", None]


@pytest.mark.parametrize("traffic", [2.5, 10])
def test_traffic_multiplies_the_load_from_the_start_at_the_logs_own_pace(traffic):
    split = split_log(unique_walks(sessions=4000), Rules(), Period(cut=CUT))
    plain, thick = (planned(split, LogTiming(1, factor, 1200)) for factor in (1, traffic))
    for seconds in (120, 1200):
        assert (thick.due < seconds).sum() / (plain.due < seconds).sum() == pytest.approx(traffic, rel=0.1)
    order = np.argsort(thick.sessions, kind="stable")
    assert set(np.diff(thick.times[order])[np.diff(thick.sessions[order]) == 0]) == {10_000}
    assert (thick.targets >= 0).sum() == (plain.targets >= 0).sum()


@pytest.mark.parametrize("shape", [LogTiming(1000, 10, 10), Rate(1000, 10), Rate(10, 10, "spike", 5000)])
def test_no_graded_session_can_meet_its_twin_by_the_deadline(walks, shape):
    workload = planned(walks, shape)
    first_sent = np.full(len(workload.item_ids), np.inf)
    np.minimum.at(first_sent, workload.items, workload.due)
    graded = np.flatnonzero(workload.targets >= 0)
    assert workload.size > 5 * walks.size
    assert len(graded) > 500
    # Items belong to one session each, so only the session itself may be the first to show its target.
    for request in graded:
        showing = np.flatnonzero(workload.items == workload.targets[request])
        of_others = showing[workload.sessions[showing] != workload.sessions[request]]
        assert (workload.due[of_others] > workload.due[request] + DEADLINE).all()


@pytest.mark.parametrize("rate", [30, 3000])
def test_at_a_rate_sessions_keep_their_order_and_a_pause_between_clicks(walks, rate):
    workload = planned(walks, Rate(rate, 10))
    order = np.argsort(workload.sessions, kind="stable")
    goes_on = np.diff(workload.sessions[order]) == 0
    ids = np.array(workload.item_ids, int)[workload.items[order]]
    assert set(np.diff(ids)[goes_on]) == {1}
    assert PAUSE_SECONDS <= np.diff(workload.due[order])[goes_on].min() < PAUSE_SECONDS + 0.1
    assert np.bincount(workload.due[workload.targets >= 0].astype(int))[:10].min() > 10


@pytest.mark.parametrize("tick", [MINUTE, HOUR])
@pytest.mark.parametrize("shape", [Rate(100, 30), Rate(100, 1), Rate(10, 60, "ramp", 50), LogTiming(2, 3, 30)])
def test_every_run_crosses_a_boundary_with_clicks_to_learn_before_it_and_requests_after(shape, tick):
    split = split_log(unique_walks(sessions=4000), Rules(tick=tick), Period(cut=CUT))
    workload = planned(split, shape)
    ticks = (workload.times - CUT) // tick
    assert 0.5 < (ticks < ticks[-1]).mean() <= 0.9
    assert workload.ticks == len(set(ticks)) - 1


def test_portions_share_no_session(walks):
    pool = SessionPool.of(walks)
    portions = [pool.portion(index, 7).test.starts.tolist() for index in range(7)]
    assert [start for portion in portions for start in portion] == pool.test.starts.tolist()


@pytest.mark.parametrize("shape", [Rate(1e7, 3600), LogTiming(1000, 1e5, 60)])
def test_a_load_too_large_to_hold_is_refused(walks, shape):
    with pytest.raises(InputError, match="at most 20,000,000"):
        planned(walks, shape)


def test_a_load_with_nothing_to_grade_is_refused(walks):
    with pytest.raises(InputError, match="longer --duration"):
        planned(walks, Rate(0.001, 1))


def test_traffic_that_cannot_be_made_is_refused(walks):
    with pytest.raises(InputError, match="just ended"):
        planned(walks, LogTiming(1e6, 10, 60))
