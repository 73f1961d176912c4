import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nextclick.cli.results import show_summary
from nextclick.errors import InputError
from nextclick.recommenders.simple import SimpleRecommender
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import evaluate, open_run
from nextclick.simulator.replaying.run import new_run_folder
from nextclick.simulator.runs import predictions
from nextclick.simulator.runs.summary import Summary
from tests.replays import engine_for, split_at
from tests.support import START

CATALOGUE = [("h", item, 0) for item in range(1, 31)]


class Ascending(SimpleRecommender):
    def score(self, session):
        return {str(item): 100 - item for item in range(1, 31)}


class Constant(SimpleRecommender):
    def score(self, session):
        return dict.fromkeys(map(str, range(30, 0, -1)), 1)


def scores(split, model, folder=None):
    (result,) = evaluate(split, name_models([model]), Resources(threads=1), folder).models.values()
    return result


def session(*items, name="s"):
    return [(name, item, 9000 + second) for second, item in enumerate(items)]


def test_ranks_one_three_and_a_miss():
    result = scores(split_at(9000, *CATALOGUE, *session(5, 1, 3, 30)), Ascending())
    assert (result.queries, result.predictions) == (4, 3)
    assert (result.hr, result.mrr, result.ndcg) == pytest.approx((2 / 3, 4 / 9, 0.5))


@pytest.mark.parametrize(("target", "hr"), [(20, 1), (21, 0)])
def test_rank_twenty_is_a_hit_and_twenty_one_is_not(target, hr):
    assert scores(split_at(9000, *CATALOGUE, *session(5, target)), Ascending()).hr == hr


def test_constant_scores_never_put_the_target_first_and_lose_to_pop():
    split = split_at(9000, *CATALOGUE, ("h", 15, 1), *session(5, 15))
    assert scores(split, Constant()).mrr == pytest.approx(1 / 15)
    assert scores(split, "pop").mrr == 1


def test_an_unseen_target_is_a_miss_and_its_share_is_reported():
    split = split_at(9000, ("h", "A", 0), ("h", "B", 1), *session("A", "NEW", "B"))
    summary = evaluate(split, name_models(["pop"]), Resources())
    assert (summary.models["pop"].predictions, summary.models["pop"].hr, summary.unseen_target_share) == (2, 0.5, 0.5)


def test_coverage_and_popularity_count_graded_lists_only():
    history = [(1, "A", 0), (1, "A", 0), (1, "A", 0), (1, "B", 0), (2, "A", 0), (3, "C", 0), (3, "D", 0)]
    result = scores(split_at(9000, *history, *session("A", "NEW", "C"), fill="none"), "sr")
    assert result.coverage == 2 / 5  # A and B; D is only in the last list, which is never graded
    assert result.popularity == ((4 + 1) / 2 / 4 + 0) / 2  # the list for NEW is empty


def test_score_last_grades_one_list_per_session():
    split = split_at(
        9000, *CATALOGUE, *session(5, 30, 2), *session(5, 4, name="t"), *session(1, name="u"), score="last"
    )
    result = scores(split, Ascending())
    assert (result.predictions, result.mrr) == (2, (1 / 2 + 1 / 4) / 2)


@pytest.mark.parametrize(("exclude", "reloads", "graded"), [("last", 2, 2), ("seen", 2, 2), ("none", 0, 4)])
def test_reloads_are_counted_where_they_are_not_graded(tmp_path, capsys, exclude, reloads, graded):
    split = split_at(9000, *CATALOGUE, *session(5, 5, 5, 1, 5), exclude=exclude)
    summary = evaluate(split, name_models(["pop"]), Resources(), tmp_path)
    assert (json.loads((tmp_path / "summary.json").read_text())["reloads"], summary.graded) == (reloads, graded)
    show_summary(summary, as_json=False)
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text()):
        assert ("Not graded: 2 reloads" in text) == bool(reloads)


