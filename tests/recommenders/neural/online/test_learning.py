"""What every model that trains during a live run must do."""

from functools import cache

import numpy as np
import pytest
import safetensors.numpy

from nextclick.errors import InputError
from nextclick.recommenders.interface import NO_ITEM, NO_SESSIONS, RECENT_CLICKS, Context, Sessions, Update
from nextclick.recommenders.neural.online import step
from nextclick.recommenders.neural.online.learner import MINUTE
from nextclick.recommenders.neural.online.recent import KEPT
from nextclick.recommenders.spec import ModelSpec
from tests.recommenders.neural.support import ONLINE, firsts, fitted, history_of, sessions_of, walks
from tests.replays import engine_for, split_at

TINY = "epochs=2,units=16,n_sample=16,batch_size=64"
HISTORY = walks(200)
NEW, NEWER = 30, 31
QUERIES = Sessions.of([*walks(20, n_items=32, seed=9), [NEW], [NEWER]])
each_model = pytest.mark.parametrize("name", ONLINE)


def spec_of(name):
    return name + ("," if ":" in name else ":") + TINY


@cache
def fitted_weights(name):
    return fitted(spec_of(name), HISTORY).weights()


def restored(name, weights=None, history=None, settings="", **context):
    model = ModelSpec.parse(spec_of(name) + settings).build()
    model.restore(history or history_of(HISTORY), weights or fitted_weights(name), Context(**context))
    return model


class Stream:
    """The history, then a minute for each list of sessions."""

    def __init__(self, minutes):
        self.sessions = sessions_of([*HISTORY, *(items for minute in minutes for items in minute)])
        self.bounds = np.cumsum([len(HISTORY), *map(len, minutes)])
        ticks = np.searchsorted(self.bounds, np.arange(self.sessions.size), side="right") - 1
        self.sessions.clicks["time"] = np.repeat(ticks * MINUTE, self.sessions.lengths)

    def until(self, minute):
        sessions = self.sessions.take(slice(self.bounds[minute])).packed()
        return Update(sessions, 0, minute * MINUTE, int(sessions.clicks["item"].max()) + 1)

    def teach(self, model, first=0, end=None):
        for minute in range(first, len(self.bounds) - 1 if end is None else end):
            sessions = self.sessions.take(slice(*self.bounds[minute : minute + 2]))
            model.learn(self.until(minute + 1)._replace(sessions=sessions, first_new=int(sessions.ids[0])))
        return model


def mixed(minutes):
    """Busy minutes, and quiet ones whose clicks wait for a later step."""
    return Stream([[*walks(2 if minute % 2 else 12, seed=minute), [3, NEW, NEWER]] for minute in range(minutes)])


def assert_same_weights(one, other):
    np.testing.assert_equal(one.weights(), other.weights())


@pytest.mark.parametrize(
    "name", [*ONLINE, "gru4rec:constrained_embedding=false", "gru4rec:constrained_embedding=false,embedding=4,layers=2"]
)
def test_new_items_are_listed_where_they_belong_and_are_read(name):
    model = Stream([[*walks(6, seed=minute), *[[3, NEW, NEWER]] * 6] for minute in range(30)]).teach(restored(name))
    assert firsts(model, [3], [3, NEW]) == [NEW, NEWER]


@each_model
def test_without_online_nothing_changes(name):
    model = restored(name, settings=",online=false")
    before = model.recommend(QUERIES, 10)
    np.testing.assert_equal(restored(name).recommend(QUERIES, 10), before)
    np.testing.assert_equal(mixed(3).teach(model).recommend(QUERIES, 10), before)
    assert model.merges_ticks
    assert not model.learns


@each_model
@pytest.mark.parametrize("boundary", [1, 4])
def test_weights_stored_at_any_boundary_go_on_exactly(name, boundary):
    stream = mixed(7)
    model = stream.teach(restored(name), end=boundary)
    stored = safetensors.numpy.load(safetensors.numpy.save(model.weights()))
    resumed = restored(name, stored, stream.until(boundary))
    np.testing.assert_equal(resumed.recommend(QUERIES, 10), model.recommend(QUERIES, 10))
    assert_same_weights(stream.teach(resumed, boundary), stream.teach(model, boundary))


def test_stored_weights_that_lack_a_part_of_the_training_state_are_refused_with_the_cure():
    weights = {name: array for name, array in fitted_weights("gru4rec").items() if name != "online.items"}
    with pytest.raises(InputError, match="train its bundle again"):
        restored("gru4rec", weights)


def test_an_older_bundle_catches_up_as_if_it_had_been_running():
    stream = mixed(5)
    assert_same_weights(restored("gru4rec", history=stream.until(5)), stream.teach(restored("gru4rec")))


def test_learning_changes_neither_the_weights_that_it_was_given_nor_those_that_it_gave():
    given = {name: array.copy() for name, array in fitted_weights("gru4rec").items()}
    model = restored("gru4rec", given)
    taken = model.weights()
    mixed(3).teach(model)
    np.testing.assert_equal([given, taken], [fitted_weights("gru4rec")] * 2)
    assert not np.array_equal(model.weights()["0.recurrent"], given["0.recurrent"])


