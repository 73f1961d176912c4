import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.times import parse_time
from nextclick.simulator.experiments.reproduce import reproduce_study
from nextclick.simulator.experiments.studies import all_studies
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split


@pytest.fixture(scope="module")
def raw_rsc15(shop, tmp_path_factory):
    """The synthetic shop as yoochoose-clicks.dat is laid out: no header, and grouped by session."""
    path = tmp_path_factory.mktemp("rsc15") / "yoochoose-clicks.dat"
    times = pl.Series(shop.times - shop.times[0] + parse_time("2014-04-01")).cast(pl.Datetime("ms"))
    columns = {"session": shop.sessions + 1, "time": times.dt.strftime("%FT%T%.3fZ"), "item": shop.items + 214_500_000}
    rows = pl.DataFrame(columns).with_columns(category=0).sort("session", maintain_order=True)
    rows.write_csv(path, include_header=False)
    return path


def reproduced(study, log, *models, live=True, **options):
    return reproduce_study(study, log, models, options, Resources(threads=1), live=live)


def test_every_row_of_every_study_is_a_valid_model():
    assert all(ModelSpec.parse(row.model) for study in all_studies() for row in study.rows)


def test_the_slides_baselines_run_on_the_raw_format(raw_rsc15):
    result = reproduced("slides-1", raw_rsc15, "pop", "spop", "itemknn", "bprmf:epochs=2")
    assert list(result.models) == ["pop", "spop", "itemknn", "bprmf:epochs=2"]
    pop, itemknn = result.models["pop"], result.models["itemknn"]
    assert pop.difference["hr"] == pop.ours["hr"] - 0.005
    assert pop.live["hr"] < itemknn.live["hr"] != itemknn.ours["hr"]


def test_the_live_column_may_list_the_item_just_clicked_as_the_papers_do(raw_rsc15):
    split = load_split(raw_rsc15, {"exclude": "none"})
    expected = evaluate(split, name_models(["spop"]), Resources(threads=1)).models["spop"].mrr
    assert reproduced("slides-1", raw_rsc15, "spop").models["spop"].live["mrr"] == expected


def test_the_slides_networks_run_on_the_raw_format(raw_rsc15):
    result = reproduced("slides-3", raw_rsc15, "gru4rec@slides-bpr:epochs=1", live=False)
    assert [row.published["hr"] for row in result.models.values()] == [0.6069]
    assert all(row.ours["hr"] > 0 and row.live is None for row in result.models.values())


def test_the_five_diginetica_windows_give_session_recs_means(shared_data):
    log = shared_data / "diginetica" / "train-item-views.csv.gz"
    result = reproduced("thesis-6.8", log, "sknn", "vsknn", "stan", live=False, min_item_support=1)
    ours = [row.ours[metric] for row in result.models.values() for metric in ("hr", "mrr")]
    assert ours == pytest.approx([0.4748, 0.1707, 0.4730, 0.1784, 0.4888, 0.1846], abs=0.003)
    assert round(result.counts[-1]["train_clicks"], -3) == result.published_counts["train_clicks"]


@pytest.mark.parametrize(
    ("study", "models", "message"),
    [
        ("thesis", [], "no study 'thesis'; choose from thesis-6.7"),
        ("thesis-6.9", [], "figures for diginetica, but this log is rsc15"),
        ("thesis-6.8", ["pop"], "no model 'pop'"),
        ("thesis-6.8", ["stan"], "needs the whole dataset"),
    ],
)
def test_a_study_that_cannot_run_says_why(raw_rsc15, study, models, message):
    with pytest.raises(InputError, match=message):
        reproduced(study, raw_rsc15, *models)
