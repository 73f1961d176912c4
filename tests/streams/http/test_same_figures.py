"""A bundle and a log's clicks give one HR and one MRR, whether they are replayed or served."""

import numpy as np
import polars as pl
import pytest

from nextclick.jobs.train import train_bundle
from nextclick.simulator.events.times import HOUR, format_time
from nextclick.simulator.models.named import name_models
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.http.messages import Prefix
from tests.replays import split_at
from tests.streams.http.serving import answers_to, in_batches, service_of, serving
from tests.streams.support import ONE_THREAD, saved_bundle
from tests.support import START

CUT = START + 8 * HOUR


@pytest.fixture(scope="module")
def clicks():
    """With many reloads, sessions that are open at the cut, and a quiet night and a quiet weekend after it."""
    random = np.random.default_rng(0)
    pauses = random.exponential(60_000, 1500).astype(np.int64)
    pauses[[800, 1200]] = 9 * HOUR, 50 * HOUR
    visitors = np.arange(1500) // 25 + random.integers(0, 8, 1500)
    frame = pl.DataFrame(
        {"session": visitors, "step": random.choice([0, 1, 2, 7], 1500), "time": START + pauses.cumsum()}
    )
    item = (pl.col("step").cum_sum().over("session") + pl.col("session")) % 40
    return frame.select(pl.col("session").cast(str), item.cast(str).alias("item"), "time")


@pytest.mark.parametrize("model", ["sr", "stan"])
@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"k": 8, "exclude": "last", "collapse_repeats": True},
        {"k": 3, "exclude": "none", "fill": "none"},
        {"k": 5, "exclude": "none", "collapse_repeats": True, "gap": "10m"},
        {"k": 5, "exclude": "seen", "gap": "3d", "tick": "7m"},
        {"k": 5, "frozen": True, "collapse_repeats": True},
        {"k": 5, "keep": "2h", "gap": "20m", "tick": "3h", "fill": "none"},
    ],
    ids=str,
)
def test_a_server_and_a_replay_agree_under_the_rules_that_train_was_given(clicks, tmp_path, model, rules):
    bundle = tmp_path / "bundle"
    train_bundle(clicks, model, bundle, {"cut": format_time(CUT), **rules})
    named_models = name_models([bundle])
    split = load_split(clicks, {"cut": format_time(CUT)}, named_models)
    replayed = evaluate(split, named_models, ONE_THREAD).models[str(bundle)]
    assert 0 < replayed.mrr < replayed.hr < 1

    for batch_size in (3, 200):
        service = service_of(bundle)
        answers = in_batches(service, clicks.filter(pl.col("time") >= CUT).rows(), batch_size)
        assert all(isinstance(answer, list) for answer in answers)
        served = service.scoreboard.standings().scores[str(bundle)]
        assert (served.queries, served.predictions) == (replayed.queries, replayed.predictions)
        assert (served.mean("hr"), served.mean("mrr")) == (replayed.hr, replayed.mrr)


@pytest.fixture(scope="module")
def collapsing(tmp_path_factory):
    history = split_at(100, ("h", "A", 0), ("h", "B", 1), ("open", "A", 99), fill="none", collapse_repeats=True)
    return saved_bundle(tmp_path_factory.mktemp("collapsing") / "sr", history, "sr")


def test_a_repeat_gets_the_list_that_will_be_graded_and_is_not_recorded(collapsing):
    service, cut = service_of(collapsing), START + 100_000
    before_learning = [("open", "A", cut), ("s", "B", cut), ("t", "B", cut), ("t", "C", cut)]
    after_learning = [("s", "B", cut + 90_000), ("u", "B", cut + 90_000)]
    assert answers_to(service, *before_learning, *after_learning) == [["B"], [], [], [], [], ["C"]]
    assert service.scoreboard.standings().scores[str(collapsing)].queries == 4


def test_repeats_are_dropped_from_a_prefix_too(split, tmp_path):
    bundle = saved_bundle(tmp_path / "stan", split, "stan")
    first, second = split.log.item_ids[3:5]
    prefixes = [Prefix([first, second]), Prefix([first, *[second] * 9])]
    plain, repeated = service_of(bundle).recommend(prefixes)
    assert plain != repeated
    assert service_of(bundle, collapse_repeats=True).recommend(prefixes) == [plain, plain]


def test_metrics_count_the_reloads_that_are_not_graded(bundle):
    with serving(service_of(bundle, clock="wall")) as client:
        for item in "AAAB":
            client.post("/v1/click", session="s", item=item)
        metrics = client.metrics()
    assert (metrics["nextclick_reloads_total"], metrics["nextclick_predictions_total", str(bundle)]) == (2, 1)
