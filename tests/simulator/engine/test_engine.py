import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests import oracle
from tests.replays import engine_for, served_ids, split_at, splits

HISTORY = [("h", "A", 0), ("h", "B", 1)]


class Echo(SimpleRecommender):
    """Lists the session's own items, newest first."""

    def score(self, session):
        return {item: position for position, item in enumerate(session, 1)}


@given(split=splits(), batch_size=st.sampled_from([1, 7, 1000]))
def test_each_list_is_graded_by_its_sessions_next_click(split, batch_size):
    engine, lists, rows = engine_for(split, "sr"), {}, []
    for clicks, _ in batches(split, size=batch_size):
        step = engine.step(clicks)
        lists |= dict(zip(step.asked.tolist(), step.lists[:, 0].tolist(), strict=True))
        grades = step.grades
        rows += zip(grades.clicks.tolist(), grades.lists[:, 0].tolist(), grades.ranks[:, 0].tolist(), strict=True)

    expected, reloads = [], 0
    sessions = oracle.sessions_of(split.log, split.rules.gap)
    for session in sessions:
        for position in range(1, len(session)):
            asked, target = session[position - 1 : position + 1]
            if asked.seq < split.first_seq:
                continue
            if asked.item == target.item and split.rules.exclude != "none":
                reloads += 1
            else:
                served, repeat = lists[asked.seq], target.item in [click.item for click in session[:position]]
                grade = (target.seq, target.time, asked.seq, session[0].seq, position, target.item, repeat)
                expected.append((grade, served, served.index(target.item) + 1 if target.item in served else 0))
    assert rows == sorted(expected)
    assert engine.progress.reloads == reloads
    still_open = sum(split.log.times[-1] - session[-1].time <= split.rules.gap for session in sessions)
    assert engine.progress.open_sessions == still_open


def test_two_sessions_in_one_batch_do_not_mix():
    split = split_at(10_000, *HISTORY, (1, "A", 10_000), (2, "X", 10_000), (1, "B", 10_000), fill="none")
    assert served_ids(split, Echo()) == [["A"], ["X"], ["B", "A"]]


def test_a_session_open_at_the_cut_keeps_its_earlier_clicks():
    assert served_ids(split_at(100, *HISTORY, ("h", "C", 100), fill="none"), Echo()) == [["C", "B", "A"]]


def test_a_pause_longer_than_the_gap_starts_a_new_session():
    split = split_at(100, *HISTORY, (1, "A", 100), (1, "B", 3700), (1, "C", 7300.001), fill="none")
    assert served_ids(split, Echo()) == [["A"], ["B", "A"], ["C"]]


def test_a_new_item_can_be_offered_only_after_the_next_boundary():
    clicks = [*HISTORY, (1, "A", 9000), (1, "NEW", 9001), (2, "A", 9059.999), (3, "A", 9060)]
    assert served_ids(split_at(9000, *clicks, fill="none"), "sr")[2:] == [["B"], ["B", "NEW"]]
    assert served_ids(split_at(9000, *clicks, fill="none", frozen=True), "sr")[2:] == [["B"], ["B"]]


@pytest.mark.parametrize(("exclude", "expected"), [("none", "BAC"), ("last", "ACD"), ("seen", "CD")])
def test_exclusion_applies_to_the_ranking_and_to_the_fill(exclude, expected):
    history = [("h", item, 0) for item in "ABBCD"]
    split = split_at(9000, *history, (1, "A", 9000), (1, "B", 9001), k=3, exclude=exclude)
    assert served_ids(split, Echo())[-1] == list(expected)


def test_asking_about_a_made_up_prefix_changes_nothing(shop):
    split = split_log(shop, Rules())
    plain, asked = engine_for(split, "stan"), engine_for(split, "stan")
    for clicks, _ in batches(split, size=100):
        assert (asked.recommend(Sessions.of([[0, 1]], asked.time)) >= 0).all()
        assert np.array_equal(asked.step(clicks).lists, plain.step(clicks).lists)


def test_clicks_out_of_sequence_are_refused(shop):
    split = split_log(shop, Rules())
    with pytest.raises(ValueError, match="expected click"):
        engine_for(split, "pop").step(split.events(split.first_seq + 1, split.first_seq + 5))


def test_memory_follows_open_sessions_rather_than_the_length_of_the_run():
    split = split_log(synthetic_shop(clicks=300_000, items=300, days=30), Rules(), Period(test_days=28))
    engine, held = engine_for(split, "pop"), []
    tracemalloc.start()
    for clicks, _ in batches(split, size=2000):
        engine.step(clicks)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[-30:]) < 1.3 * max(held[:30])


@pytest.mark.parametrize("name", ["spop", "itemknn", "sr", "vsknn", "stan"])
def test_a_bot_session_of_50_000_clicks_needs_little_memory(name):
    bot = [("bot", click * 7 % 1000, 100 + click / 20) for click in range(50_000)]
    split = split_at(100, *HISTORY, *bot, exclude="seen")
    engine = engine_for(split, name)
    tracemalloc.start()
    graded = sum(engine.step(clicks).grades.size for clicks, _ in batches(split, size=1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graded == 49_999
    assert peak < 100e6  # a copy of every prefix would take 30 GB
