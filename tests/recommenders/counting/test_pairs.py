import numpy as np
import pytest

from nextclick.recommenders.counting.pairs import PairTable
from nextclick.recommenders.hybrid.config import HybridConfig
from nextclick.recommenders.hybrid.parts import Parts
from nextclick.recommenders.interface import RECENT_CLICKS, Context, Sessions, Update
from nextclick.recommenders.spec import ModelSpec
from tests import oracle
from tests.recommenders.neural.support import history_of, sessions_of
from tests.replays import served_lists, split_at

CONTEXT = Context(item_ids=[str(item) for item in range(10_000)])
LEARNERS = {
    "sr": lambda: ModelSpec.parse("sr").build(),
    "itemknn": lambda: ModelSpec.parse("itemknn").build(),
    "hybrid": lambda: Parts(HybridConfig(gru="none")),
}


@pytest.fixture
def additions(monkeypatch):
    """Each table that is added to, with the number of pairs."""
    made = []
    add = PairTable.add

    def counted(table, runs, *sizes):
        made.append((table, int((runs["end"] - runs["first"]).sum())))
        return add(table, runs, *sizes)

    monkeypatch.setattr(PairTable, "add", counted)
    return made


def cells(additions):
    return sum(table.rows.spans["length"].sum() for table in {table for table, _ in additions})


@pytest.mark.parametrize("name", LEARNERS)
def test_forgotten_pairs_leave_the_tables(name, additions):
    item_lists = (np.random.default_rng(0).integers(20, size=(300, 5)) + np.arange(300)[:, None]).tolist()
    LEARNERS[name]().fit(history_of(item_lists[200:]), CONTEXT)
    never_knew_them = cells(additions)
    additions.clear()

    model = LEARNERS[name]()
    history = history_of(item_lists)
    model.fit(history, CONTEXT)
    assert cells(additions) > 2 * never_knew_them
    model.learn(Update(Sessions.of([]), 1500, 0, history.n_items, history.sessions.take(slice(200))))
    assert cells(additions) == never_knew_them


@pytest.mark.parametrize(("name", "pairs_per_click"), [("sr", 45), ("itemknn", 4 * RECENT_CLICKS), ("hybrid", 100)])
def test_a_crawlers_click_touches_only_the_pairs_that_it_changes(name, pairs_per_click, additions):
    crawler = sessions_of([range(600)])
    model = LEARNERS[name]()
    model.fit(Update(crawler._replace(ends=np.array([500])), 0, 0, 600), CONTEXT)
    additions.clear()
    for seq in range(500, 600):
        model.learn(Update(crawler._replace(ends=np.array([seq + 1])), seq, 0, 600))
    assert 0 < sum(pairs for _, pairs in additions) <= 100 * pairs_per_click


@pytest.mark.parametrize("tick", [60_000, 2_500_000])
def test_crawlers_that_come_back_to_items_and_are_forgotten_match_brute_force(tick):
    random = np.random.default_rng(0)
    crawlers = [(bot, random.zipf(1.2) % 150, click * 10 + bot) for bot in range(2) for click in range(280 + 40 * bot)]
    people = [(f"person {click // 3}", random.integers(30), 2000 + 150 * click) for click in range(60)]
    split = split_at(2400, *crawlers, *people, fill="none", tick=tick, keep=3_600_000)
    assert served_lists(split, "itemknn") == oracle.live_lists(split, oracle.itemknn)
