import numpy as np
import pytest

from nextclick.recommenders.interface import RECENT_CLICKS, Sessions
from nextclick.recommenders.neural.gru4rec.reader import SessionReader
from tests.recommenders.neural.support import walks
from tests.replays import engine_for, split_at

BOT_CLICKS = 3000


@pytest.fixture(scope="module")
def split():
    """The bot's session is open at the cut, and its next click is the first to be replayed."""
    people = [
        (visitor, item, visitor + place) for visitor, walk in enumerate(walks(40)) for place, item in enumerate(walk)
    ]
    bot = [("bot", click * click % 29, click) for click in range(BOT_CLICKS + 2)]
    return split_at(BOT_CLICKS, *people, *bot)


def next_click(split):
    return split.events(split.first_seq, split.first_seq + 1)


@pytest.mark.parametrize("model", ["gru4rec:epochs=1,units=8", "hybrid"])
def test_the_next_click_of_a_long_session_that_is_open_at_the_cut_is_one_step_of_the_gru(model, split, monkeypatch):
    engine, steps, read = engine_for(split, model), [], SessionReader.read
    monkeypatch.setattr(SessionReader, "read", lambda *given: steps.extend(given[-1].items) or read(*given))
    engine.step(next_click(split))
    assert len(steps) == 1


def test_reading_a_long_session_at_the_start_changes_no_list(split):
    engine = engine_for(split, "gru4rec:epochs=1,units=8")
    bot = split.log.sessions[split.first_seq]
    clicked = split.log.items[split.log.sessions == bot][: BOT_CLICKS + 1]
    assert np.array_equal(engine.step(next_click(split)).lists, engine.recommend(Sessions.of([clicked.tolist()])))


@pytest.mark.parametrize("model", ["bert4rec:epochs=1,units=8", "bprmf:epochs=1,units=8"])
def test_the_other_networks_read_only_a_long_sessions_latest_clicks(model, split, monkeypatch):
    engine, read, packed = engine_for(split, model), [], Sessions.packed
    monkeypatch.setattr(Sessions, "packed", lambda sessions: read.append(sessions.lengths.sum()) or packed(sessions))
    engine.step(next_click(split))
    assert max(read) == RECENT_CLICKS
