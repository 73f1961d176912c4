"""Carts and purchases count the same embedded, on Kafka and in a server."""

import random

import numpy as np
import polars as pl
import pytest

from nextclick.simulator.endless.folder import StateFolder
from nextclick.simulator.endless.report import compare_state
from nextclick.simulator.endless.rules import endless_plan
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.times import HOUR
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.replaying.embedded import evaluate, open_run
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.http.messages import Click
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.protocol.ledger import Ledger, result_of
from nextclick.streams.kafka.protocol.records import RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from tests.outcomes import with_outcomes
from tests.replays import engine_for
from tests.streams.http.serving import service_of, serving
from tests.streams.kafka.roles import predictions, produce, train, watch, work
from tests.streams.kafka.worker.test_worker import Crash, crashing_past
from tests.streams.support import ONE_THREAD


@pytest.fixture(scope="module")
def events(shop):
    """The log ends on purchases of its last clicks' items, more of them than a worker takes in one step."""
    events = with_outcomes(shop)
    last = events.filter(event="view").tail(300).with_columns(event=pl.lit("purchase"), time=pl.max("time") + 1)
    return pl.concat([events, last])


@pytest.fixture(scope="module")
def split(events):
    return load_split(events, {"k": 500, "gap": "20m"}, by=["device"])  # long lists make for many small steps


@pytest.fixture(scope="module")
def embedded(split, tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    summary = evaluate(split, name_models(["sr"]), ONE_THREAD, folder)
    assert summary.models["sr"].outcomes.revenue.predictions > 30
    return summary, predictions(folder)


def assert_same_findings(summary, expected):
    assert summary.models["sr"].outcomes == expected.models["sr"].outcomes
    assert summary.breakdowns == expected.breakdowns


def test_on_kafka_through_crashes_and_a_change_of_shards(kafka_broker, run_name, split, embedded, tmp_path):
    topics = RunTopics(KafkaConnection(kafka_broker), run_name)
    bundles = train(split, tmp_path, "sr")
    produce(topics, split)
    for shard, shards, share in [(0, 2, 0.3), (1, 2, 0.5), (0, 2, 0.7)]:
        with pytest.raises(Crash):
            work(topics, bundles, shard, shards, crashing_past(share))
    work(topics, bundles)
    assert_same_findings(watch(topics, split, ["sr"], tmp_path / "kafka"), embedded[0])
    assert predictions(tmp_path / "kafka").equals(embedded[1])


def test_with_results_that_overlap_and_come_in_any_order(split, embedded):
    def results_of(shard, size):
        engine = engine_for(split, "sr")
        return [
            result_of(shard, events.clicks, due, engine.step(events, shard.owns(events.clicks.sessions)))
            for events, due in batches(split, size=size)
        ]

    chance = random.Random(0)
    shards = [*Shard.all_of(3), Shard(1, 3), Shard(0, 2)]
    queues = [results_of(shard, chance.choice([7, 50, 400])) for shard in shards]
    run = open_run(split, name_models(["sr"]))
    ids = split.history.log.item_ids.to_list()
    ledger = Ledger(RunHeader(plan=Plan.of(split), history_digest="", history_items=len(ids)), 1, ids)
    while queues := [queue for queue in queues if queue]:
        queue = chance.choice(queues)
        step, _, latencies = ledger.enter(queue.pop(0) if chance.random() < 0.8 else queue[0])
        run.observe(step, latencies)
    assert_same_findings(run.finish(), embedded[0])


def test_in_a_server_and_its_metrics(events, split, embedded, tmp_path):
    (bundle,) = train(split, tmp_path, "sr")
    service = service_of(bundle)
    later = events.filter(pl.col("time") >= split.cut).sort("time", pl.col("event") != "view", maintain_order=True)
    rows = later.select("session", "item", "time", "price", kind="event").to_dicts()
    for start in range(0, len(rows), 40):
        clicks = [Click(**row) for row in rows[start : start + 40]]
        service.click(clicks, [0] * len(clicks))
    with serving(service) as client:
        metrics = client.metrics()

    expected = embedded[0].models["sr"].outcomes
    (name,) = service.models
    for outcome in ("cart", "purchase"):
        counters = ("predictions", "hits", "reciprocal_rank")
        lists, hits, gains = (metrics[f"nextclick_outcome_{counter}_total", name, outcome] for counter in counters)
        its = getattr(expected, outcome)
        assert (lists, hits / lists, gains / lists) == pytest.approx((its.predictions, its.hr, its.mrr))
    revenue_hr = metrics["nextclick_revenue_hits_total", name] / metrics["nextclick_revenue_total", name]
    assert revenue_hr == pytest.approx(expected.revenue.hr)
    assert service.board.view().outcomes[0].rows[0][1].text == f"{expected.cart.hr:.4f}"


def test_a_run_with_no_end_has_the_same_differences_and_like_intervals(split, tmp_path):
    models = ["sr", "pop"]
    engine = engine_for(split, *models)
    vocabulary = Vocabulary.of(split.history.log, engine.item_ids)
    totals = EndlessTotals(endless_plan(split.history), models, vocabulary)
    for events, _ in batches(split, size=300):
        totals.observe(engine.step(events), np.zeros(0))
        state = totals.state()
        totals = EndlessTotals(totals.plan, models, vocabulary)
        totals.restore(state)
    with StateFolder(tmp_path, "serve", totals.plan.log_digest) as folder:
        folder.publish(totals, now=True)

    found = compare_state(tmp_path, "mrr", None, []).models["pop"].outcomes.measured()
    expected = evaluate(split, name_models(models), ONE_THREAD).models["pop"].outcomes.measured()
    assert found.keys() == expected.keys()
    for name, its in expected.items():
        assert found[name].predictions == its.predictions
        assert found[name].differences["mrr"].value == pytest.approx(its.differences["mrr"].value)
        assert found[name].differences["mrr"].margin == pytest.approx(its.differences["mrr"].margin, rel=0.2)


def test_a_server_credits_the_cart_of_a_session_whose_time_was_in_doubt(split, tmp_path):
    service = service_of(*train(split, tmp_path, "sr"))
    first, second = split.log.item_ids[:2]
    morning = split.cut + 9 * HOUR
    for session, item, kind in [
        ("s", first, "view"),
        ("s", second, "view"),
        ("s", second, "cart"),
        ("t", first, "view"),
    ]:
        service.click([Click(session, item, morning, kind)], [0])
    (score,) = service.scoreboard.standings().scores.values()
    assert score.outcomes["cart"].predictions == 1
