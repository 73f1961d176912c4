import numpy as np
import pytest

from nextclick.recommenders.counting.pair_runs import PAIR_RUN
from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.hybrid.signals.graph import LINKS, ORIGINS, ItemGraph
from nextclick.recommenders.interface import NO_ITEM, Ranking

N_ITEMS = 80


@pytest.fixture
def weights():
    return np.random.default_rng(0).permutation(N_ITEMS**2).reshape(N_ITEMS, N_ITEMS) + 1


@pytest.fixture
def graph(weights):
    table = PairTable(np.ones(1))
    table.add(
        np.array([(*place, 0, 1, weight) for place, weight in np.ndenumerate(weights)], PAIR_RUN), N_ITEMS, N_ITEMS
    )
    graph = ItemGraph(table, unit=1000)
    graph.refresh(np.arange(N_ITEMS), N_ITEMS)
    return graph


def test_a_step_is_a_product_with_each_items_strongest_links_to_others(graph, weights):
    np.fill_diagonal(weights, 0)
    weights *= weights >= np.sort(weights)[:, -LINKS, None]
    scores = np.linspace(1, 0.1, N_ITEMS, dtype=np.float32)
    expected = scores[:ORIGINS] @ (weights / (weights.sum(axis=1, keepdims=True) + 1000))[:ORIGINS]
    reached = graph.step(Ranking(np.arange(N_ITEMS, dtype=np.int32)[None], scores[None]), 10)
    assert reached.items[0].tolist() == np.argsort(-expected)[:10].tolist()
    assert reached.scores[0] == pytest.approx(np.sort(expected)[::-1][:10])


def test_nothing_is_reached_from_an_empty_list_or_an_unknown_item(graph):
    origins = Ranking(np.array([[NO_ITEM], [1 << 20]], np.int32), np.array([[0], [1]], np.float32))
    assert (graph.step(origins, 5).items == NO_ITEM).all()
