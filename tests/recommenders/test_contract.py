"""Every registered model goes through the public contract, and the contract catches models that break it."""

import random
from collections import Counter
from functools import cache

import numpy as np
import pytest

from nextclick.recommenders.counting.popularity import Popularity
from nextclick.recommenders.interface import NO_SESSIONS
from nextclick.recommenders.neural.gru4rec.config import GRU4RecConfig
from nextclick.recommenders.neural.gru4rec.model import GRU4Rec
from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.recommenders.spec import ModelSpec, model_class
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.models.contract import CHECKS, Contract, check_recommender, no_leak


@cache
def contract_of(name):
    return Contract(f"{name}:epochs=1,units=8" if "epochs" in ModelSpec.parse(name).parameters else name)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("name", MODELS)
def test_registered_model_keeps_the_contract(name, check):
    check(contract_of(name))


@pytest.mark.parametrize("name", MODELS)
def test_presets_and_the_ends_of_the_search_space_are_valid_parameters(name):
    model = model_class(name)
    for preset, parameters in model.presets.items():
        assert ModelSpec.parse(f"{name}@{preset}").parameters.items() >= parameters.items()
    for key, values in model.search_space.items():
        for value in values if isinstance(values, list) else values[:2]:
            assert ModelSpec.parse(name).changing({key: value}).parameters[key] == value


class Unseeded(SimpleRecommender):
    def score(self, session):
        return {item: random.random() for item in session}


class LearnsFromQueries(SimpleRecommender):
    def __init__(self):
        self.asked = Counter()

    def score(self, session):
        self.asked[session[-1]] += 1
        return {item: self.asked[item] for item in session}


class ReadsTheWholeBatch(Popularity):
    def recommend(self, queries, k):
        ranking = super().recommend(queries, k)
        ranking.items[:, 0], ranking.items[:, 1:] = queries.last_clicks["item"][-1], -1
        return ranking


class CountsOldClicksAgain(Popularity):
    def learn(self, update):
        super().learn(update._replace(first_new=0))


class NeverForgets(Popularity):
    def learn(self, update):
        super().learn(update._replace(forgotten=NO_SESSIONS))


class WorstFirst(Popularity):
    def recommend(self, queries, k):
        return tuple(np.flip(array, axis=1) for array in super().recommend(queries, k))


class ClaimsToMergeTicks(GRU4Rec):
    def __init__(self, config):
        super().__init__(GRU4RecConfig(epochs=1, units=8))
        self.merges_ticks = True

    def restore(self, history, weights, context):
        super().restore(history._replace(boundary=0), weights, context)


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (Unseeded, "longer one|unseeded"),
        (LearnsFromQueries, "longer one|tick by tick"),
        (ReadsTheWholeBatch, "later clicks|size of a batch"),
        (CountsOldClicksAgain, "tick by tick"),
        (NeverForgets, "tick by tick"),
        (ClaimsToMergeTicks, "tick by tick"),
        (WorstFirst, "best scores first"),
    ],
)
def test_a_broken_model_is_caught_and_named(model, fault):
    with pytest.raises(AssertionError, match=f"{model.__name__}.*({fault})"):
        check_recommender(model)


class ByLatestCategory(SimpleRecommender):
    def fit(self, history, context):
        self.category_of = context.category_of
        super().fit(history, context)

    def score(self, session):
        return {item: int(self.category_of(item, 2**60) or 0) for item in session}


def test_the_no_leak_check_would_notice_an_item_row_from_the_future(monkeypatch):
    no_leak(Contract(ByLatestCategory))
    monkeypatch.setattr(Catalogue, "boundary", property(lambda self: 2**60, lambda self, time: None), raising=False)
    with pytest.raises(AssertionError, match="item rows"):
        no_leak(Contract(ByLatestCategory))
