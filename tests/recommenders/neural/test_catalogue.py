import numpy as np
import pytest
import torch

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.neural import catalogue
from nextclick.recommenders.neural.catalogue import Catalogue


@pytest.fixture(params=[torch.bfloat16, torch.float32], autouse=True)
def either_precision(request, monkeypatch):
    monkeypatch.setattr(catalogue, "product_dtype", lambda device: request.param)


@pytest.mark.parametrize(("n_queries", "threads"), [(1, 1), (200, 2)])
@pytest.mark.parametrize("offset", [0, 1000], ids=["spread", "closer than the rounding"])
def test_lists_equal_a_full_sort_with_ties_to_the_lower_item(n_queries, threads, offset):
    rng = np.random.default_rng(0)
    table = (offset + rng.integers(-9, 10, (5000, 7))).astype(np.float32)  # whole numbers, so sums are exact
    vectors = rng.choice([-3, -1, 2, 5], (n_queries, 6)).astype(np.float32)
    known = rng.random(5000) < 0.9
    scores = np.where(known, vectors @ table[:, :-1].T + table[:, -1], -np.inf)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :20]

    ranking = Catalogue(table, known).top(vectors, 20, threads)

    assert np.array_equal(ranking.items, expected)
    assert np.array_equal(ranking.scores, np.take_along_axis(scores, expected, axis=1))


def test_a_small_catalogue_is_padded_and_a_vector_of_zeros_gets_no_list():
    table = np.array([[1, 0], [3, -1]], np.float32)
    items, scores = Catalogue(table, np.ones(2, np.bool_)).top(np.array([[-1], [0]], np.float32), 3)
    assert items.tolist() == [[0, 1, NO_ITEM], [NO_ITEM] * 3]
    assert scores.tolist() == [[-1, -4, 0], [0, 0, 0]]
