import numpy as np
import pytest

from nextclick.recommenders.hybrid.signals.categories import LEADERS, Categories, _recount
from nextclick.recommenders.hybrid.signals.shares import WHOLE
from nextclick.recommenders.interface import NO_ITEM, NO_SESSIONS, Context, Sessions, Update

ITEM_IDS = ["tea", "cup", "pot", "jug", "hat"]
CLICKS = np.array([5, 1, 9, 2, 3])


def category_of(item_id, time):
    """The cup is moved at time 10, and the hat has no category."""
    return {"tea": "food", "cup": "food" if time < 10 else "china", "pot": "china", "jug": "food"}.get(item_id)


def click_on(categories, items, time, clicks=CLICKS, forgotten=NO_SESSIONS):
    categories.learn(Update(Sessions.of([items], time), -1, time + 1, len(ITEM_IDS), forgotten), clicks)


def leaders(categories, item, recent_clicks=(0, 0, 0, 0, 0)):
    (listed,) = categories.leaders(categories.of(np.array([item], np.int32)), np.array(recent_clicks), CLICKS)
    return listed[listed != NO_ITEM].tolist()


def test_an_item_has_the_category_of_its_latest_click_until_it_is_forgotten():
    categories = Categories(Context(item_ids=ITEM_IDS, category_of=category_of))
    click_on(categories, [0, 1, 2, 3, 4], time=0)
    assert [leaders(categories, item) for item in (0, 2, 4, 99)] == [[0, 3, 1], [2], [], []]
    click_on(categories, [1], time=10)
    assert [leaders(categories, item, (0, 1, 0, 0, 0)) for item in (0, 2)] == [[0, 3], [1, 2]]
    click_on(categories, [2], time=11, clicks=np.array([5, 1, 9, 0, 3]), forgotten=Sessions.of([[3, 0]]))
    assert [leaders(categories, item) for item in (0, 3)] == [[0], []]


def test_forgetting_compiles_no_second_form_of_a_kernel():
    categories = Categories(Context(item_ids=ITEM_IDS, category_of=category_of))
    click_on(categories, [0, 1, 2, 3, 4], time=0)
    click_on(categories, [2], time=1, forgotten=Sessions.of([[3, 0]]))
    assert len(_recount.signatures) == 1


def test_the_leaders_equal_a_recount_as_items_rise_fall_and_move():
    random = np.random.default_rng(0)
    names = random.choice(3, 600, p=[0.75, 0.2, 0.05])
    categories = Categories(Context(item_ids=range(600), category_of=lambda item, time: str(names[item])))
    clicks = np.zeros(600, np.int64)
    recent_clicks = np.zeros(600, np.int64)
    for time in range(300):
        items = np.unique(random.integers(600, size=300 if time % 50 == 0 else 8))
        if time % 20 == 0:
            names[items[0]] = random.integers(3)
        clicks[items] += 1
        recent_clicks[items] += random.integers(1, 20, len(items))
        recent_clicks = random.binomial(recent_clicks, 0.9)
        categories.learn(Update(Sessions.of([items], time), -1, time + 1, 600), clicks)
        order = np.lexsort((-clicks, -recent_clicks))
        for item in items[:2]:
            (listed,) = categories.leaders(categories.of(np.array([item], np.int32)), recent_clicks, clicks)
            expected = order[(names[order] == names[item]) & (clicks[order] > 0)][:LEADERS]
            assert listed[listed != NO_ITEM].tolist() == expected.tolist()


def test_a_candidate_gets_the_share_of_its_category():
    categories = Categories(Context(item_ids=ITEM_IDS, category_of=category_of))
    click_on(categories, [0, 1, 2, 3, 4], time=0)
    numbers = categories.of(np.array([[0, 2, 1, 4, NO_ITEM]], np.int32))
    weights = np.array([[4, 1, 1, 2, 9]], np.float32)
    shares = np.zeros((1, 4), np.float32)
    categories.write_shares(numbers, weights, np.array([[3, 2, 4, NO_ITEM]], np.int32), shares)
    assert (shares / WHOLE).tolist() == [[5 / 8, 1 / 8, 0, 0]]


def test_a_categorys_share_of_all_clicks_follows_moves_and_forgetting():
    def popularity():
        shares = np.zeros((1, 4), np.float32)
        categories.write_popularity(np.array([[0, 2, 4, NO_ITEM]], np.int32), shares)
        return shares[0] / WHOLE

    categories = Categories(Context(item_ids=ITEM_IDS, category_of=category_of))
    click_on(categories, [0, 1, 2, 3, 4], time=0)
    assert popularity() == pytest.approx([8 / 20, 9 / 20, 0, 0])
    click_on(categories, [1], time=10, clicks=np.array([4, 2, 9, 0, 3]), forgotten=Sessions.of([[3, 0, 3]]))
    assert popularity() == pytest.approx([4 / 18, 11 / 18, 0, 0])


def test_the_most_telling_category_is_the_one_furthest_above_chance():
    categories = Categories(Context(item_ids=ITEM_IDS, category_of=category_of))
    click_on(categories, [0, 1, 2, 3, 4], time=0, clicks=np.array([90, 1, 5, 1, 3]))
    trails = np.array([[0, 0, 0, 2], [0, 3, NO_ITEM, NO_ITEM], [4, NO_ITEM, NO_ITEM, NO_ITEM]], np.int32)
    telling = categories.most_telling(categories.of(trails))
    assert telling.tolist() == categories.of(np.array([2, 0, 4])).tolist()
