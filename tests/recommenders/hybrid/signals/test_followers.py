import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.followers import SIGNALS, Followers
from nextclick.recommenders.interface import CLICK, Sessions, Update

N_ITEMS = 30


def pairs(clicks):
    starts = np.arange(0, len(clicks), 2)
    return Sessions(clicks, starts, starts + 2)


@pytest.mark.parametrize("kept", [1000, 1_000_000])
def test_shares_equal_a_recount_as_clicks_come_and_are_forgotten(kept):
    clicks = np.zeros(150_000, CLICK)
    clicks["seq"] = np.arange(len(clicks))
    clicks["item"] = np.random.default_rng(0).integers(N_ITEMS, size=len(clicks))
    followers = Followers()
    start = 0
    for end in (2, 300, 5000, 75_000, 75_000, 75_100, 150_000):
        forgotten = pairs(clicks[max(0, start - kept) : max(0, end - kept)])
        followers.learn(Update(pairs(clicks[start:end]), start, 0, N_ITEMS, forgotten))
        start = end

        signals = np.zeros((len(SIGNALS), 1, N_ITEMS), np.float32)
        followers.describe(np.arange(N_ITEMS, dtype=np.int32)[None], np.zeros(N_ITEMS + 1, np.float32), signals)
        firsts, seconds = clicks["item"][max(0, end - kept) : end].reshape(-1, 2).T
        latest = seconds[firsts == 0][::-1][:96]
        for shares, decay in zip(signals[:, 0], (12, 64), strict=True):
            weights = np.exp(-np.arange(len(latest)) / decay)
            assert shares == pytest.approx(256 * np.bincount(latest, weights, N_ITEMS) / (1 + weights.sum()), rel=1e-4)
