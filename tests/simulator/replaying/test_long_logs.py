"""Fitting in parts and skipping old rows save memory, and change no list."""

import msgspec
import numpy as np
import polars as pl
import pytest

import nextclick
from nextclick.errors import InputError
from nextclick.simulator.events.synthetic import OPENING, synthetic_shop
from nextclick.simulator.events.times import DAY, HOUR, MINUTE
from nextclick.simulator.models import fitting
from nextclick.simulator.protocol import sessions
from nextclick.simulator.protocol.history import History
from nextclick.simulator.reading import memory, rows, skipping
from nextclick.simulator.reading.tables import table
from nextclick.simulator.replaying.options import load_split

MODELS = ["stan", "pop"]
END = OPENING + 20 * DAY
CHANCE = pl.int_range(pl.len()).hash() % 100


@pytest.fixture(scope="module")
def clicks():
    """In order of session, with times that tie, visitors, carts, rows without ids, and a crawler of six days."""
    shop = synthetic_shop(8000, items=400, days=20).to_frame()
    times = np.arange(END - 6 * DAY, END - 3 * HOUR, 50 * MINUTE)
    crawler = pl.DataFrame({"session": "crawler", "item": shop["item"].head(len(times)), "time": times})
    return (
        pl.concat([shop.sort("session", maintain_order=True), crawler])
        .with_columns(
            time=pl.col("time") // 20_000 * 20_000,
            item=pl.when(CHANCE != 0).then("item").otherwise(pl.lit("NULL")),
            event=pl.when(CHANCE > 90).then(pl.lit("cart")).otherwise(pl.lit("view")),
            user_id=pl.when(pl.col("session").hash() % 5 > 0).then(pl.col("session").hash(1) % 1500 + 1),
        )
        .unique(["session", "item", "time"], keep="first", maintain_order=True)
    )


@pytest.fixture
def skip_rows(monkeypatch):
    def start():
        monkeypatch.setattr(skipping, "FEWEST_SKIPPED", 1)
        monkeypatch.setattr(table, "PIECE_ROWS", 1500)
        monkeypatch.setattr(rows, "PIECE_ROWS", 1500)

    return start


def figures(summary):
    """All but the times, and what says that rows were skipped."""
    fields = msgspec.to_builtins(summary)
    for model in fields["models"].values():
        for name in [name for name in model if "seconds" in name or "per_second" in name]:
            del model[name]
    fields["notes"] = [note for note in summary.notes if not note.startswith("Counted but")]
    for name in ("skipped_clicks", "log_digest", "predictions_digest"):
        del fields[name]
    return fields


def graded(result):
    """The crawler's session starts among the skipped rows, whose places are not known."""
    return result.predictions.with_columns(pl.when(pl.col("session") != "crawler").then("session_start"))


@pytest.mark.parametrize("protocol", ["live", "published"])
def test_a_history_in_parts_gives_the_lists_of_the_whole(shop, monkeypatch, protocol):
    whole = nextclick.replay(shop, MODELS, protocol=protocol, fill="popular")
    monkeypatch.setattr(fitting, "FEWEST_CLICKS_IN_PARTS", 1)
    monkeypatch.setattr(sessions, "FEWEST_CLICKS_IN_A_PART", 100)
    monkeypatch.delattr(History, "as_update")
    assert nextclick.replay(shop, MODELS, protocol=protocol, fill="popular").predictions.equals(whole.predictions)


@pytest.mark.parametrize("case", ["parquet", "csv", "visitor ids", "cut and until", "test file"])
def test_skipping_old_rows_changes_no_list_and_no_figure(clicks, tmp_path, skip_rows, case):
    options = {"keep": "2d"}
    path = tmp_path / "clicks"
    if case == "visitor ids":
        clicks = clicks.drop("session").drop_nulls("user_id")
    elif case == "cut and until":
        options |= {"cut": "2024-03-12", "until": "2024-03-13T07:30", "frozen": True}
    elif case == "test file":
        options["test"] = clicks.filter(pl.col("time") >= END - DAY)
        clicks = clicks.filter(pl.col("time") < END - DAY)
    (clicks.write_csv if case == "csv" else clicks.write_parquet)(path)
    whole = nextclick.replay(path, MODELS, **options)
    skip_rows()
    short = nextclick.replay(path, MODELS, **options)
    assert short.summary.skipped_clicks > short.summary.history_clicks / 3
    assert figures(short.summary) == figures(whole.summary)
    if case == "visitor ids":
        assert short.predictions.drop("session_start").equals(whole.predictions.drop("session_start"))
    else:
        assert graded(short).equals(graded(whole))


def test_the_clicks_that_are_held_do_not_grow_with_the_log(clicks, skip_rows):
    def held(copies):
        earlier = [
            clicks.with_columns(pl.col("time") - 20 * DAY * copy, pl.col("session") + "'" * copy).filter(
                ~pl.col("session").str.starts_with("crawler")
            )
            for copy in range(1, copies)
        ]
        log = pl.concat([clicks, *earlier]).drop("user_id")
        return len(load_split(log, {"keep": "2d"}, may_skip=True).log)

    skip_rows()
    assert held(5) < 1.05 * held(1) < len(clicks) / 3


def test_the_whole_log_is_read_if_its_last_days_turn_out_to_have_no_clicks(clicks, skip_rows):
    placeholders = clicks.head(2000).with_columns(pl.col("time") + 8 * DAY, item=pl.lit("unknown"))
    log = pl.concat([clicks, placeholders])
    whole = load_split(log, {"keep": "2d"})
    skip_rows()
    assert load_split(log, {"keep": "2d"}, may_skip=True).log.digest == whole.log.digest


def test_a_bundle_is_checked_against_the_whole_history(clicks, tmp_path, skip_rows):
    skip_rows()
    bundle = nextclick.train(clicks, "pop", tmp_path / "pop", keep="2d")
    assert nextclick.replay(clicks, bundle).summary.skipped_clicks == 0


def test_runs_that_skipped_different_rows_are_paired_if_they_graded_the_same_clicks(clicks, tmp_path, skip_rows):
    skip_rows()
    twice = pl.concat([clicks, clicks.filter(pl.col("time") < OPENING + DAY)])
    other = twice.with_columns(pl.col("item") + "x")
    runs = [
        nextclick.replay(log, "pop", keep=keep, out=tmp_path / f"run{number}")
        for number, (log, keep) in enumerate([(twice, None), (twice, "2d"), (twice, "4d"), (other, "2d")])
    ]
    assert runs[0].summary.history_clicks < runs[1].summary.history_clicks
    paired, alone = nextclick.report(*runs).summary.comparisons
    assert (list(paired.runs), list(alone.runs)) == (["run0", "run1", "run2"], ["run3"])
    assert [model.hr for model in paired.models.values()] == [run.summary.models["pop"].hr for run in runs[:3]]


def test_a_log_that_is_too_large_fits_with_few_enough_days_kept(clicks, monkeypatch, skip_rows):
    skip_rows()
    monkeypatch.setenv(memory.LIMIT_VARIABLE, f"{len(clicks) * 0.8 * memory.BYTES_PER_ROW / memory.GIB:f}")
    with pytest.raises(InputError, match="replay it with --keep"):
        nextclick.replay(clicks, "pop")
    for keep in ("15d", "365d"):
        with pytest.raises(InputError, match="keep or replay fewer days"):
            nextclick.replay(clicks, "pop", keep=keep)
    assert nextclick.replay(clicks, "pop", keep="2d").summary.graded
