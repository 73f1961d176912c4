import math

import numpy as np
import pytest

from nextclick.errors import ModelError
from nextclick.recommenders.interface import Recommender
from nextclick.recommenders.simple import SimpleRecommender
from tests.replays import served_ids, split_at

SPLIT = split_at(9000, ("h", "A", 0), ("h", "B", 1), (1, "A", 9000), (1, "B", 9001), k=2)


class Simple(SimpleRecommender):
    def __init__(self, score):
        self.scorer = score

    def score(self, session):
        return self.scorer()


class Arrays(Recommender):
    def __init__(self, items, scores=(2, 1)):
        self.row = items, scores

    def recommend(self, queries, k):
        return tuple(np.tile(part, (queries.size, 1)) for part in self.row)


class Scribbler(Arrays):
    def recommend(self, queries, k):
        queries.clicks["item"] = 0


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Simple(lambda: 1 / 0), r"Simple failed in recommend: ZeroDivisionError.*test_guard.py, line \d+"),
        (Simple(lambda: {"A": math.nan}), "Simple.*'A' as NaN"),
        (Simple(lambda: {"Z": 1}), "Simple.*unknown item 'Z'"),
        (Arrays([0, 1], [math.nan, 1]), "Arrays returned a NaN score"),
        (Arrays([0, 2]), "Arrays returned the unknown item number 2"),
        (Arrays([1, 1]), "Arrays returned a list that holds an item twice"),
        (Arrays([-1, 1]), "Arrays returned a list with a gap"),
        (Arrays([0.0, 1.0]), "Arrays returned items of type float64"),
        (Arrays([0], [1]), "Arrays returned items of shape"),
        (Scribbler([0, 1]), "Scribbler.*read-only"),
    ],
)
def test_a_faulty_plug_in_is_named_in_one_error(model, message):
    with pytest.raises(ModelError, match=message):
        served_ids(SPLIT, model)


def test_a_sound_plug_in_is_served():
    assert served_ids(SPLIT, Arrays([1, 0])) == [["B", "A"], ["B", "A"]]
