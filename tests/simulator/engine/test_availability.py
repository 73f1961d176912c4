"""Lists under an item table, against a plain filter of each model's whole ranking."""

from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.recommenders.interface import Sessions
from nextclick.recommenders.registry import MODELS
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.engine.list_rules import Wishes
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import MINUTE
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import MAX_K, Rules
from nextclick.simulator.protocol.split import Period, split_log
from tests.replays import engine_for, served_ids, split_at
from tests.support import START

K = 4
SHOP = synthetic_shop(clicks=5000, items=MAX_K, days=3, seed=1)
SPLIT = split_log(SHOP, Rules(k=K, tick=30 * MINUTE), Period(cut=int(SHOP.times[-250])))
PLUG_IN = f"{__name__}:Nearby"


class Nearby(SimpleRecommender):
    """Ranks all that it has learned. It fails if it is shown an item, and is then asked about an earlier click."""

    def fit(self, history, context):
        self.visible, self.learned = context.item_ids, set()
        super().fit(history, context)

    def add(self, session, item):
        self.learned.add(item)

    def recommend(self, queries, k):
        for seq in queries.last_clicks["seq"]:
            assert seq < 0 or len(self.visible) == SHOP.items[: seq + 1].max() + 1
        return super().recommend(queries, k)

    def score(self, session):
        return {item: -abs(int(item) - int(session[-1])) for item in self.learned}


@cache
def bundled(name):
    model = f"{name}:epochs=1,units=8" if "epochs" in ModelSpec.parse(name).parameters else name
    return NamedModel(name, fit_bundle(SPLIT.history, NamedModel.of(model), Resources(threads=1)))


def lists_of(name, split, size=1000, ask=None):
    engine = start_engine(split.history, [bundled(name)], Resources(threads=1)).engine
    steps = [engine.step(clicks, ask and ask(clicks)) for clicks, _ in batches(split, size=size)]
    return [[item for item in items if item >= 0] for step in steps for items in step.lists[:, 0].tolist()]


@cache
def whole_rankings(name):
    """Every item that the model ranks, and then every other that has been clicked."""
    return lists_of(name, replace(SPLIT, rules=msgspec.structs.replace(SPLIT.rules, k=MAX_K)))


@cache
def stocked(share):
    """The split with a table whose unavailable share is drawn anew at three clicks, and a mask for each click."""
    random = np.random.default_rng(0)
    times = SHOP.times[[0, -200, -120, -50]]
    available = np.array([random.permutation(len(SHOP.item_ids)) >= int(share * len(SHOP.item_ids)) for _ in times])
    rows = [
        pl.DataFrame({"item": SHOP.item_ids, "time": t, "available": a}) for t, a in zip(times, available, strict=True)
    ]
    by_click = available[np.searchsorted(times, SHOP.times[SPLIT.first_seq :], "right") - 1]
    return with_table(SPLIT, pl.concat(rows)), by_click


def with_table(split, rows):
    return replace(split, log=replace(split.log, item_table=ItemTable.of(rows)))


def stock(*rows):
    """Each row is an item, the seconds from the log's start, and whether it is available from then on."""
    frame = pl.DataFrame(rows, ["item", "time", "available"], orient="row")
    return frame.with_columns(time=START + 1000 * pl.col("time"))


@pytest.mark.parametrize("share", [0.3, 0.99])
@pytest.mark.parametrize("name", [*MODELS, PLUG_IN])
def test_a_list_is_the_best_k_available_items_of_the_whole_ranking(name, share):
    split, available = stocked(share)
    expected = [
        [item for item in items if its[item]][:K] for items, its in zip(whole_rankings(name), available, strict=True)
    ]
    lists = lists_of(name, split)
    assert lists == expected
    assert lists != [items[:K] for items in whole_rankings(name)]

    clicked_before = np.arange(len(SHOP.item_ids)) < len(SPLIT.history.log.item_ids)
    for items, its, current in zip(lists, available, SHOP.items[SPLIT.first_seq :], strict=True):
        assert len(items) >= min(K, len(set(np.flatnonzero(its & clicked_before)) - {current}))


