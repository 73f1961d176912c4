import json

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.jobs.train import train_bundle
from nextclick.simulator.events.times import DAY, HOUR, format_time, parse_duration, parse_time
from nextclick.simulator.experiments.retraining import longest_cycle, search_cycles
from nextclick.simulator.experiments.staleness import measure_staleness
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.reports.staleness_page import advice, staleness_page
from nextclick.simulator.scoring.intervals import Estimate
from tests.support import nextclick

CUT = "2024-03-07"
ONE_THREAD = Resources(1)


def replayed(log, model, folder=None, **options):
    named_models = name_models([model])
    return evaluate(load_split(log, {"cut": CUT, **options}, named_models), named_models, ONE_THREAD, folder).models[
        str(model)
    ]


def trained(log, model, age, folder):
    train_bundle(log, model, folder, {"cut": format_time(parse_time(CUT) - parse_duration(age))})
    return folder


def test_a_bundle_gives_its_list_rules_but_is_never_frozen_when_live(shop_csv, tmp_path):
    train_bundle(shop_csv, "sr", tmp_path, {"cut": CUT, "k": 8, "exclude": "seen", "frozen": True})
    run = measure_staleness(shop_csv, [tmp_path], {"cut": CUT}, ONE_THREAD, "0", "90%").live_run
    assert run.models[str(tmp_path)].mrr == replayed(shop_csv, "sr", k=8, exclude="seen").mrr


@pytest.mark.parametrize("model", ["stan", "sr", "gru4rec:epochs=1"])
def test_each_age_equals_a_separate_frozen_replay_of_a_model_trained_to_that_age(shop_csv, tmp_path, model):
    result = measure_staleness(shop_csv, [model], {"cut": CUT}, ONE_THREAD, "1d,2d", "90%")
    separate = {"live": replayed(shop_csv, model)} | {
        age: replayed(shop_csv, trained(shop_csv, model, age, tmp_path / age), frozen=True) for age in ("0", "1d", "2d")
    }
    rows = result.table().rows_by_key("age", named=True, unique=True)
    assert list(rows) == list(separate)
    assert result.models[model].has_weights == model.startswith("gru4rec")
    assert result.models[model].trains_live == model.startswith("gru4rec")
    assert ("Learning live is worth" in str(advice(result))) == model.startswith("gru4rec")
    for age, its in separate.items():
        assert [rows[age][metric] for metric in ("hr", "mrr", "ndcg")] == pytest.approx([its.hr, its.mrr, its.ndcg])
        assert rows[age]["loss"] == pytest.approx(1 - its.mrr / separate["live"].mrr)


def test_unseen_loss_is_what_the_live_model_gained_on_items_newer_than_the_old_one(shop, shop_csv, tmp_path):
    result = measure_staleness(shop_csv, ["sr"], {"cut": CUT}, ONE_THREAD, "2d", "90%", "hr")
    replayed(shop_csv, "sr", tmp_path / "live")
    replayed(shop_csv, trained(shop_csv, "sr", "2d", tmp_path / "bundle"), tmp_path / "old", frozen=True)
    live, old = (pl.read_parquet(tmp_path / run / "predictions.parquet") for run in ("live", "old"))
    known = shop.to_frame().filter(pl.col("time") < parse_time(CUT) - 2 * DAY)["item"]
    unseen = ~live["target"].is_in(known.implode())
    live_hits, old_hits = live["rank"] > 0, old["rank"] > 0
    aged = result.models["sr"].ages[-1]
    assert aged.unseen_target_share == pytest.approx(unseen.mean())
    lost = live_hits.filter(unseen).sum() - old_hits.filter(unseen).sum()
    assert 0 < aged.unseen_loss.value == pytest.approx(lost / live_hits.sum())


def test_an_interval_within_the_test_period_has_the_loss_of_a_model_that_learns_that_often(shop_csv):
    result = measure_staleness(shop_csv, ["sr"], {"cut": CUT}, ONE_THREAD, "0", "2%")
    retraining, live = result.models["sr"].retraining, result.live_run.models["sr"]
    assert parse_duration(retraining.every) < DAY
    assert retraining.loss.value == pytest.approx(1 - replayed(shop_csv, "sr", tick=retraining.every).mrr / live.mrr)
    assert retraining.loss.value <= 0.02


@pytest.mark.parametrize(("ages", "max_loss"), [("0", "2%"), ("6m", "90%")])
def test_the_advice_is_a_marked_point_of_the_plot_and_a_bold_cell(shop_csv, ages, max_loss):
    result = measure_staleness(shop_csv, ["sr"], {"cut": CUT}, ONE_THREAD, ages, max_loss)
    callout, chart, _, table, _ = staleness_page(result).sections[0].blocks
    (series,), loss = chart.series, result.models["sr"].retraining.loss
    every = series.x[series.chosen]
    assert callout.sentences[0].startswith(f"Retrain sr every {every}; it then loses {loss.value:.1%}")
    assert series.y[series.chosen] == loss.value
    assert [heading for heading, cell in zip(table.headings, table.cells[0], strict=True) if cell.strong] == [every]
    assert every == "1d 6m" if ages == "6m" else series.x[-1] == "1d" != every


def test_a_model_passes_through_every_younger_age():
    losses = {days * DAY: Estimate(loss) for days, loss in [(1, 0.01), (2, 0.04), (4, 0.09), (8, 0.02)]}
    assert [longest_cycle(losses, limit).every for limit in (0.01, 0.05, 0.1)] == ["1d", "2d", "8d"]
    assert longest_cycle(losses, 0.005) is None


@pytest.mark.parametrize(("limit", "every"), [(0.001, None), (0.025, "2h"), (0.5, "6h")])
def test_the_search_finds_the_longest_cycle_within_the_limit(limit, every):
    cycles = [hours * HOUR for hours in (1, 2, 3, 6)]
    assert search_cycles(cycles, lambda cycle: Estimate(cycle / HOUR / 100), limit).every == every


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"ages": "30d"}, "30d old would have nothing to fit on"),
        ({}, {"ages": "1d,soon"}, "not a duration"),
        ({}, {"max_loss": "5"}, "--max-loss"),
        ({}, {"max_loss": "nan"}, "--max-loss"),
        ({}, {"metric": "auc"}, "--metric"),
        ({"protocol": "published"}, {}, "live protocol"),
    ],
)
def test_bad_input_is_refused(shop_csv, options, arguments, message):
    with pytest.raises(InputError, match=message):
        measure_staleness(shop_csv, ["pop"], options, ONE_THREAD, **arguments)


def test_the_command_counts_the_test_day_into_the_interval_and_writes_a_plot(shop_csv, tmp_path):
    arguments = ["-m", "sr", "--ages", "1d", "--max-loss", "90%", "--out", tmp_path, "--json"]
    result = nextclick("staleness", shop_csv, *arguments)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["models"]["sr"]["retraining"]["every"] == "2d"
    page = (tmp_path / "staleness.html").read_text()
    assert "Retrain sr every 2d" in page
    assert page.count("data-chart=") == 2


def test_on_globo_live_beats_frozen_and_frozen_beats_a_day_old(shared_data):
    log, options = shared_data / "globo" / "clicks.parquet", {"cut": "2017-10-04T12:00", "until": "2017-10-04T14:00"}
    result = measure_staleness(log, ["stan"], options, ONE_THREAD, "1d", "99%")
    live, frozen, old = (its.accuracy["hr"] for its in result.models["stan"].ages)
    assert live.low > frozen.high
    assert frozen.low > old.high
