import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.simulator.protocol import pacing
from tests.replays import split_at


class FakeClock:
    """Also the stop event, whose waits are what moves the clock."""

    now = 0.0

    def is_set(self):
        return False

    def wait(self, seconds):
        self.now += seconds


def released(monkeypatch, seconds_per_batch):
    clock = FakeClock()
    monkeypatch.setattr(pacing, "monotonic", lambda: clock.now)
    split = split_at(600, (0, "A", 0), *[(1, "A", second) for second in (600, 660, 720, 780, 1200)])
    for clicks, due in pacing.batches(split, 60, stop=clock):
        assert clicks.size == len(due)
        yield clock.now, due.tolist()
        clock.now += seconds_per_batch


def test_clicks_are_released_on_the_logs_schedule(monkeypatch):
    assert list(released(monkeypatch, 0)) == [(second, [second]) for second in (0, 1, 2, 3, 10)]


def test_a_slow_consumer_gets_larger_batches_and_the_schedule_does_not_slip(monkeypatch):
    assert list(released(monkeypatch, 3.5)) == [(0, [0]), (3.5, [1, 2, 3]), (10, [10])]


@pytest.mark.parametrize(("text", "speed"), [("max", np.inf), ("60x", 60), (" 0.5X", 0.5), (7, 7)])
def test_speeds_are_read(text, speed):
    assert pacing.parse_speed(text) == speed


@pytest.mark.parametrize("text", ["fast", "0", "-1x", "nan", ""])
def test_other_speeds_are_refused(text):
    with pytest.raises(InputError, match="--speed"):
        pacing.parse_speed(text)
