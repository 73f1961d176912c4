import numpy as np
import pytest

import nextclick
from nextclick.recommenders.interface import DAY, NO_ITEM, Context, Sessions, Update
from nextclick.recommenders.linear import regression, training_set
from nextclick.recommenders.spec import ModelSpec

N_ITEMS = 40


def fitted(model, item_lists, days=None):
    """Session i is clicked on `days[i]`, or else on day 0."""
    sessions = Sessions.of(item_lists)
    clicks = sessions.clicks.copy()
    clicks["seq"] = np.arange(len(clicks))
    clicks["time"] = 0 if days is None else np.repeat(days, sessions.lengths) * DAY
    recommender = ModelSpec.parse(model).build()
    recommender.fit(Update(sessions._replace(clicks=clicks), 0, 0, clicks["item"].max(initial=-1) + 1), Context())
    return recommender


def listed(model, prefix):
    return [item for item in model.recommend(Sessions.of([prefix]), 10).items[0] if item != NO_ITEM]


def matrix_of(model):
    weights = model.weights()
    matrix = np.zeros((N_ITEMS, N_ITEMS))
    rows = np.repeat(weights["items"], np.diff(weights["starts"]))
    matrix[rows, weights["items"][weights["columns"]]] = weights["values"]
    return matrix


def least_squares(item_lists, days, config):
    """The loss in the model's docstring, written out a row at a time and minimised by LAPACK."""
    one_hot = np.eye(N_ITEMS)
    inputs = list(one_hot * config.reg**0.5)
    targets = list(one_hot * 0)
    for items, day in zip(item_lists, days, strict=True):
        weight = np.exp((day - max(days)) / config.session_weight)
        held = one_hot[items].max(axis=0)
        inputs.append((config.alpha * weight) ** 0.5 * held / held.sum())
        targets.append((config.alpha * weight) ** 0.5 * held)
        for place, item in enumerate(items[:-1]):
            later = items[place + 1 :]
            ahead = np.exp(-np.arange(len(later)) / config.train_weight) @ one_hot[later]
            inputs.append(((1 - config.alpha) * weight) ** 0.5 * one_hot[item])
            targets.append(((1 - config.alpha) * weight) ** 0.5 * ahead)
    return np.linalg.lstsq(np.array(inputs), np.array(targets))[0]


@pytest.fixture(scope="module")
def history():
    random = np.random.default_rng(0)
    item_lists = [(random.zipf(1.3, random.integers(1, 9)) % N_ITEMS).tolist() for _ in range(400)]
    return item_lists, np.sort(random.integers(0, 12, len(item_lists)))


@pytest.mark.parametrize("model", ["slist", "slist@diginetica", "slist:alpha=0,train_weight=3", "slist:alpha=1,reg=1"])
@pytest.mark.parametrize(("tolerance", "error"), [(regression.TOLERANCE, 0.02), (1e-9, 1e-5)])
def test_the_matrix_minimises_the_loss(history, model, tolerance, error, monkeypatch):
    monkeypatch.setattr(regression, "TOLERANCE", tolerance)
    expected = least_squares(*history, ModelSpec.parse(model).config())
    errors = abs(matrix_of(fitted(model, *history)) - expected)
    assert (errors.max(axis=1) <= error * abs(expected).max(axis=1)).all()


def test_a_list_has_the_best_sums_of_the_sessions_fading_rows(history):
    model = fitted("slist:predict_weight=2", *history)
    prefix = [3, 7, 3, 11]
    expected = np.exp(-np.arange(4)[::-1] / 2) @ matrix_of(model)[prefix]
    items, scores = model.recommend(Sessions.of([prefix]), 10)
    assert items[0].tolist() == np.argsort(-expected)[:10].tolist()
    assert scores[0] == pytest.approx(expected[items[0]])


def test_a_row_keeps_its_weights_of_greatest_magnitude(history):
    whole = matrix_of(fitted("slist", *history))
    is_largest = abs(whole) >= np.sort(abs(whole))[:, -5, None]
    assert (matrix_of(fitted("slist:row_size=5", *history)) == whole * is_largest).all()


def test_past_the_limit_of_items_the_most_clicked_of_late_are_modelled_and_it_says_so(caplog):
    model = fitted("slist:max_items=2,session_weight=1", [[0, 1]] * 5 + [[2, 4, 3], [3, 2]], [0] * 5 + [9, 9])
    assert sorted(listed(model, [2, 4])) == [2, 3]
    assert listed(model, [0]) == []
    assert "only the 2 items most clicked of late, out of 5" in caplog.text


@pytest.mark.parametrize(("limit", "value"), [("MAX_PAIRS", 9), ("MAX_CLICKS", 5)])
def test_past_a_limit_of_the_history_the_newest_sessions_are_used_and_it_says_so(limit, value, monkeypatch, caplog):
    monkeypatch.setattr(training_set, limit, value)
    model = fitted("slist", [[0, 1], [2, 3], [4, 5]])
    assert model.weights()["items"].tolist() == [2, 3, 4, 5]
    assert "the newest 2 of 3 sessions" in caplog.text


def test_an_empty_history_gives_empty_lists():
    assert listed(fitted("slist", []), [0]) == []


def test_a_bundle_gives_the_lists_of_a_fresh_fit_under_a_horizon(shop_csv, tmp_path):
    bundle = nextclick.train(shop_csv, "slist", tmp_path / "bundle", keep="1d")
    lists = nextclick.replay(shop_csv, "slist", keep="1d").predictions["items"].to_list()
    assert nextclick.replay(shop_csv, bundle).predictions["items"].to_list() == lists
    assert nextclick.replay(shop_csv, "slist").predictions["items"].to_list() != lists


def test_it_reaches_its_authors_figures_on_yoochoose(shared_data):
    folder = shared_data / "yoochoose-1-64"
    table = nextclick.replay(folder / "train.tsv.gz", "slist", test=folder / "test.tsv.gz", protocol="published").table
    assert table["hr"].item() > 0.7088 - 0.005
    assert table["mrr"].item() > 0.3083 - 0.005
