import json
import shutil

import polars as pl
import pytest

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import DAY, MINUTE
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run
from nextclick.simulator.reports.report_page import UNPAIRED, report_page
from nextclick.simulator.runs.comparison import build_report
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.breakdowns import break_down
from tests.simulator.hostile_ids import SCRIPT, with_hostile_ids
from tests.support import nextclick


def test_a_report_of_one_run_agrees_with_its_summary(run):
    (comparison,), summary = build_report([run]).comparisons, Summary.read(run)
    assert (comparison.models, comparison.verdict) == (summary.models, summary.verdict)
    assert summary.verdict.winner == "sr"
    assert summary.models[SCRIPT].differences["hr"].value == pytest.approx(
        summary.models[SCRIPT].hr - summary.models["sr"].hr
    )


@pytest.mark.parametrize(
    ("breakdown", "group", "members"),
    [
        ("position", "1", pl.col("position") == 1),
        ("position", "4-5", pl.col("position").is_between(4, 5)),
        ("position", "11+", pl.col("position") > 10),
        ("repeat", "repeat", pl.col("repeat")),
        ("popularity", "unseen", pl.col("target_clicks") == 0),
        ("time", "2024-03-07T20:00:00Z", pl.col("time").dt.hour() == 20),
        ("item", SCRIPT, pl.col("target") == SCRIPT),
    ],
)
def test_a_group_has_the_figures_of_its_predictions(run, breakdown, group, members):
    ranks = pl.read_parquet(run / "predictions.parquet").filter(members, model="sr")["rank"]
    row = build_report([run]).breakdowns().filter(model="sr", breakdown=breakdown, group=group).row(0, named=True)
    assert row["lists"] == len(ranks)
    assert row["hr"] == pytest.approx((ranks > 0).mean())
    assert row["mrr"] == pytest.approx(sum(1 / rank for rank in ranks if rank) / len(ranks))


@pytest.mark.parametrize("breakdown", ["position", "repeat", "popularity"])
def test_the_groups_of_a_breakdown_add_up_to_the_whole(run, breakdown):
    groups, whole = build_report([run]).breakdowns().filter(model="sr", breakdown=breakdown), Summary.read(run)
    assert len(groups) > 1
    assert groups["lists"].sum() == whole.graded
    assert groups["lists"].dot(groups["ndcg"]) / whole.graded == pytest.approx(whole.models["sr"].ndcg)


def test_stragglers_do_not_widen_the_periods():
    times = pl.Series([*range(0, DAY, MINUTE), 30 * DAY]).cast(pl.Datetime("ms", "UTC"))
    targets = times.to_frame("time").with_columns(
        session_start=pl.int_range(pl.len()), position=1, repeat=False, target_clicks=1, target=pl.lit("a")
    )
    groups = break_down(targets, {"model": targets["position"].to_numpy()}, k=20, tail_clicks=1)
    assert [group.lists for group in groups if group.breakdown == "time"] == [60] * 24


def test_runs_on_the_same_clicks_are_paired_as_if_they_were_one(run, replay):
    report = build_report([replay("sr"), replay("pop")])
    assert report.comparisons[0].models["pop"].differences == Summary.read(run).models[SCRIPT].differences
    assert report.results()["comparison"].to_list() == [1, 1]


def test_one_model_under_two_policies_is_told_apart_by_its_run(run, replay):
    frozen = replay("sr", frozen=True)
    report = build_report([run, frozen, run])
    assert list(report.comparisons[0].models) == [f"sr ({run.name})", SCRIPT, f"sr ({frozen.name})"]
    assert any(note.startswith(frozen.name) and "frozen" in note for note in report_page(report).notes)


def test_each_row_names_its_run_and_rules_in_every_format(replay, shop, tmp_path):
    live, frozen = replay("sr"), replay("pop", frozen=True)
    open_run(split_log(Log.from_frame(with_hostile_ids(shop)), Rules()), name_models(["spop"]), tmp_path).finish()
    result = nextclick("report", live, frozen, tmp_path, "--out", out := tmp_path / "out")
    rows = {
        "sr": f"run {live.name}: models that can learn do so every 1m",
        "pop": f"run {frozen.name}: models frozen",
        "spop": f"run {tmp_path.name}: models that can learn do so every 1m, PARTIAL",
    }
    html, markdown, latex = ((out / f"report.{suffix}").read_text() for suffix in ("html", "md", "tex"))
    for model, run in rows.items():
        assert f">{model}<small>{run}</small>" in html
        assert f"| {model} ({run}) |" in markdown.replace("\\", "")
        assert f"({run})" in latex.replace("\\", "")
    assert f"run {frozen.name}" in result.stdout
    table = pl.read_csv(out / "report.csv")
    assert set(table.select("model", "run", "partial", pl.col("rules").str.contains("frozen")).rows()) == {
        ("sr", live.name, False, False),
        ("pop", frozen.name, False, True),
        ("spop", tmp_path.name, True, False),
    }


@pytest.mark.parametrize("options", [{"test_days": 2}, {"k": 10}])
def test_runs_of_another_history_or_k_are_not_paired(run, replay, options):
    report = build_report([run, replay("spop", **options)])
    assert [list(comparison.models) for comparison in report.comparisons] == [["sr", SCRIPT], ["spop"]]
    assert report.comparisons[1].models["spop"].differences == {}
    assert UNPAIRED in report_page(report).notes


