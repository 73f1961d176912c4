import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS, Sessions
from nextclick.recommenders.trails import empty_trails
from nextclick.simulator.events.batch import CART
from nextclick.simulator.events.item_table import ItemTable
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.events.times import HOUR
from nextclick.simulator.models.contract import check_recommender
from nextclick.simulator.models.fitting import Resources, fit_bundle, start_engine
from nextclick.simulator.models.named import NamedModel, name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.simulator.replaying.embedded import evaluate
from tests.simulator.endless.test_snapshots import require_exact_restarts
from tests.support import START, log_of

COUNTS_ONLY = "hybrid:gru=none,epochs=2"


def history_of(log):
    return History(log, int(log.times[-1]) + 1, Rules())


def fitted(model, log):
    return start_engine(history_of(log), name_models([model]), Resources(1)).engine.models[model]


@pytest.fixture(scope="module")
def hybrid(shop):
    return fitted(COUNTS_ONLY, shop)


@pytest.fixture(scope="module")
def with_gru(shop):
    return fitted("hybrid:gru=candidates,epochs=2", shop)


@pytest.mark.parametrize("protocol", ["live", "published"])
def test_it_beats_the_models_that_it_draws_on(protocol):
    split = split_log(synthetic_shop(clicks=30_000, items=600, days=5, seed=2), Rules.of(protocol))
    summary = evaluate(split, name_models(["hybrid:gru=none", "vstan", "sr"]), Resources(1))
    assert summary.verdict.winner == "hybrid:gru=none"


def test_it_keeps_the_contract_without_the_gru():
    check_recommender(COUNTS_ONLY)


def test_without_the_gru_it_never_loads_torch(shop_csv, tmp_path):
    program = "import sys; from nextclick.cli.app import main\ntry: main()\nfinally: print('torch' in sys.modules)"
    arguments = ["replay", shop_csv, "-m", COUNTS_ONLY, "--out", tmp_path / "run"]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "False"


def test_scores_are_chances_over_the_candidates(hybrid):
    items, scores = hybrid.recommend(Sessions.of([[0], [3, 1, 3]]), 500)
    assert scores.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert (items[:, hybrid.config.candidates :] == NO_ITEM).all()


def test_an_item_that_was_never_learned_gets_trending_items_and_itself(with_gru, shop):
    new = len(shop.item_ids) + 100_000
    listed = with_gru.recommend(Sessions.of([[new]]), with_gru.config.candidates).items[0]
    assert {new, np.bincount(shop.items[-2048:]).argmax()} <= set(listed)


def test_only_the_latest_clicks_of_a_bot_count(hybrid):
    bot = np.random.default_rng(0).integers(100, size=50_000).tolist()
    whole, latest = hybrid.recommend(Sessions.of([bot, bot[-RECENT_CLICKS:]]), 20).items
    assert whole.tolist() == latest.tolist()


def test_the_gru_can_add_candidates(with_gru):
    queries = Sessions.of([[item] for item in range(50)])
    gru = with_gru.parts.gru
    candidates = with_gru.parts.shortlists(queries, empty_trails(queries)).candidates
    assert (candidates[:, :, None] == gru.recommend(queries, 10).items[:, None]).any(axis=1).all()


def test_closing_a_session_drops_its_gru_state(with_gru, shop):
    sessions = history_of(shop).as_update().sessions.take(slice(5))
    with_gru.recommend(sessions, 5)
    assert len(with_gru.parts.gru.states) == 5
    with_gru.close(sessions.ids)
    assert len(with_gru.parts.gru.states) == 0


@pytest.mark.parametrize(
    "clicks",
    [
        pytest.param([(s, item, 10 * s + at) for s in range(5) for at, item in enumerate("ab")], id="ten clicks"),
        pytest.param([(s, item, 0) for s in range(500) for item in "ab"], id="all at one time"),
        pytest.param([(s, "ab"[at % 2], at) for at in range(300) for s in range(3)], id="no session ends early"),
    ],
)
def test_a_history_that_cannot_be_rehearsed_is_ranked_by_its_neighbours(clicks):
    others = [(f"other {n}", "c", 1000 * (clicks[-1][2] > 0)) for n in range(20)]
    listed = fitted(COUNTS_ONLY, log_of(*clicks, *others)).recommend(Sessions.of([[0]]), 3).items[0]
    assert set(listed[:2]) == {0, 1}
    assert listed[2] == 2  # trending, but related to nothing


