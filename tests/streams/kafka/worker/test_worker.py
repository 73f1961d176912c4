from contextlib import closing

import numpy as np
import polars as pl
import pytest
from kafka import TopicPartition

from nextclick.errors import InputError
from nextclick.simulator.events.log import Log
from nextclick.simulator.events.times import parse_time
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.replaying.options import load_split
from nextclick.streams.journal.batch import FRAME_BYTES, JournalBatch
from nextclick.streams.journal.envelope import MAX_RECORD_BYTES, seal
from nextclick.streams.journal.records import End
from nextclick.streams.kafka.answers import read_answers
from nextclick.streams.kafka.protocol.ledger import result_bytes_per_click
from nextclick.streams.kafka.protocol.records import ShardResult
from nextclick.streams.kafka.protocol.shards import Shard
from tests.replays import served_ids, split_at
from tests.streams.kafka.roles import (
    embedded_predictions,
    predictions,
    produce,
    produce_some,
    train,
    watch,
    work,
    write,
)
from tests.streams.support import eventually


class Crash(Exception):
    pass


def crashing_past(share):
    def progress(stage, fraction):
        if stage == "Answering" and fraction > share:
            raise Crash

    return Resources(threads=1, progress=progress)


def write_frames(topics, split, *spans, **changes):
    """Of the replayed clicks in each (start, end)."""
    clicks = (split.events(split.first_seq + start, split.first_seq + end)._replace(**changes) for start, end in spans)
    run_id = topics.header().run_id
    write(topics.clicks, *(seal(JournalBatch(some, np.zeros(some.size)).as_frame(), run_id) for some in clicks))


@pytest.mark.parametrize(
    "options",
    [{"keep": "1d", "exclude": "seen"}, {"protocol": "published"}, {"score": "last", "frozen": True, "gap": "5m"}],
    ids=str,
)
def test_crashes_and_a_change_of_shards_leave_the_embedded_rows(topics, shop, tmp_path, options):
    split, models = load_split(shop, options | {"k": 500}), ["stan", "sr"]  # long lists make for many small steps
    bundles = train(split, tmp_path, *models)
    produce(topics, split)
    for shard, shards, share in [(0, 2, 0.3), (1, 2, 0.5), (0, 2, 0.7)]:
        with pytest.raises(Crash):
            work(topics, bundles, shard, shards, crashing_past(share))
    assert 0.3 * split.size < work(topics, bundles) < 0.6 * split.size
    assert not watch(topics, split, models, tmp_path / "kafka").partial
    assert predictions(tmp_path / "kafka").equals(embedded_predictions(split, models, tmp_path / "embedded"))


def test_repeated_and_overlapping_frames_are_dropped_and_others_can_read_the_answers(topics, split, bundles):
    produce_some(topics, split, 100)
    write_frames(topics, split, (0, 100), (50, 700), (700, 710), (705, 900), (300, 400))
    produce(topics, split)
    assert work(topics, bundles) == split.size
    answers = list(read_answers(topics.connection.servers, topics.name))
    assert [answer.lists["stan"] for answer in answers] == served_ids(split, "stan")
    assert [answer.session for answer in answers] == split.events(split.first_seq, len(split.log)).sessions


def test_long_ids_are_spread_over_records(topics, shop, tmp_path):
    long = Log.from_frame(shop.to_frame().with_columns(pl.col("session") + "é" * 500, pl.col("item") + "i" * 6000))
    split = load_split(long, {"k": 3})
    produce(topics, split)
    work(topics, train(split, tmp_path, "sr"))
    answers = read_answers(topics.connection.servers, topics.name)
    assert [answer.lists["sr"] for answer in answers] == served_ids(split, "sr")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda topics, split: write_frames(topics, split, (101, 200)), "are missing"),
        (lambda topics, split: write(topics.clicks, seal(End(next_seq=10**6), topics.header().run_id)), "are missing"),
        (lambda topics, split: write(topics.clicks, b"hello"), "not written by nextclick"),
        (lambda topics, split: write_frames(topics, split, (100, 101), items=np.array([10**6])), "has no id"),
        (lambda topics, split: write_frames(topics, split, (100, 101), times=np.array([0])), "runs backwards"),
    ],
    ids=["gap", "early end", "foreign", "item", "time"],
)
def test_a_harmed_topic_stops_the_worker(topics, split, bundles, harm, cause):
    produce_some(topics, split, 100)
    harm(topics, split)
    with pytest.raises(InputError, match=cause):
        work(topics, bundles)


