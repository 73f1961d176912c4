import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.repeats import find_repeats
from nextclick.simulator.events.synthetic import OPENING, synthetic_shop
from nextclick.simulator.events.times import DAY, HOUR
from nextclick.simulator.protocol.sessions import group_sessions


@pytest.fixture(scope="module")
def log():
    return synthetic_shop()


def test_the_seed_decides_the_log():
    assert synthetic_shop(500, seed=1).digest == synthetic_shop(500, seed=1).digest != synthetic_shop(500).digest


@pytest.mark.parametrize(("clicks", "items", "days"), [(1, 1, 1), (500, 7, 0.01), (500, 100_000, 2), (9000, 51, 900)])
def test_any_size_gives_a_proper_log(clicks, items, days):
    log = synthetic_shop(clicks, items, days)
    assert len(log) == clicks
    assert len(log.item_ids) <= items
    assert OPENING <= log.times[0] <= log.times[-1] < OPENING + days * DAY
    assert Log.from_frame(log.to_frame()).digest == log.digest


def test_an_empty_shop_is_refused():
    with pytest.raises(InputError, match="at least one click"):
        synthetic_shop(0)


def test_it_has_a_shops_habits(log):
    assert len(log) / group_sessions(log, HOUR).size == pytest.approx(4, abs=0.2)
    assert 0.1 < find_repeats(log, HOUR).mean() < 0.25
    assert np.sort(np.bincount(log.items))[-500:].sum() > 0.5 * len(log)
    by_hour = np.bincount(log.times % DAY // HOUR)
    assert by_hour[20] > 4 * by_hour[4]
    assert "synthetic" in log.notes[0]


def test_new_items_draw_a_share_of_the_last_days_clicks(log):
    cut = log.index_at(OPENING + 13 * DAY)
    assert np.mean(log.items[cut:] > log.items[:cut].max()) > 0.05
