import numpy as np

from nextclick.recommenders.hybrid.signals.session import (
    OWN_ITEMS,
    SIGNALS,
    describe_pauses,
    describe_session,
    has_real_pauses,
    write_own_items,
)
from nextclick.recommenders.interface import NO_ITEM, Sessions


def described(prefix):
    queries = Sessions.of([prefix])
    own = np.full((1, OWN_ITEMS), NO_ITEM, np.int32)
    signals = np.zeros((len(SIGNALS), 1, 32), np.float32)
    write_own_items(*queries, own)
    describe_session(*queries, own, signals)
    return own[0].tolist(), dict(zip(SIGNALS, signals[:, 0, :4].tolist(), strict=True))


def test_each_signal_says_what_its_name_does():
    own, signals = described([7, 8, 9, 9, 7, 7, 7, 8])
    assert own[:4] == [8, 7, 9, NO_ITEM]
    assert signals == {
        "its clicks": [2, 4, 2, 0],
        "how lately it was clicked": [16, 8, np.float32(16 / 5), 0],
        "its place among the distinct items": [1, 2, 3, 0],
        "the position of its first click": [2, 1, 3, 0],
        "it is the last click": [3, 0, 0, 0],
        "it is the click before the last": [0, 3, 0, 0],
        "it is the first click": [0, 3, 0, 0],
        "times it followed itself": [0, 6, 3, 0],
        "times it followed the last item": [0, 0, 3, 0],
        "times it followed the last two items": [0, 0, 3, 0],
        "times it preceded the last item": [0, 6, 0, 0],
        "length": [8] * 4,
        "clicks that repeat an item": [5] * 4,
        "share of clicks that repeat the one before": [6] * 4,
        "share of clicks that go further back": [4] * 4,
        "earlier clicks on the last item": [1] * 4,
        "how lately the last item was clicked before": [np.float32(16 / 6)] * 4,
        "the last click repeated the one before": [0] * 4,
        "the click before the last did": [3] * 4,
    }


def test_a_wide_session_offers_its_newest_items():
    own, _ = described(list(range(100)))
    assert own == list(range(99, 99 - OWN_ITEMS, -1))


def test_an_item_gets_the_seconds_until_each_next_click():
    queries = Sessions.of([[5, 6, 5, 7]])
    queries.clicks["seq"] = range(4)
    queries.clicks["time"] = [0, 10_000, 12_000, 42_000]
    signals = np.zeros((3, 1, 3), np.float32)
    describe_pauses(*queries, np.array([[7, 5, 6]], np.int32), signals)
    assert signals[:, 0].tolist() == [[0, 40, 2], [30] * 3, [14] * 3]


def test_pauses_are_made_up_if_most_are_equal():
    sessions = Sessions.of([[0, 1, 2, 3, 4], [0, 1], [0]])
    sessions.clicks["time"] = [0, 60, 120, 180, 240, 500, 507, 900]
    assert not has_real_pauses(sessions)
    sessions.clicks["time"][2] = 90
    assert has_real_pauses(sessions)