@pytest.mark.parametrize("options", [{"exclude": "last"}, {"score": "last"}, {"gap": "2m"}])
def test_runs_are_paired_on_the_clicks_that_both_graded(replay, options):
    folders = [replay("sr", exclude="none"), replay("spop", **{"exclude": "none"} | options)]
    first, second = (pl.read_parquet(folder / "predictions.parquet") for folder in folders)
    both = first.join(second, on="seq")
    report = build_report(folders)
    (comparison,) = report.comparisons
    sr, spop = comparison.models.values()
    assert sr.predictions == spop.predictions == comparison.lists == len(both) < len(first)
    assert (sr.hr, spop.hr) == pytest.approx([(both[rank] > 0).mean() for rank in ("rank", "rank_right")])
    assert sum(sr.intervals["hr"]) / 2 == pytest.approx(sr.hr)
    assert abs((sr.differences or spop.differences)["hr"].value) == pytest.approx(abs(sr.hr - spop.hr))
    assert f"the {len(both):,} clicks that all these runs graded" in report_page(report).notes[0]
    assert build_report(folders[::-1]).comparisons[0].models == comparison.models


def test_a_run_that_graded_nothing_leaves_the_others_their_clicks(run, shop, tmp_path):
    log = Log.from_frame(with_hostile_ids(shop))
    assert (
        open_run(split_log(log, Rules()), name_models(["spop"]), tmp_path).finish().log_digest
        == Summary.read(run).log_digest
    )
    report = build_report([run, tmp_path])
    assert [comparison.lists for comparison in report.comparisons] == [Summary.read(run).graded, 0]
    assert any(note.startswith(f"{tmp_path.name}: PARTIAL") for note in report_page(report).notes)


def test_a_run_stopped_before_its_first_click_still_has_a_report(shop, tmp_path):
    open_run(split_log(shop, Rules()), name_models(["pop", "sr"]), tmp_path).finish()
    assert "PARTIAL: stopped after 0 of" in (tmp_path / "report.html").read_text()
    assert build_report([tmp_path]).table()["lists"].to_list() == [0, 0]


def rewritten(change):
    return lambda predictions: change(pl.read_parquet(predictions)).write_parquet(predictions)


def without_digest(folder):
    """As nextclick 0.1 wrote it."""
    summary = json.loads((folder / "summary.json").read_text())
    del summary["predictions_digest"]
    (folder / "summary.json").write_text(json.dumps(summary))


@pytest.mark.parametrize("column", ["seq", "target", "rank", "session"])
def test_predictions_sorted_by_another_column_give_the_same_report(run, tmp_path, column):
    copy = shutil.copytree(run, tmp_path / run.name)
    rewritten(lambda rows: rows.sort(column, descending=True).cast({"rank": pl.Int64}))(copy / "predictions.parquet")
    assert build_report([copy]) == build_report([run])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda predictions: predictions.with_name("summary.json").unlink(), "not a run folder"),
        (lambda predictions: predictions.with_name("summary.json").write_bytes(bytes(99)), "damaged"),
        (lambda predictions: predictions.unlink(), "damaged: cannot read"),
        (lambda predictions: predictions.write_text("cut short"), "damaged: cannot read"),
        (rewritten(lambda rows: rows[1:]), "damaged.*not graded on the same clicks"),
        (rewritten(lambda rows: rows.filter(pl.col("position") > 1)), "damaged.*does not hold"),
        (rewritten(lambda rows: rows.drop("repeat")), "damaged: cannot read"),
        (rewritten(lambda rows: rows.with_columns(rank=None)), "damaged.*empty cells"),
        (rewritten(lambda rows: rows.with_columns(rank=-1)), "damaged.*does not hold"),
        (rewritten(lambda rows: rows.with_columns(repeat=False)), "damaged.*does not hold"),
        (rewritten(lambda rows: rows.with_columns(pl.col("rank").reverse().over("model"))), "damaged.*does not hold"),
    ],
)
def test_a_damaged_run_folder_is_refused(run, tmp_path, damage, message):
    damage(shutil.copytree(run, tmp_path / "run") / "predictions.parquet")
    with pytest.raises(InputError, match=message):
        build_report([tmp_path / "run"])


@pytest.mark.parametrize("has_digest", [True, False])
def test_the_predictions_of_another_run_are_refused(replay, has_digest):
    live, frozen = replay("sr"), replay("sr", frozen=True)
    if not has_digest:
        without_digest(live)
    assert build_report([live]).comparisons[0].models == Summary.read(live).models
    shutil.copy(frozen / "predictions.parquet", live)
    with pytest.raises(InputError, match="damaged"):
        build_report([live])


def test_the_command_prints_intervals_and_the_verdict_and_writes_every_format(run, tmp_path):
    result = nextclick("report", run, "--metric", "hr", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert f"±{Summary.read(run).models['sr'].estimate('hr').margin:.4f}" in result.stdout
    assert "sr wins on HR@20." in result.stdout
    assert "does not predict revenue" in result.stdout
    assert {path.suffix for path in tmp_path.glob("reports/*/report.*")} == {".html", ".md", ".csv", ".tex"}


def test_the_command_writes_one_file_and_never_over_another(run, tmp_path):
    first, second = (nextclick("report", run, "--out", tmp_path / "team.md", "--json") for _ in range(2))
    assert json.loads(first.stdout)["comparisons"][0]["verdict"]["winner"] == "sr"
    assert (second.returncode, second.stdout) == (2, "")
    assert "already exists" in second.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["team.md"]
