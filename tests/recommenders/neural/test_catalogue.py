import numpy as np
import pytest

from nextclick.recommenders.interface import NO_ITEM
from nextclick.recommenders.neural.catalogue import bounds
from nextclick.recommenders.neural.catalogue.index import ItemIndex


@pytest.mark.parametrize(("n_queries", "threads"), [(1, 1), (200, 2)])
@pytest.mark.parametrize("offset", [0, 1000], ids=["spread", "closer than the rounding"])
def test_lists_equal_a_full_sort_with_ties_to_the_lower_item(n_queries, threads, offset):
    rng = np.random.default_rng(0)
    table = (offset + rng.integers(-9, 10, (5000, 7))).astype(np.float32)  # whole numbers, so sums are exact
    vectors = rng.choice([-3, -1, 2, 5], (n_queries, 6)).astype(np.float32)
    known = rng.random(5000) < 0.9
    scores = np.where(known, vectors @ table[:, :-1].T + table[:, -1], -np.inf)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :20]

    ranking = ItemIndex(table, known).top(vectors, 20, threads)

    assert np.array_equal(ranking.items, expected)
    assert np.array_equal(ranking.scores, np.take_along_axis(scores, expected, axis=1))


def test_a_small_catalogue_is_padded_and_a_vector_of_zeros_gets_no_list():
    table = np.array([[1, 0], [3, -1]], np.float32)
    items, scores = ItemIndex(table, np.ones(2, np.bool_)).top(np.array([[-1], [0]], np.float32), 3)
    assert items.tolist() == [[0, 1, NO_ITEM], [NO_ITEM] * 3]
    assert scores.tolist() == [[-1, -4, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("n_queries", "n_items", "units"), [(1, 1, 1), (1, 70, 1), (3, 1, 5), (40, 900, 2), (9, 300, 4096)]
)
def test_no_score_is_above_its_bound(n_queries, n_items, units):
    rng = np.random.default_rng(0)
    queries, table = (
        (rng.standard_normal((n, units + 1)) * rng.lognormal(0, 3, (n, 1))).astype(np.float32)
        for n in (n_queries, n_items)
    )
    queries[:, -1] = 1
    rows = np.arange(n_items)
    items = bounds.RoundedItems.blank(units).with_room(n_items)
    items.write(table, rows, rows)
    found = bounds.upper_bounds(bounds.rounded(queries, np.arange(n_queries)), items, 0, len(items.words))
    slack = found[:, :n_items] - queries.astype(float) @ table.T
    assert np.isnan(found[:, n_items:]).all()
    assert (slack >= 0).all()
    assert (slack < 0.06 * np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(table, axis=1))).all()


@pytest.mark.parametrize("k", [1, 20, 700])
def test_repeated_vectors_and_long_lists_equal_a_full_sort(k):
    rng = np.random.default_rng(1)
    table = rng.integers(-50, 50, (3000, 9)).astype(np.float32)
    vectors = rng.integers(1, 9, (150, 8)).astype(np.float32)[rng.integers(150, size=400)]
    expected = np.argsort(-(vectors @ table[:, :-1].T + table[:, -1]), axis=1, kind="stable")[:, :k]
    assert np.array_equal(ItemIndex(table, np.ones(3000, np.bool_)).top(vectors, k).items, expected)


@pytest.mark.parametrize("units", [3, 100, 128, 300])
def test_a_vector_finds_itself_although_that_product_is_the_largest_that_sixteen_bits_must_hold(units):
    rng = np.random.default_rng(0)
    signs = np.unique(rng.choice([-1, 1], (200, units)), axis=0).astype(np.float32)
    index = ItemIndex(np.pad(signs, ((0, 0), (0, 1))), np.ones(len(signs), np.bool_))
    assert index.top(signs, 1).items.ravel().tolist() == list(range(len(signs)))