def test_predictions_carry_the_users_own_ids(tmp_path):
    history = [("h", "007", 0), ("h", "7", 1), ("h", "7", 2)]
    scores(split_at(9000, *history, *session("007", "7", "NA", "7", name="=1+1"), fill="none"), "sr", tmp_path)
    rows = pl.read_parquet(tmp_path / "predictions.parquet")
    assert rows.row(0, named=True) == {
        "model": "sr",
        "seq": 4,
        "session": "=1+1",
        "position": 1,
        "time": datetime.fromtimestamp(START / 1000 + 9001, UTC),
        "target": "7",
        "rank": 1,
        "items": ["7"],
        "session_start": 3,
        "repeat": False,
        "target_clicks": 2,
    }
    assert rows.select("target", "rank", "items", "repeat", "target_clicks").rows()[1:] == [
        ("NA", 0, ["7"], False, 0),
        ("7", 0, [], True, 2),
    ]


def test_steps_in_any_order_give_the_same_folder(shop, tmp_path, monkeypatch):
    split, named_models = split_log(shop, Rules()), name_models(["stan", "pop"])
    expected = evaluate(split, named_models, Resources(), tmp_path / "in-order")
    monkeypatch.setattr(predictions, "_CELLS_PER_PART", 300 * 20)
    monkeypatch.setattr(predictions, "_ROWS_HELD", 100)
    engine, run = engine_for(split, "stan", "pop"), open_run(split, named_models, tmp_path / "shuffled")
    *steps, last = [engine.step(clicks) for clicks, _ in batches(split, size=50)]
    for step in [*steps[::-2], *steps[-2::-2], last]:
        run.observe(step, np.zeros(0))
    assert run.finish().models["stan"].ndcg == expected.models["stan"].ndcg
    assert_frame_equal(*(pl.read_parquet(tmp_path / name / "predictions.parquet") for name in ("in-order", "shuffled")))


def test_lists_written_with_a_dictionary_read_back_as_the_same_text(shop, tmp_path, monkeypatch):
    files = []
    for name, cells_per_entry in [("dictionary", 0), ("plain", 1 << 30)]:
        monkeypatch.setattr(predictions, "_CELLS_PER_DICTIONARY_ENTRY", cells_per_entry)
        evaluate(split_log(shop, Rules.of(fill="none")), name_models(["sr"]), Resources(), tmp_path / name)
        files.append(tmp_path / name / "predictions.parquet")
    assert files[0].read_bytes() != files[1].read_bytes()
    assert pl.read_parquet(files[0]).schema == predictions.SCHEMA
    assert_frame_equal(*map(pl.read_parquet, files))


def test_a_summary_reads_back_and_a_newer_format_is_refused(shop, tmp_path):
    summary = evaluate(split_log(shop, Rules()), name_models(["pop"]), Resources(), tmp_path)
    assert Summary.read(tmp_path) == summary
    (tmp_path / "summary.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade nextclick"):
        Summary.read(tmp_path)


def test_runs_that_start_together_get_folders_of_their_own():
    assert len({new_run_folder() for _ in range(3)}) == 3


@pytest.mark.parametrize(
    ("models", "frozen", "learned", "words"),
    [
        (["pop", "slist", "sr"], False, [True, False, True], "pop and sr learn every 1m but not slist"),
        (["pop"], False, [True], "all models learn every 1m"),
        (["slist"], False, [False], "no model learns"),
        (["pop", "slist"], True, [False, False], "models frozen"),
    ],
)
def test_a_result_says_which_models_learned(models, frozen, learned, words, capsys):
    split = split_at(100, *CATALOGUE, ("v", 1, 100), ("v", 2, 101), frozen=frozen)
    summary = evaluate(split, name_models(models), Resources(threads=1))
    show_summary(summary, as_json=False)
    assert [model.learned for model in summary.models.values()] == learned
    assert words in capsys.readouterr().out