def test_the_seed_changes_the_weights(hybrid, shop):
    other = fitted(f"{COUNTS_ONLY},seed=1", shop)
    assert not np.allclose(other.weights()["ranker.input"], hybrid.weights()["ranker.input"])


def test_only_a_ranker_for_other_signals_is_trained_again(shop, caplog):
    history = history_of(shop)
    bundle = fit_bundle(history, NamedModel.of(COUNTS_ONLY), Resources(1))

    def restored(**changed):
        named = NamedModel("hybrid", replace(bundle, weights=bundle.weights | changed))
        return start_engine(history, [named], Resources(1)).engine.models["hybrid"].weights()["ranker.input"]

    blank = {"ranker.input": np.zeros_like(bundle.weights["ranker.input"])}
    assert not restored(**blank).any()
    assert not caplog.text
    assert (restored(**blank, layout=bundle.weights["layout"][1:]) == bundle.weights["ranker.input"]).all()
    assert "trained again" in caplog.text


def sessions_of(items, pause=lambda session: 1):
    """A session for each row of items, 100 seconds apart."""
    rows = enumerate(np.array(items).T.tolist())
    return log_of(*((n, item, 100 * n + at * pause(n)) for n, row in rows for at, item in enumerate(row)))


def with_and_without(clue):
    """Two logs with the same items. Only the first says anything of each session's last click."""
    random = np.random.default_rng(0)
    first, second = random.integers(50, size=(2, 1500))
    if clue == "visitors":
        visitors = random.integers(100, size=1500)
        plain = sessions_of([first, 100 + visitors])
        return replace(plain, details=pl.DataFrame({"visitor": visitors.repeat(2)})), plain
    if clue == "categories":
        plain = sessions_of([first + 50 * random.integers(200, size=1500), 10_000 + first + 50 * (second % 5)])
        table = ItemTable.of(pl.DataFrame({"item": range(10_250), "category": np.arange(10_250) % 50}))
        return replace(plain, item_table=table), plain
    is_first = random.random(1500) < 0.5
    wanted = np.where(is_first, first, 50 + second)
    items = [first, 50 + second, np.full(1500, 100), wanted]
    plain = sessions_of(items)
    if clue == "pauses":
        return sessions_of(items, pause=lambda session: (1 if is_first[session] else 20) + session % 5), plain
    carts = {"session": range(1500), "item": wanted, "time": START + 100_000 * np.arange(1500) + 1500, "kind": CART}
    outcomes = pl.DataFrame(carts).cast({"session": pl.String, "item": pl.String, "kind": pl.UInt8})
    return replace(plain, outcomes=outcomes), plain


@pytest.mark.parametrize("clue", ["visitors", "categories", "carts", "pauses"])
def test_it_gains_from_what_else_the_log_says(clue):
    def mrr(log):
        split = split_log(log, Rules(score="last"), Period(cut=START + 130_000_000))
        return evaluate(split, name_models(["hybrid:gru=none"]), Resources(1)).models["hybrid:gru=none"].mrr

    told, plain = map(mrr, with_and_without(clue))
    assert told > plain + 0.05


def test_a_restart_changes_no_list(shop, tmp_path):
    log = shop.head(1500)
    table = {"item": log.item_ids, "category": np.arange(len(log.item_ids)) % 7}
    log = replace(
        log, details=pl.DataFrame({"visitor": log.sessions % 40}), item_table=ItemTable.of(pl.DataFrame(table))
    )
    split = split_log(log, Rules(keep=24 * HOUR), Period(cut=int(log.times[1200])))
    require_exact_restarts(split, ["hybrid:epochs=1,online=true"], [1300, 1400], tmp_path)
