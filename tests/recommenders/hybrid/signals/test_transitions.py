from collections import Counter

import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.hybrid.signals.transitions import SIGNALS, Transitions
from nextclick.recommenders.interface import NO_ITEM, Sessions
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules


def test_counts_and_shares_equal_a_recount(shop):
    history = History(shop, int(shop.times[-1]) + 1, Rules()).as_update()
    follows = Counter()
    follows_pair = Counter()
    soon = Counter()
    near = Counter()
    for session in np.split(history.sessions.clicks["item"], history.sessions.starts[1:]):
        follows_pair.update(((a, b), c) for a, b, c in zip(session, session[1:], session[2:], strict=False))
        for distance in range(1, 9):
            for a, b in zip(session, session[distance:], strict=False):
                follows[a, b] += distance == 1
                soon[a, b] += (distance <= 3) / distance
                near[a, b] += distance**-0.5
                near[b, a] += distance**-0.5
    (before, last), _ = max(follows_pair, key=lambda key: follows_pair[key] * (key[0][0] != key[0][1]))
    candidates = [*range(history.n_items + 3), NO_ITEM]

    transitions = Transitions()
    signals = np.zeros((len(SIGNALS), 1, len(candidates)), np.float32)
    transitions.learn(history)
    own = np.array([[last, before, NO_ITEM]], np.int32)
    transitions.describe(Sessions.of([[before, last]]), own, np.array([candidates], np.int32), signals)

    relations = [(follows, last), (follows_pair, (before, last)), (soon, last), (near, last), (near, before)]
    relations.append((soon, before))
    for (table, source), (times, shares) in zip(relations, signals.reshape(6, 2, -1), strict=True):
        expected = np.array([table[source, item] for item in candidates])
        assert expected.any()
        assert times == pytest.approx(2 * expected, rel=0.02)  # the weights of `near` are rounded
        assert shares == pytest.approx(WHOLE * expected / (expected.sum() + 1), rel=0.03)
