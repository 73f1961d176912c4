"""Outcome metrics against a plain calculation from the raw rows."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from msgspec import structs

from nextclick import replay, report
from nextclick.simulator.events.batch import CART
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import HOUR, MINUTE
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.replaying.embedded import open_run
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.scoring.attribution import Attribution
from tests.outcomes import counted_outcomes, expected_outcomes, with_outcomes
from tests.replays import engine_for, split_at
from tests.support import START


def figures(outcomes):
    return {name: (its.predictions, its.hr, its.mrr) for name, its in outcomes.measured().items()}


def assert_alike(found, expected):
    assert found.keys() == expected.keys()
    for name, its in expected.items():
        assert found[name] == pytest.approx(its)


@pytest.fixture(scope="module")
def events(shop):
    return with_outcomes(shop)


@pytest.mark.parametrize(
    ("options", "gap"),
    [({}, HOUR), ({"gap": "4m", "score": "last"}, 4 * MINUTE), ({"exclude": "none", "k": 3}, HOUR)],
    ids=str,
)
def test_the_figures_are_those_of_the_raw_rows(events, tmp_path, options, gap):
    result = replay(events, ["sr", "pop"], out=tmp_path / "run", **options)
    predictions = pl.read_parquet(tmp_path / "run" / "predictions.parquet")
    for name, model in result.summary.models.items():
        lists = predictions.filter(model=name)
        expected = expected_outcomes(events, lists, gap)
        assert 10 < expected["revenue"][0] < expected["purchase"][0]
        assert_alike(figures(model.outcomes), expected)
        assert (lists["carted"].sum(), lists["purchased"].sum()) == (expected["cart"][0], expected["purchase"][0])


def test_on_ga4_with_the_prices_of_its_item_table(shared_data, tmp_path):
    items = shared_data / "items" / "ga4.csv"
    options = {"cut": "2021-01-05", "until": "2021-01-19", "items": items, "out": tmp_path / "run"}
    outcomes = replay(shared_data / "ga4", ["sr"], **options).summary.models["sr"].outcomes
    raw = pl.read_parquet(shared_data / "ga4" / "events.parquet").filter(pl.col("event_time") < pl.date(2021, 1, 19))
    events = raw.join(pl.read_csv(items), on="item_id", how="left", maintain_order="left").select(
        "price", session="session_id", item="item_id", event="event_type", time=pl.col("event_time").dt.epoch("ms")
    )
    assert_alike(figures(outcomes), expected_outcomes(events, pl.read_parquet(tmp_path / "run/predictions.parquet")))
    assert outcomes.revenue.predictions > 100


def test_outcomes_change_no_other_figure(events):
    with_them, without = (replay(log, ["sr"]).summary for log in (events, events.filter(event="view")))
    assert (with_them.log_digest, with_them.models["sr"].mrr) == (without.log_digest, without.models["sr"].mrr)
    assert without.models["sr"].outcomes is None


def test_an_item_table_overrules_the_logs_prices(events):
    table = events.select("item").unique().with_columns(price=5.0)
    outcomes = replay(events, ["sr"], items=table).summary.models["sr"].outcomes
    assert outcomes.revenue.predictions == outcomes.purchase.predictions
    assert outcomes.revenue.hr == pytest.approx(outcomes.purchase.hr)


def test_lifts_and_differences_are_from_the_baseline_and_a_report_repeats_them(events, tmp_path):
    models = replay(events, ["sr", "pop"], baseline="pop", test_days=2, out=tmp_path / "run").summary.models
    ours, theirs = (models[name].outcomes.purchase for name in ("sr", "pop"))
    assert ours.differences["hr"].value == pytest.approx(ours.hr - theirs.hr)
    assert ours.lift["hr"].value == pytest.approx(ours.hr / theirs.hr - 1)
    assert ours.intervals["hr"][0] < ours.hr < ours.intervals["hr"][1]
    assert not theirs.lift
    (comparison,) = report(tmp_path / "run").summary.comparisons
    assert comparison.models["sr"].outcomes == models["sr"].outcomes


def counted(split, size, deliveries=1, restore_every=None):
    engine = engine_for(split, "sr")
    run = open_run(split, name_models(["sr"]))
    for number, (events, _) in enumerate(batches(split, size=size)):
        step = engine.step(events)
        outcomes = step.outcomes._replace(events=np.tile(step.outcomes.events, deliveries))
        run.observe(structs.replace(step, outcomes=outcomes), np.zeros(0))
        if restore_every and number % restore_every == 0:
            state = run.scoreboard.attribution.state()
            run.scoreboard.attribution = Attribution(1, split.rules.k, split.rules.gap)
            run.scoreboard.attribution.restore(state)
    totals = counted_outcomes(run.scoreboard.standings().scores["sr"])
    assert_alike(totals, figures(run.finish().models["sr"].outcomes))
    return totals


def test_batches_repeated_deliveries_and_restores_change_nothing(events):
    split = load_split(events, {"gap": "10m"})
    assert counted(split, 8192) == counted(split, 3) == counted(split, 50, deliveries=2) == counted(split, 7, 1, 5)


def test_reloads_keep_a_session_open_for_its_purchase():
    others = [(f"s{second}", item, second) for second in range(100, 9000) for item in "AB"]
    reloads = [("slow", "B", second) for second in range(11, 9000, 50)]
    split = split_at(10, ("h", "A", 0), ("h", "B", 1), ("slow", "A", 10), *reloads, *others, gap=MINUTE, exclude="last")
    cart = pl.DataFrame({"session": "slow", "item": "B", "time": START + 8_990_000, "kind": np.uint8([CART])})
    assert counted(replace(split, log=replace(split.log, outcomes=cart)), 500) == {"cart": (1, 1, 1)}


def test_only_the_open_sessions_are_held():
    split = load_split(synthetic_shop(clicks=60_000, items=100, days=30), {"test_days": 28})
    engine = engine_for(split, "pop")
    attribution = Attribution(1, split.rules.k, split.rules.gap)
    held = []
    for events, _ in batches(split, size=500):
        attribution.add(engine.step(events))
        held.append(len(attribution.state()["seq"]))
    assert 0 < max(held) < 8000