def test_a_lost_start_stops_the_worker(topics, split, bundles):
    produce(topics, split)
    with topics.connection.admin() as admin:
        admin.delete_records({TopicPartition(topics.clicks.name, 0): 2})
    with pytest.raises(InputError, match="retention"):
        work(topics, bundles)


def test_clicks_from_2014_outlast_a_retention_sweep(topics, shop, tmp_path):
    split = load_split(
        Log.from_frame(shop.to_frame().with_columns(pl.col("time") - shop.times[0] + parse_time("2014-04-01"))), {}
    )
    control = TopicPartition(f"{topics.name}-control", 0)
    with topics.connection.admin() as admin:
        weekly = {"num_partitions": 1, "configs": {"retention.ms": str(7 * 86_400_000)}}
        admin.create_topics(dict.fromkeys([topics.clicks.name, control.topic], weekly), wait_for_metadata=True)
    produce(topics, split)
    with closing(topics.connection.producer()) as producer, closing(topics.connection.consumer()) as consumer:
        producer.send(control.topic, b"stamped with its event time", timestamp_ms=split.cut).get()
        eventually(lambda: consumer.beginning_offsets([control])[control])
    assert work(topics, train(split, tmp_path, "pop")) == split.size


def test_a_result_is_filled_with_its_own_shards_clicks_however_unevenly_they_come(topics, tmp_path):
    names = np.array([f"s{number}" for number in range(4000)])
    owned = Shard(0, 4).owns(names.tolist())
    sessions = [*names[owned][:200].repeat(2), *names[2000:]]
    split = split_at(1, ("old", "A", 0), *((name, "A", 1 + place) for place, name in enumerate(sessions)), k=500)
    produce(topics, split)
    answered = work(topics, train(split, tmp_path, "pop"), 0, 4)
    results = [result for result in topics.results_so_far(topics.header()) if isinstance(result, ShardResult)]
    room = (MAX_RECORD_BYTES - FRAME_BYTES) // result_bytes_per_click(1, 500)
    assert answered == 400 + owned[2000:].sum()
    assert max(len(result.sessions) for result in results) == room
    assert len(results) <= answered // room + 3


def test_bundles_that_are_not_the_runs_are_refused(topics, shop, split, bundles, tmp_path):
    produce(topics, split)
    work(topics, bundles, 0, 2)
    end, swapped = topics.results.end(), shop.to_frame().with_columns(pl.col("item").reverse())
    for source, options, model, cause in [
        (shop, {"test_days": 2}, "stan", "has the cut"),
        (shop, {"gap": "30m"}, "stan", "has the gap 30m"),
        (shop, {"protocol": "published"}, "stan", "has the protocol published"),
        (Log.from_frame(swapped), {}, "stan", "has the history"),
        (shop, {}, "pop", "models are stan"),
    ]:
        with pytest.raises(InputError, match=cause):
            work(topics, train(load_split(source, options), tmp_path / cause, model), 1, 2)
    (tuned,) = train(split, tmp_path, "stan:k=7")
    (tuned / "bundle.json").write_text((tuned / "bundle.json").read_text().replace("stan:k=7", "stan"))
    with pytest.raises(InputError, match="other parameters or weights"):
        work(topics, [tuned], 1, 2)
    assert topics.results.end() == end
