import numpy as np
import polars as pl
import pytest

from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import HOUR, SECOND
from nextclick.simulator.experiments.staleness import measure_staleness
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import evaluate, open_run
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.reports.pages.markdown import markdown
from nextclick.simulator.reports.staleness_page import advice, staleness_page
from nextclick.simulator.runs.comparison import build_report
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.intervals import Sample
from nextclick.simulator.scoring.long_sessions import LongSessions
from nextclick.simulator.scoring.verdict import Circumstances, judge
from tests.replays import engine_for

LOOPER = "visitor-in-a-loop"


@pytest.fixture(scope="module")
def looping_shop(shop):
    """One session goes to and fro between two items, for 5% of the test clicks."""
    clicks = round(split_log(shop, Rules()).size / 19)
    times = shop.times[-1] - 6 * HOUR + 10 * SECOND * np.arange(clicks)
    loop = pl.DataFrame({"session": LOOPER, "item": shop.item_ids.gather(np.arange(clicks) % 2), "time": times})
    return Log.from_frame(pl.concat([shop.to_frame(), loop]))


def test_a_looping_session_is_named_with_its_cure_but_not_in_the_page_that_is_sent_on(looping_shop, tmp_path):
    verdict = evaluate(split_log(looping_shop, Rules()), name_models(["sr", "pop"]), Resources(1), tmp_path).verdict
    graded = pl.read_parquet(tmp_path / "predictions.parquet").filter(model="sr")
    its_lists = len(graded.filter(session=LOOPER))
    share = f"One session has {its_lists / len(graded):.1%} of the graded lists"
    limit = verdict.long_sessions.max_session_clicks
    assert graded.filter(pl.col("session") != LOOPER)["position"].max() < limit <= its_lists
    assert all(part in " ".join(verdict.reasons) for part in (share, LOOPER, f"--max-session-clicks {limit}"))
    assert build_report([tmp_path]).comparisons[0].verdict == verdict
    page = (tmp_path / "report.html").read_text()
    assert share in page
    assert LOOPER not in page

    cured = evaluate(load_split(looping_shop, {"max_session_clicks": limit}), name_models(["sr", "pop"]), Resources(1))
    assert (cured.verdict.long_sessions, cured.graded) == (None, len(graded) - its_lists)


def test_staleness_names_a_looping_session_too(looping_shop):
    result = measure_staleness(looping_shop, ["pop"], {}, Resources(1), "0", "90%")
    assert LOOPER in " ".join(advice(result).sentences)
    page = markdown(staleness_page(result))
    assert "--max-session-clicks" in page
    assert LOOPER not in page


def test_ordinary_sessions_are_not_named(run):
    assert Summary.read(run).verdict.long_sessions is None


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([3] * 1000 + [90, 200], (2, "1001", 6)),  # several crawlers
        ([3] * 100_000 + [200], None),  # too small a share to matter
        ([50] * 20, None),  # all alike
        ([1] * 40 + [9], None),  # a small log
    ],
)
def test_a_session_is_long_beside_the_others_and_the_whole(lengths, expected):
    found = LongSessions.among(Sample(np.repeat(np.arange(len(lengths)), lengths)), str)
    assert (found and (found.count, found.longest, found.max_session_clicks)) == expected


def test_a_stopped_run_names_a_leader_and_no_winner_wherever_it_is_shown(shop, tmp_path):
    split = split_log(shop, Rules())
    engine, run = engine_for(split, "sr", "pop"), open_run(split, name_models(["sr", "pop"]), tmp_path)
    clicks, _ = next(batches(split, size=split.size // 2))
    run.observe(engine.step(clicks), np.zeros(0))
    verdict = run.finish().verdict
    assert (verdict.best, verdict.winner) == ("sr", None)
    assert "so far, sr leads on MRR@20" in verdict.headline
    assert build_report([tmp_path]).comparisons[0].verdict == verdict
    page = (tmp_path / "report.html").read_text()
    assert verdict.headline in page
    assert "sr wins" not in page


def verdict_on(on_repeats, on_new, partial=False):
    """Of 100 sessions with a repeated target and a new one. The arguments are the two models' ranks for each."""
    repeats = np.tile([True, False], 100)
    ranks = {name: np.where(repeats, on_repeats[at], on_new[at]) for at, name in enumerate(("echo", "finder"))}
    return judge(Sample(np.repeat(np.arange(100), 2)), ranks, 20, "mrr", Circumstances(partial, repeats))[0]


def test_the_verdict_says_when_another_model_leads_on_new_targets():
    verdict = verdict_on(on_repeats=(1, 0), on_new=(0, 2))
    assert verdict.headline == "echo wins on MRR@20, but finder leads on the targets that are new to their session."
    assert "On the 50% of targets that are new to their session, finder leads echo by 0.5000" in verdict.reasons[-1]


@pytest.mark.parametrize("on_new", [(1, 2), (2, 2)])
def test_new_targets_go_unmentioned_when_the_best_is_not_behind_on_them(on_new):
    verdict = verdict_on(on_repeats=(1, 0), on_new=on_new)
    assert (verdict.headline, len(verdict.reasons)) == ("echo wins on MRR@20.", 1)


def test_a_stopped_run_with_no_clear_lead_says_both():
    headline = verdict_on(on_repeats=(1, 1), on_new=(2, 2), partial=True).headline
    assert "so far, echo leads on MRR@20, but the difference between echo and finder is unclear" in headline
