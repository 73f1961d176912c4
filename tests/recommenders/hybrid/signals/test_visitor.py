import numpy as np

from nextclick.recommenders.hybrid.signals.visitor import SIGNALS, describe_visitor, earlier_items
from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.trails import TRAIL_CLICK
from nextclick.simulator.events.times import MINUTE


def test_earlier_sessions_carts_and_purchases_are_told_apart():
    trail = [
        (100 * MINUTE, 1, False, False, False),
        (99 * MINUTE, 2, False, True, False),
        (10 * MINUTE, 9, True, False, False),
        (5 * MINUTE, 3, True, True, True),
        (0, 3, True, False, False),
        (0, NO_ITEM, False, False, False),
    ]
    trails = np.array([trail], TRAIL_CLICK)
    signals = np.zeros((len(SIGNALS), 1, 4), np.float32)
    by_item = np.zeros(11, np.float32)
    describe_visitor(trails, np.array([[1, 2, 3, NO_ITEM]], np.int32), by_item, signals)
    assert dict(zip(SIGNALS, signals[:, 0].tolist(), strict=True)) == {
        "its clicks in earlier sessions": [0, 0, 14, 0],
        "how lately in those it was clicked": [0, 0, 3, 0],
        "minutes since then": [0, 0, 96, 0],
        "it was carted": [0, 7, 7, 0],
        "it was bought": [0, 0, 7, 0],
        "the visitor's clicks in earlier sessions": [3] * 4,
        "minutes since the last of those": [91] * 4,
        "the session's carts": [1] * 4,
        "the session's purchases": [0] * 4,
    }
    assert not by_item.any()
    assert earlier_items(trails).items[0, :4].tolist() == [9, 3, 3, NO_ITEM]