@pytest.mark.parametrize("name", ["vstan", "gru4rec", PLUG_IN])
def test_batches_and_shards_change_no_list(name):
    split, _ = stocked(0.8)
    lists = lists_of(name, split)
    assert lists_of(name, split, size=3) == lists
    shard = lists_of(name, split, size=64, ask=lambda clicks: clicks.items % 3 == 0)
    assert shard == [items for items, item in zip(lists, SHOP.items[SPLIT.first_seq :], strict=True) if item % 3 == 0]


HISTORY = [("old", item, second) for second, item in enumerate("aaabbc")]


def test_a_row_holds_from_its_own_millisecond_and_an_item_that_is_not_named_is_available():
    split = split_at(100, *HISTORY, *((f"s{second}", "c", second) for second in (100, 101, 102, 103)), frozen=True)
    split = with_table(split, stock(("a", 101, False), ("a", 103, True), ("b", 500, False)))
    assert ["".join(items) for items in served_ids(split, "pop")] == ["abc", "bc", "bc", "abc"]


def test_an_item_that_is_first_clicked_in_the_replay_is_barred_too():
    split = with_table(split_at(100, *HISTORY, ("s", "new", 100), fill="none"), stock(("new", 0, False)))
    assert served_ids(split, "spop") == [["a", "b", "c"]]
    engine = engine_for(split, "spop")
    assert engine.recommend(Sessions.of([[3]], split.cut), ["new"])[0, 0, 0] == 0
    assert engine.recommend(Sessions.of([[3]], split.cut), ["other"])[0, 0, 0] == 3


def test_a_target_that_was_unavailable_for_its_list_is_a_miss_and_is_counted():
    clicks = [("s", "b", 100), ("s", "a", 110), ("s", "a", 111), ("t", "b", 120), ("t", "a", 130)]
    split = split_at(100, *HISTORY, *clicks, exclude="last")
    split = with_table(split, stock(("a", 0, False), ("a", 115, True), ("a", 125, False)))
    step = engine_for(split, "pop").step(split.events(split.first_seq, len(split.log)))
    assert step.grades.ranks[:, 0].tolist() == [0, 1]
    assert step.progress.unavailable_targets == 1


class Peeker(SimpleRecommender):
    """Asks what the last item's category will be at the end of time."""

    def fit(self, history, context):
        self.category_of, self.told = context.category_of, []
        super().fit(history, context)

    def score(self, session):
        self.told.append(self.category_of(session[-1], 2**60))
        return {}


@pytest.mark.parametrize(("frozen", "told"), [(False, ["tea", "tea", "gifts"]), (True, ["tea", "tea", "tea"])])
def test_a_model_is_told_no_category_from_after_the_boundary(frozen, told):
    split = split_at(100, *HISTORY, ("s", "a", 100), ("s", "a", 159), ("s", "a", 160), ("s", "b", 161), frozen=frozen)
    times = [START + 1000 * second for second in (1, 130, 161)]
    split = with_table(split, pl.DataFrame({"item": "a", "time": times, "category": ["tea", "gifts", "sale"]}))
    engine = engine_for(split, f"{__name__}:Peeker")
    engine.step(split.events(split.first_seq, len(split.log)))
    (guarded,) = engine.models.values()
    assert guarded._model.told[-4:] == [*told, None]
    assert [guarded._model.category_of("a", START + offset) for offset in (999, 1000)] == [None, "tea"]


def test_a_bundle_keeps_its_table_and_notices_its_loss(tmp_path):
    split, _ = stocked(0.3)
    fit_bundle(split.history, NamedModel.of("pop"), Resources(threads=1)).save(tmp_path / "bundle")
    assert Bundle.load(tmp_path / "bundle").history.log.item_table.card == split.log.item_table.card
    (tmp_path / "bundle" / "item_table.parquet").unlink()
    with pytest.raises(InputError, match=r"it has no item_table\.parquet"):
        Bundle.load(tmp_path / "bundle")


def test_wishes_narrow_and_lengthen_lists_which_are_graded_at_the_runs_k():
    split = split_at(100, *HISTORY, ("s", "c", 100), ("t", "c", 101), ("s", "b", 102), ("t", "b", 103), k=1)
    events = split.events(split.first_seq, len(split.log))
    step = engine_for(split, "pop").step(events, wishes=Wishes.of(2, [[0], [], [0, 1], [2]]))
    assert step.lists[:, 0].tolist() == [[1, 2], [0, 1], [2, -1], [0, 1]]
    assert step.grades.ranks[:, 0].tolist() == [1, 0]
