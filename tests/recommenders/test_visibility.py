"""What a plug-in is handed, and when it is taught."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextclick import Ranking, Recommender, check_recommender
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from tests.replays import engine_for, served_lists, split_at, splits


def no_lists(queries, k):
    return Ranking(np.full((queries.size, k), -1), np.zeros((queries.size, k)))


class Spy(Recommender):
    """Keeps all that each call lets it see."""

    def fit(self, history, context):
        self.ids, self.asked, self.taught = context.item_ids, [], []

    def learn(self, update):
        self.taught.append((update.boundary, np.append(update.sessions.clicks, update.forgotten.clicks), len(self.ids)))

    def recommend(self, queries, k):
        self.asked += [(last, queries.clicks.copy(), len(self.ids)) for last in queries.last_clicks if last["seq"] >= 0]
        return no_lists(queries, k)


def require_no_future(split, batch_size):
    spy, log, tick = Spy(), split.log, split.rules.tick
    served_lists(split, spy, batch_size)
    assert sorted(last["seq"] for last, _, _ in spy.asked) == list(range(split.first_seq, len(log)))
    for last, clicks, n_ids in spy.asked:
        end_of_tick = last["time"] - (last["time"] - split.cut) % tick + tick
        later = clicks[clicks["seq"] > last["seq"]]
        own_later = later[log.sessions[later["seq"]] == log.sessions[last["seq"]]]
        assert clicks["time"].max() < end_of_tick
        assert (own_later["time"] - last["time"] > split.rules.gap).all()  # the visitor's next session is another
        assert n_ids == log.items[: last["seq"] + 1].max() + 1
    for boundary, clicks, n_ids in spy.taught:
        assert (clicks["time"] < boundary).all()
        assert n_ids == log.items[: log.index_at(boundary)].max() + 1


@given(split=splits(), batch_size=st.sampled_from([1, 7, 1000]))
def test_a_plug_in_is_handed_nothing_from_the_future(split, batch_size):
    require_no_future(split, batch_size)


def test_nor_is_it_for_a_session_too_long_to_copy():
    clicks = [(click % 2, click % 300, 100 + click / 10) for click in range(1000)]
    require_no_future(split_at(100, ("h", 0, 0), *clicks), 1000)


class Drifting(Recommender):
    """Takes one gradient step an update, so that merging two ticks changes it."""

    def fit(self, history, context):
        self.scores = np.zeros(1000)

    def learn(self, update):
        clicks = update.sessions.packed().clicks
        shares = np.bincount(clicks["item"][clicks["seq"] >= update.first_new], minlength=1000)
        self.scores += 0.3 * (shares - self.scores)

    def recommend(self, queries, k):
        best = np.argsort(-self.scores, kind="stable")[:k]
        best = np.where(self.scores[best] > 0, best, -1)
        return Ranking(np.tile(best, (queries.size, 1)), np.tile(self.scores[best] * (best >= 0), (queries.size, 1)))

    def weights(self):
        return {"scores": self.scores}

    def restore(self, history, weights, context):
        self.scores = weights["scores"]


@pytest.mark.parametrize("shard", [0, 1])
def test_a_plug_in_that_takes_gradient_steps_gives_the_same_lists_on_any_worker(shop, shard):
    split = split_log(shop, Rules(fill="none"))
    embedded, engine = served_lists(split, Drifting()), engine_for(split, Drifting())
    for clicks, _ in batches(split, size=333):
        step = engine.step(clicks, shop.sessions[clicks.first_seq :][: clicks.size] % 2 == shard)
        lists = [[item for item in items if item >= 0] for items in step.lists[:, 0].tolist()]
        assert lists == [embedded[seq] for seq in step.asked]


def test_such_a_plug_in_keeps_the_contract():
    check_recommender(Drifting)
