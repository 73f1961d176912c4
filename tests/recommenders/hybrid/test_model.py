import subprocess
import sys

import numpy as np
import pytest

from nextclick.errors import InputError
from nextclick.recommenders.interface import NO_ITEM, RECENT_CLICKS, Context, Sessions
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.contract import check_recommender
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import evaluate
from tests.support import log_of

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
    listed = with_gru.recommend(Sessions.of([[new]]), 100).items[0]
    assert {new, np.bincount(shop.items[-2048:]).argmax()} <= set(listed)


def test_only_the_latest_clicks_of_a_bot_count(hybrid):
    bot = np.random.default_rng(0).integers(100, size=50_000).tolist()
    whole, latest = hybrid.recommend(Sessions.of([bot, bot[-RECENT_CLICKS:]]), 20).items
    assert whole.tolist() == latest.tolist()


def test_the_gru_can_add_candidates(with_gru):
    queries = Sessions.of([[item] for item in range(50)])
    gru = with_gru.parts.gru
    candidates = with_gru.parts.shortlists(queries).candidates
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


def test_weights_for_other_signals_are_refused(with_gru, shop):
    with pytest.raises(InputError, match="train it again"):
        ModelSpec.parse(COUNTS_ONLY).build().restore(history_of(shop).as_update(), with_gru.weights(), Context())
