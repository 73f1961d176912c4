import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nextclick.simulator.engine.session_store import SessionStore
from nextclick.simulator.events.synthetic import OPENING, synthetic_shop
from nextclick.simulator.events.times import DAY, HOUR
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.sessions import group_sessions
from nextclick.simulator.protocol.split import Period, split_log
from tests.replays import split_at, splits


def store_for(split):
    return SessionStore.at_cut(split.history, split.history.as_update())


def seqs_of(sessions):
    return [sessions.clicks["seq"][start:end].tolist() for start, end in zip(*sessions[1:], strict=True)]


def feed(store, clicks, keep):
    """As the engine does. Returns what was added, and the sessions that were released."""
    now = int(clicks.times[-1])
    added = store.add(clicks.sessions, clicks.items, clicks.times, now)
    store.learn_before(now)
    return added, store.release_before(now - keep)


@given(split=splits(), batch_size=st.sampled_from([1, 7, 1000]))
def test_sessions_go_on_across_the_cut_and_are_released_whole_in_order(split, batch_size):
    rules, times = split.history.rules, split.log.times
    keep = rules.keep if rules.keep and not rules.frozen else rules.gap
    sessions = seqs_of(group_sessions(split.log, rules.gap))
    prefixes = {session[end]: session[: end + 1] for session in sessions for end in range(len(session))}
    unreleased = [session for session in sessions if times[session[-1]] >= split.history.cut - keep]
    store = store_for(split)
    for clicks, _ in batches(split, size=batch_size):
        added, released = feed(store, clicks, keep)
        assert seqs_of(added.prefixes) == [prefixes[clicks.first_seq + i] for i in range(clicks.size)]
        due = sum(times[session[-1]] < clicks.times[-1] - keep for session in unreleased)
        assert seqs_of(released) == unreleased[:due]
        del unreleased[:due]


def test_the_sessions_open_at_the_cut_are_whole():
    history = [("bot", "A", 0), ("gone", "B", 1), ("bot", "A", 3000), ("new", "C", 5000), ("bot", "B", 6000)]
    store = store_for(split_at(6001, *history, ("new", "A", 6002), ("new", "B", 6003)))
    assert seqs_of(store.open_sessions()) == [[3], [0, 2, 4]]
    assert store.open_count == 2


def test_a_visitors_open_items_are_the_latest_until_the_session_ends():
    split = split_at(300, *(("bot", item, item) for item in range(302)))
    store, last_time = store_for(split), int(split.log.times[299])
    assert store.open_items("bot", last_time + HOUR) == list(range(100, 300))
    assert store.open_items("bot", last_time + HOUR + 1) == []
    assert store.open_items("stranger", last_time) == []


def test_a_kept_click_takes_under_45_bytes_and_only_open_sessions_take_a_row():
    log = synthetic_shop(clicks=200_000, items=500, days=20)
    split = split_log(log, Rules(keep=7 * DAY), Period(cut=OPENING + 8 * DAY))
    feed(store_for(split), split.events(split.first_seq, split.first_seq + 9), HOUR)  # loads the kernels
    tracemalloc.start()
    try:
        store, bytes_per_click, rows = store_for(split), [], []
        for clicks, _ in batches(split, size=200):
            rows.append(feed(store, clicks, 7 * DAY)[0].n_rows)
            kept = log.index_at(clicks.times[-1]) - log.index_at(clicks.times[-1] - 7 * DAY)
            bytes_per_click.append(tracemalloc.get_traced_memory()[0] / kept)
    finally:
        tracemalloc.stop()
    assert 24 < np.median(bytes_per_click) < 45
    assert max(rows) < 500