@each_model
def test_lists_are_the_exact_top_of_the_learned_weights(name):
    model = mixed(4).teach(restored(name))
    table = model.item_table[: NEWER + 1]
    scores = model.vectors(QUERIES) @ table[:, :-1].T + table[:, -1]
    np.testing.assert_allclose(model.recommend(QUERIES, 5).scores, -np.sort(-scores)[:, :5], atol=1e-4)


def test_a_flood_costs_one_bounded_step_and_leaves_a_bounded_state(monkeypatch):
    sizes = []
    draw = step.Candidates.draw
    monkeypatch.setattr(step.Candidates, "draw", lambda *given: sizes.append(len(given[1])) or draw(*given))
    model = restored("gru4rec")
    sizes.clear()
    Stream([[list(range(30)) * 10] * 100]).teach(model)
    assert len(sizes) == 1
    assert step.MAX_NEW < sizes[0] <= step.MAX_CLICKS
    assert len(model.weights()["online.recent"]) == KEPT


@pytest.mark.parametrize(("exclude", "targets"), [("none", [3, 9, 3, 20]), ("last", [9, 3, 20]), ("seen", [9, 20])])
def test_it_does_not_train_on_targets_that_lists_may_not_show(exclude, targets, monkeypatch):
    model = restored("gru4rec", exclude=exclude)
    seen = []
    draw = step.Candidates.draw
    monkeypatch.setattr(step, "EARLIER_PER_NEW", 0)
    monkeypatch.setattr(step.Candidates, "draw", lambda *given: seen.extend(given[1].tolist()) or draw(*given))
    Stream([[[3, 3, 9, 3, 20]] * 10]).teach(model)
    assert seen == targets * 10


def test_items_that_a_list_may_not_show_are_not_its_negatives():
    examples = step.StepExamples(None, None, None, inputs=np.array([5, 7, 9, 8, 5]), lengths=np.array([3, 2]))
    scores = np.zeros((2, 3))
    examples.bar(scores, items=np.array([5, 7, 9]), count=2)
    assert np.isinf(scores).tolist() == [[False, True, True], [True, False, False]]


@each_model
def test_once_it_has_trained_a_session_of_unlearned_items_gets_a_list(name):
    model = restored(name)
    assert firsts(model, [99]) == [NO_ITEM]
    assert firsts(mixed(1).teach(model), [99]) != [NO_ITEM]


def test_clicks_slow_an_items_vector_only_where_the_catalogue_is_steady():
    def squares_of_item_0(item_lists):
        return fitted(spec_of("gru4rec"), item_lists).weights()["online.squares.items"][0]

    assert squares_of_item_0(HISTORY) > 50 * squares_of_item_0([*HISTORY, *[[NEW, NEWER]] * 25])


def test_every_item_of_a_flood_is_taken_in():
    model = Stream([[[NEWER]] + [[NEW]] * (2 * KEPT)]).teach(restored("gru4rec"))
    assert {NEW, NEWER} < set(model.recommend(Sessions.of([[3]]), 40).items[0])


def test_a_tick_without_clicks_changes_no_list():
    model = mixed(1).teach(restored("gru4rec"))
    before = model.recommend(QUERIES, 10)
    model.learn(Update(NO_SESSIONS, 10_000, 60 * MINUTE, NEWER + 1))
    np.testing.assert_equal(model.recommend(QUERIES, 10), before)


def test_a_long_sessions_state_is_rebuilt_from_the_same_click_whichever_list_is_asked_first():
    stream = mixed(3)
    bot = sessions_of([np.random.default_rng(0).integers(30, size=3 * RECENT_CLICKS).tolist()])
    bot.clicks["time"][-50:] = 3 * MINUTE
    one_by_one = stream.teach(restored("gru4rec"))
    at_once = stream.teach(restored("gru4rec"))
    for model in (one_by_one, at_once):
        model.item_table[:] *= 1e-3
        model._tensors["0.bias"][:, 16:32] = 8  # it forgets nearly nothing, so the first click read matters
    for end in range(len(bot.clicks) - 49, len(bot.clicks)):
        one_by_one.vectors(bot._replace(ends=np.array([end])))
    np.testing.assert_allclose(one_by_one.vectors(bot), at_once.vectors(bot), rtol=1e-4)
    made_up = Sessions.of([bot.clicks["item"][-RECENT_CLICKS - 50 :].tolist()])
    made_up.clicks["time"] = bot.clicks["time"][-RECENT_CLICKS - 50 :]
    np.testing.assert_allclose(at_once.vectors(made_up), at_once.vectors(bot), rtol=1e-4)


def test_a_worker_that_is_asked_for_no_list_makes_the_same_steps():
    clicks = [(visit, item, visit + place) for visit, walk in enumerate(HISTORY) for place, item in enumerate(walk)]
    split = split_at(100, *clicks, tick=10_000)
    events = split.events(split.first_seq, len(split.log))
    asked, not_asked = (engine_for(split, spec_of("gru4rec")) for _ in range(2))
    asked.step(events)
    not_asked.step(events, ask=np.zeros(events.size, np.bool_))
    (one,), (other,) = asked.models.values(), not_asked.models.values()
    assert one.weights()["online.steps"] > 2
    assert_same_weights(one, other)
