import polars as pl
import pytest

from nextclick import replay, report
from nextclick.errors import InputError
from nextclick.simulator.events.times import DAY
from tests.outcomes import with_outcomes


@pytest.fixture(scope="module")
def views(shop):
    return with_outcomes(shop).filter(event="view")


@pytest.fixture(scope="module")
def folder(views, tmp_path_factory):
    out = tmp_path_factory.mktemp("breakdowns") / "run"
    replay(views, ["sr", "pop"], baseline="pop", test_days=3, by=["device", "day"], out=out)
    return out


def groups_of(groups, breakdown):
    return {group.name: group for group in groups if group.breakdown == breakdown}


@pytest.mark.parametrize("breakdown", ["day", "visitor", "by.device"])
def test_each_group_has_the_paired_difference_of_its_own_clicks(views, folder, breakdown):
    is_first_session = pl.col("session") == pl.col("session").first().over("user_id")
    is_first_visit = is_first_session & (
        (pl.col("time").diff() > 3_600_000).fill_null(False).cum_sum().over("session") == 0
    )
    names = {
        "day": (pl.col("time") // DAY).cast(pl.Date).cast(str),
        "visitor": pl.when(is_first_visit).then(pl.lit("new")).otherwise(pl.lit("returning")),
        "by.device": pl.col("device").cast(str),
    }
    clicks = views.select(name=names[breakdown]).with_row_index("seq").cast({"seq": pl.Int64})
    hits = pl.read_parquet(folder / "predictions.parquet").pivot("model", index="seq", values="rank")
    expected = hits.join(clicks, on="seq").group_by("name").agg(pl.len(), (pl.col("sr", "pop") > 0).mean())

    groups = groups_of(report(folder).summary.comparisons[0].groups, breakdown)
    assert len(groups) == len(expected) > 1
    for name, lists, ours, theirs in expected.rows():
        difference = groups[name].differences["sr"]["hr"]
        assert (groups[name].lists, difference.value) == (lists, pytest.approx(ours - theirs))
        assert difference.low < difference.value < difference.high
        assert groups[name].lift["sr"]["hr"].value == pytest.approx(ours / theirs - 1)


def test_the_report_shows_the_breakdowns_again(folder):
    page = (folder / "report.html").read_text()
    assert all(f"MRR@20 by {name}: pop, and the differences from it" in page for name in ("day", "visitor", "device"))


def test_the_verdict_counts_the_days_on_which_the_lead_held():
    """After A, `sr` lists B and `pop` lists C. Most go on to B, except on the third day."""
    history = [(f"h{n}", item, 0) for n in range(5) for item in "AB"] + [(f"c{n}", "C", 0) for n in range(9)]
    days = [(f"{day}-{n}", item, day) for day, last in enumerate("BBCB", 1) for n in range(40) for item in ("A", last)]
    log = pl.DataFrame([*history, *days, ("few", "A", 5), ("few", "C", 5)], ["session", "item", "day"], orient="row")
    log = log.select("session", "item", time=(pl.col("day") + 20_000) * DAY + pl.int_range(pl.len()) * 1001)
    verdict = replay(log, ["pop", "sr"], cut="2024-10-05", k=1, frozen=True).summary.verdict
    assert (verdict.days.model, verdict.days.ahead, verdict.days.days) == ("sr", 3, 4)
    assert "The lead of sr over pop in MRR@1 held on 3 of 4 days." in verdict.reasons


def test_only_a_log_that_knows_visitors_has_their_breakdown(views):
    clicks = views.select("session", "item", "time")
    assert not groups_of(replay(clicks, ["pop"]).summary.breakdowns, "visitor")
    by_user = views.select("user_id", "item", "time")
    assert list(groups_of(replay(by_user, ["pop"]).summary.breakdowns, "visitor")) == ["new", "returning"]
    with pytest.raises(InputError, match="--by visitor needs a column of visitor ids"):
        replay(clicks, ["pop"], by=["visitor"])


def test_a_column_with_too_many_values_is_refused(views):
    with pytest.raises(InputError, match=r"--by 'item' has \d+ values in the test period, and the limit is 50"):
        replay(views, ["pop"], by=["item"])
