"""`--items`, from the option to the results."""

import polars as pl
import pytest

import nextclick
from nextclick.errors import InputError
from nextclick.simulator.reports.leaderboard import grading_notes
from nextclick.simulator.runs.summary import Summary


@pytest.fixture(scope="module")
def table(shop):
    """Names all but ten items, and bars every third."""
    return pl.DataFrame({"sku": shop.item_ids[:-10]}).with_columns(stock=pl.int_range(pl.len()) % 3)


def listed(result):
    return set(result.predictions["items"].explode())


def test_results_name_the_table_and_count_the_unavailable_targets(shop, table, tmp_path):
    table.write_csv(tmp_path / "items.csv")
    result = nextclick.replay(shop, "sr", items=tmp_path / "items.csv", out=tmp_path / "run")
    barred = set(table.filter(stock=0)["sku"])
    assert listed(result).isdisjoint(barred)

    summary = Summary.read(tmp_path / "run")
    n_barred_targets = result.predictions["target"].is_in(barred).sum()
    assert summary.unavailable_targets == n_barred_targets > 0
    assert (summary.item_table.items, summary.item_table.unavailable_items) == (len(table), len(barred))
    assert any("does not name 10 of the log's" in note for note in summary.notes)
    assert f"{n_barred_targets:,} targets" in grading_notes(summary)[-1]
    assert f"{n_barred_targets:,} targets" in (tmp_path / "run" / "report.html").read_text()


def test_a_bundles_table_is_the_default_until_another_or_none_is_given(shop, table, tmp_path):
    nextclick.train(shop, "pop", out=tmp_path / "bundle", items=table)
    barred = set(table.filter(stock=0)["sku"])
    assert listed(nextclick.replay(shop, tmp_path / "bundle")).isdisjoint(barred)
    assert listed(nextclick.replay(shop, tmp_path / "bundle", items="none")) & barred
    inverse = table.with_columns(stock=pl.col("stock") == 0)
    assert listed(nextclick.replay(shop, tmp_path / "bundle", items=inverse)) <= barred | set(shop.item_ids[-10:])


def test_tuning_and_staleness_obey_the_table(shop):
    nothing = pl.DataFrame({"item": shop.item_ids, "available": False})
    assert set(nextclick.tune(shop, "sr", trials=2, items=nothing).table["hr"]) == {0}
    assert set(nextclick.staleness(shop, "pop", ages="0,1d", items=nothing).table["hr"]) == {0}


def test_a_table_of_another_shop_is_refused(shop):
    with pytest.raises(InputError, match="the item table: it names none of the log's items"):
        nextclick.replay(shop, "pop", items=pl.DataFrame({"item": ["x"], "price": [1]}))
