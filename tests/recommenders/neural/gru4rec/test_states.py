import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.network import initial_tensors
from nextclick.recommenders.neural.gru4rec.reader import SessionReader
from nextclick.recommenders.neural.gru4rec.states import SessionStates
from nextclick.recommenders.neural.hardware import CPU
from nextclick.recommenders.neural.training.random_source import RandomSource
from tests.recommenders.neural.support import fitted, gru_state, sessions_of, walks

KNOWN = 8


def weights(**settings):
    tensors = initial_tensors(GRU4RecConfig(**{"units": 4, "layers": 2} | settings), KNOWN, RandomSource(0, CPU))
    tensors["0.bias"] += torch.linspace(-1, 1, tensors["0.bias"].numel())
    return tensors


TENSORS = weights()


class CountingReader(SessionReader):
    def __init__(self, tensors):
        super().__init__(tensors, depth=2)
        self.steps = []

    def read(self, states, unread):
        self.steps.append(len(unread.items))
        return super().read(states, unread)


def fresh(tensors=TENSORS):
    reader = CountingReader(tensors)
    return SessionStates(reader, np.arange(KNOWN, dtype=np.int32), np.ones(KNOWN, np.bool_)), reader.steps


def asking(sessions, *prefixes):
    """Each prefix is (session, length)."""
    numbers, lengths = np.array(prefixes).T
    return Sessions(sessions.clicks, sessions.starts[numbers], sessions.starts[numbers] + lengths)


def read_alone(items, tensors=TENSORS):
    return gru_state(tensors, [item for item in items if item < KNOWN])


def test_two_clicks_of_one_session_in_a_batch_are_chained():
    states, steps = fresh()
    found = states.of(asking(sessions_of([[0, 1], [5]]), (0, 1), (1, 1), (0, 2)))
    np.testing.assert_allclose(found, [read_alone([0]), read_alone([5]), read_alone([0, 1])], atol=1e-6)
    assert steps == [3]


@given(st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 6)), min_size=1, max_size=8), max_size=5))
def test_any_order_of_queries_gives_the_state_of_the_prefix(batches):
    item_lists = np.random.default_rng(0).integers(KNOWN + 2, size=(4, 6)).tolist()
    states, _ = fresh()
    for batch in batches:
        expected = [read_alone(item_lists[session][:length]) for session, length in batch]
        np.testing.assert_allclose(states.of(asking(sessions_of(item_lists), *batch)), expected, atol=1e-6)


@pytest.mark.parametrize(("times_asked", "steps_per_click"), [(1, 1), (2, 2)])
def test_a_bot_costs_a_step_per_click_each_time_a_batch_is_asked(times_asked, steps_per_click):
    bot = sessions_of([[1, 2] * 500])
    states, steps = fresh()
    for first in range(0, 1000, 50):
        for _ in range(times_asked):
            states.of(asking(bot, *((0, first + click) for click in range(1, 51))))
    assert 1000 <= sum(steps) <= 1000 * steps_per_click


def test_made_up_prefixes_are_neither_cached_nor_confused():
    states, _ = fresh()
    found = states.of(Sessions.of([[1], [2, 3]]))
    np.testing.assert_allclose(found, [read_alone([1]), read_alone([2, 3])], atol=1e-6)
    assert len(states) == 0


def test_closing_a_session_drops_its_state_and_a_later_query_rebuilds_it():
    model, queries = fitted("gru4rec:epochs=1,units=8", walks(50)), sessions_of([[1, 2, 3], [4]])
    before = model.recommend(queries, 5)
    model.close(np.array([queries.ids[0], 999]))
    assert len(model.states) == 1
    assert np.array_equal(model.recommend(queries, 5).items, before.items)


def test_a_session_does_not_inherit_the_state_of_one_that_closed():
    sessions = sessions_of([[1], [2, 3]])
    states, _ = fresh()
    states.of(asking(sessions, (0, 1)))
    states.drop(sessions.ids[:1])
    np.testing.assert_allclose(states.of(asking(sessions, (1, 2))), [read_alone([2, 3])], atol=1e-6)


@pytest.mark.parametrize(
    "settings", [{"units": 13}, {"constrained_embedding": False}, {"constrained_embedding": False, "embedding": 7}]
)
def test_a_state_is_the_same_to_the_bit_alone_and_among_many(settings):
    tensors = weights(**settings)
    rng = np.random.default_rng(0)
    item_lists = [rng.integers(KNOWN + 2, size=length).tolist() for length in rng.integers(1, 6, 80)]
    together = fresh(tensors)[0].of(Sessions.of(item_lists))
    assert np.array_equal(together, [fresh(tensors)[0].of(Sessions.of([items]))[0] for items in item_lists])
    np.testing.assert_allclose(together, [read_alone(items, tensors) for items in item_lists], atol=1e-6)
