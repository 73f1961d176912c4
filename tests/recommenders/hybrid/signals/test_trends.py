import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.trends import SIGNALS, WINDOWS, Trends
from nextclick.recommenders.interface import CLICK, Sessions, Update

N_ITEMS = 60


def one_click_sessions(clicks):
    return Sessions(clicks, np.arange(len(clicks)), np.arange(len(clicks)) + 1)


@pytest.mark.parametrize("kept", [1000, 30_000, 1_000_000])
def test_windows_and_ages_equal_a_recount_as_clicks_come_and_are_forgotten(kept):
    clicks = np.zeros(220_000, CLICK)
    clicks["seq"] = np.arange(len(clicks))
    clicks["time"] = 1000 * (clicks["seq"] // 4)
    clicks["item"] = np.random.default_rng(0).integers(20, size=len(clicks)) + clicks["seq"] // 6000
    trends = Trends()
    start = 0
    for end in (1, 300, 301, 5000, 70_000, 70_100, 70_100, 210_000, 220_000):
        now = int(clicks["time"][end - 1]) + 1000
        forgotten = one_click_sessions(clicks[max(0, start - kept) : max(0, end - kept)])
        trends.learn(Update(one_click_sessions(clicks[start:end]), start, now, N_ITEMS, forgotten))
        start = end
        known = clicks[max(0, end - kept) : end]

        signals = np.zeros((len(SIGNALS), 1, N_ITEMS), np.float32)
        trends.describe(Sessions.of([[0]]), np.arange(N_ITEMS, dtype=np.int32)[None], signals)
        counts = [np.bincount(known["item"][-size:], minlength=N_ITEMS) for size in (*WINDOWS, end)]
        minutes = np.bincount(known["item"], (now - known["time"]) / 60_000, N_ITEMS) / np.maximum(counts[-1], 1)
        assert (signals[: len(counts), 0] == counts).all()
        assert signals[SIGNALS.index("mean age of its clicks"), 0] == pytest.approx(np.minimum(minutes, 360), rel=1e-5)
        leaders = [item for item in np.argsort(-counts[1], kind="stable") if counts[1][item]]
        assert trends.trending[0, : len(leaders)].tolist() == leaders


def test_starts_reloads_and_returns_are_counted_and_forgotten():
    trends = Trends()
    sessions = Sessions.of([[0, 0, 1, 0, 0], [1, 2, 1], [2, 2]])
    sessions.clicks["seq"] = np.arange(10)
    trends.learn(Update(sessions, 0, 1, 3, forgotten=sessions.take(slice(2, None))))
    signals = np.zeros((len(SIGNALS), 1, 3), np.float32)
    trends.describe(Sessions.of([[0]]), np.arange(3, dtype=np.int32)[None], signals)
    first = SIGNALS.index("its clicks that start a session")
    assert signals[first : first + 3, 0].tolist() == [[1, 1, 0], [2, 0, 0], [1, 1, 0]]
