"""A shop's comparison from end to end: the guide as it is written, and the same on a real shop's export."""

import json
import re
import shlex
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import nextclick
from tests.outcomes import with_outcomes
from tests.streams.load.services import QUERY, service
from tests.support import nextclick as command

GUIDE = (Path(__file__).parents[2] / "docs" / "comparing.md").read_text()
LIFT = r"[\d.]+% (more|less) often \(95% interval [-+][\d.]+% to [-+][\d.]+%\)"
DECISION = rf"\w+ is worth an A/B test: against Today, \w+ lists the next click {LIFT}, and .* bought {LIFT}\."


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def bestsellers(views, by):
    """For each value of a column, its eight most viewed items."""
    counts = views.group_by(by, "item").len().sort("len", "item", descending=True)
    return counts.group_by(by).agg(items=pl.col("item").head(8))


def always(items):
    async def answer(request):
        return items

    return service(answer)


def test_the_guide_runs_and_its_result_opens_with_the_decision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop = nextclick.synthetic_shop(clicks=9000, items=100, days=4, seed=1)
    with_outcomes(shop).write_csv("events.csv")
    products = shop.item_ids.to_frame("item").with_columns(price=10, available=pl.int_range(pl.len()) % 10 > 0)
    products.write_csv("products.csv")
    views = shop.to_frame().with_columns(shelf=0)
    top = bestsellers(views, "shelf")
    views.join(top, on="shelf").select("session", "time", "items").write_ndjson("served.jsonl")

    with always(top["items"][0].to_list()) as url:
        lines = "".join(blocks("sh")).replace("\\\n", "").replace("http://127.0.0.1:8080", url).splitlines()
        runs = [command(*shlex.split(line)[1:]) for line in lines]
    assert [done.returncode for done in runs] == [0, 0, 0, 0], [done.stderr for done in runs]
    _, replayed, reported, gated = runs
    opening = replayed.stdout.strip().splitlines()[0]
    assert re.fullmatch(DECISION, opening)
    assert "against Vendor" in reported.stdout
    assert "Requirements: all met" in gated.stdout
    page = Path("runs/decision/report.html").read_text()
    assert page.index(opening) < page.index("Item table:")
    assert "recommend?" not in page

    names = {}
    exec(*blocks("python"), names)
    assert names["result"].summary.passed


@pytest.mark.parametrize("job", ["replay", "report"])
def test_a_requirement_that_is_not_met_exits_with_1_and_says_which(shop_csv, tmp_path, job):
    if job == "replay":
        arguments = [shop_csv, "-m", "Live=sr", "-m", "New=pop", "--out", tmp_path / "run"]
    else:
        run = nextclick.replay(shop_csv, {"Live": "sr", "New": "pop"}, out=tmp_path / "run")
        arguments = [run.folder, "--out", tmp_path / "report.md"]
    done = command(job, *arguments, "--baseline", "Live", "--require", "mrr.lift>=-2%", "--json")
    assert done.returncode == 1
    assert "New does not meet mrr.lift>=-2%" in done.stderr
    result = json.loads(done.stdout)
    result = result["comparisons"][0] if job == "report" else result
    live, new = result["models"].values()
    assert new["lift"]["mrr"]["value"] == pytest.approx(new["mrr"] / live["mrr"] - 1)
    assert new["differences"]["hr"]["value"] == pytest.approx(new["hr"] - live["hr"])
    assert result["requirements"][0]["measured"] == new["lift"]["mrr"]["low"]


def test_on_a_real_shop_the_lifts_are_those_of_the_stored_lists(shared_data, tmp_path):
    """The export has no served lists, so today's system is played by each category's bestsellers."""
    log = shared_data / "ga4"
    products = shared_data / "items" / "ga4.csv"
    cut = datetime(2021, 1, 18)
    views = pl.read_parquet(log).filter(event_type="view").join(pl.read_csv(products), on="item_id")
    views = views.rename({"item_id": "item"})
    top = bestsellers(views.filter(pl.col("event_time") < cut), "item_category")
    views.join(top, on="item_category").select("session_id", "event_time", "items").write_parquet(tmp_path / "served")

    with always(top.sort("item_category")["items"].explode().head(8).to_list()) as url:
        models = {"Today": f"logged:file={tmp_path}/served", "Vendor": url + QUERY, "STAN": "stan", "Rules": "sr"}
        result = nextclick.replay(log, models, items=products, cut=cut, k=8, baseline="Today")
    assert re.fullmatch(DECISION, result.summary.verdict.headline)
    is_hit = pl.col("items").list.contains(pl.col("target"))
    hits = result.predictions.group_by("model").agg(clicks=is_hit.sum(), purchases=(is_hit & pl.col("purchased")).sum())
    counts = hits.rows_by_key("model", named=True, unique=True)
    stan = result.summary.models["STAN"]
    for name, figures in {"clicks": stan, "purchases": stan.outcomes.purchase}.items():
        assert figures.lift["hr"].value == pytest.approx(counts["STAN"][name] / counts["Today"][name] - 1)
