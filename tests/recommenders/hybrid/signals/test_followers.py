import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.followers import SIGNALS, Followers
from nextclick.recommenders.interface import CLICK, NO_ITEM, Sessions, Update
from nextclick.recommenders.trails import TRAIL_CLICK

N_ITEMS = 30


def pairs(clicks):
    starts = np.arange(0, len(clicks), 2)
    return Sessions(clicks, starts, starts + 2)


def recount(followers, depth, decay):
    latest = followers[::-1][:depth]
    weights = np.exp(-np.arange(len(latest)) / decay)
    return 256 * np.bincount(latest, weights, N_ITEMS) / (1 + weights.sum())


@pytest.mark.parametrize("kept", [1000, 1_000_000])
def test_shares_equal_a_recount_as_clicks_come_and_are_forgotten(kept):
    clicks = np.zeros(150_000, CLICK)
    clicks["seq"] = np.arange(len(clicks))
    clicks["item"] = np.random.default_rng(0).integers(N_ITEMS, size=len(clicks))
    trails = np.zeros((1, 4), TRAIL_CLICK)
    trails["item"] = 0, 7, 3, NO_ITEM
    followers = Followers()
    start = 0
    for end in (2, 300, 5000, 75_000, 75_000, 75_100, 150_000):
        forgotten = pairs(clicks[max(0, start - kept) : max(0, end - kept)])
        followers.learn(Update(pairs(clicks[start:end]), start, 0, N_ITEMS, forgotten))
        start = end

        signals = np.zeros((len(SIGNALS), 1, N_ITEMS), np.float32)
        followers.describe(trails, np.arange(N_ITEMS, dtype=np.int32)[None], np.zeros(N_ITEMS + 1, np.float32), signals)
        firsts, seconds = clicks["item"][max(0, end - kept) : end].reshape(-1, 2).T
        after_seven, after_three = (recount(seconds[firsts == item], 48, 64) for item in (7, 3))
        expected = [*(recount(seconds[firsts == 0], 96, decay) for decay in (12, 64)), after_seven + 0.8 * after_three]
        assert signals[:, 0] == pytest.approx(np.array(expected), rel=1e-4)
