from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextclick.recommenders.interface import NO_ITEM, NO_SEQ, Recommender, Sessions
from nextclick.recommenders.kernels.ranking import empty_ranking
from nextclick.recommenders.trails import TRAIL_LENGTH, FollowsVisitors
from nextclick.simulator.engine import trail_store
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.engine.engine import Engine
from nextclick.simulator.events.batch import CART, PURCHASE
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import HOUR, MINUTE
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests.support import START


class TrailReader(Recommender, FollowsVisitors):
    def __init__(self):
        self.seen = {}

    def recommend(self, queries, k):
        for seq, trail in zip(queries.last_clicks["seq"].tolist(), self.trails_of(queries), strict=True):
            self.seen[seq] = trail[trail["item"] != NO_ITEM].tolist()
        return empty_ranking(queries.size, k)


def random_split(seed, rules):
    """Six visitors, two session ids each, tied times, and a cart or a purchase after a third of the clicks."""
    random = np.random.default_rng(seed)
    size = 150
    sessions = random.integers(12, size=size)
    times = START + MINUTE * np.cumsum(random.choice([0, 1, 7, 30], size, p=[0.3, 0.4, 0.25, 0.05]))
    clicks = pl.DataFrame({"session": sessions, "item": random.integers(5, size=size), "time": times})
    clicks = clicks.cast({"session": pl.String, "item": pl.String})
    outcomes = clicks.sample(size // 3, seed=seed).with_columns(
        time=pl.col("time") + MINUTE * random.integers(3, size=size // 3),
        kind=random.choice([CART, PURCHASE], size // 3).astype(np.uint8),
    )
    visitors = pl.DataFrame({"visitor": sessions // 2}).select(pl.when(pl.col("visitor") > 0).then("visitor"))
    log = replace(Log.from_frame(clicks), details=visitors, outcomes=outcomes.sort("time"))
    return split_log(log, rules, Period(cut=int(times[size // 2])))


def engine_with(reader, split, state=None):
    return Engine(split.history, split.history.as_update(), {"reader": reader}, Catalogue(split.history), state)


def plain_trails(split):
    """By seq, from the whole log."""
    log = split.log
    rules = split.rules
    sessions = log.session_ids.gather(log.sessions).to_list()
    times = log.times.tolist()
    owners = [visitor or session for visitor, session in zip(log.details["visitor"], sessions, strict=True)]

    def marked_at(seq, kind):
        """Outcomes mark the owner's latest click on their item."""
        same = [at for at in range(len(log)) if owners[at] == owners[seq] and log.items[at] == log.items[seq]]
        for session, item, time, its_kind in log.outcomes.iter_rows():
            before = [at for at in range(len(log)) if times[at] <= time]
            newest = max(at for at in before if sessions[at] == session)
            is_same = (owners[newest], item, its_kind) == (owners[seq], log.item_ids[int(log.items[seq])], kind)
            if is_same and max(at for at in same if at <= newest) == seq:
                return time
        return np.inf

    marks = [(marked_at(seq, CART), marked_at(seq, PURCHASE)) for seq in range(len(log))]
    trails = {}
    for seq in range(split.first_seq, len(log)):
        now = times[seq]
        boundary = split.cut if rules.frozen else now - (now - split.cut) % rules.tick
        trails[seq] = []
        own = seq
        for at in range(seq, -1, -1):
            is_own = sessions[at] == sessions[seq] and times[own] - times[at] <= rules.gap
            own = at if is_own else own
            limit = now if is_own else boundary
            is_kept = rules.frozen or rules.keep is None or times[at] >= now - rules.keep
            if owners[at] == owners[seq] and is_kept and (is_own or times[at] < limit):
                trails[seq].append((times[at], log.items[at], not is_own, *(time < limit for time in marks[at])))
    return {seq: trail[:TRAIL_LENGTH] for seq, trail in trails.items()}


@pytest.mark.parametrize("rules", [Rules(tick=10 * MINUTE), Rules(frozen=True), Rules(keep=2 * HOUR)])
def test_a_trail_holds_the_sessions_past_and_what_came_before_the_boundary(rules):
    split = random_split(0, rules)
    expected = plain_trails(split)
    assert any(all(click[2:4]) for trail in expected.values() for click in trail)
    for size in (1, 7, 1000):
        engine = engine_with(reader := TrailReader(), split)
        for events, _ in batches(split, size=size):
            engine.answer(events)
        assert reader.seen == expected | {NO_SEQ: []}


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([20, 1000]))
def test_restarts_and_forgetting_do_not_depend_on_the_batches(seed, remembered):
    split = random_split(seed, Rules(keep=2 * HOUR))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trail_store, "REMEMBERED_CLICKS", remembered)
        engine_with(steady := TrailReader(), split).answer(split.events(split.first_seq, len(split.log)))
        engine = engine_with(restarted := TrailReader(), split)
        for events, _ in batches(split, size=9):
            state = engine.state()
            engine = engine_with(restarted, split, state)
            engine.answer(events)
    assert restarted.seen == steady.seen
    assert len(state["trails"]["clicks"]) < min(remembered + 20, len(split.log) - 20)


def test_a_log_of_sessions_alone_has_no_trails():
    split = random_split(0, Rules())
    split = replace(split, log=replace(split.log, details=None, outcomes=None))
    engine_with(reader := TrailReader(), split)
    assert reader.trails_of(Sessions.of([[0]])).size == 0
