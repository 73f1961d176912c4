"""The roles of a run, called in this process."""

from contextlib import closing
from threading import Event

import msgspec
import numpy as np
import polars as pl

from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import FULL_SPEED
from nextclick.simulator.replaying.embedded import evaluate, open_run
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.kafka.producer.frames import FrameWriter, produce_run
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.worker.worker import Worker
from tests.streams.support import ONE_THREAD, saved_bundle


def produce(topics, split):
    return produce_run(topics, split, FULL_SPEED, None, "", ONE_THREAD.progress)


def produce_some(topics, split, count):
    """As a producer that is then killed."""
    topics.create(None)
    with closing(FrameWriter(topics, split)) as writer:
        writer.send(split.events(writer.next_seq, writer.next_seq + count), np.zeros(count))
        writer.flush()


def write(topic, *values):
    with closing(TopicWriter(topic)) as writer:
        for value in values:
            writer.write(value)
        writer.flush()


def train(split, folder, *models):
    return [saved_bundle(folder / f"bundle-{model}", split, model) for model in models]


def work(topics, bundles, shard=0, shards=1, resources=ONE_THREAD):
    return Worker(topics, bundles, Shard(shard, shards), resources).run()


def watch(topics, split, models, folder):
    return Monitor(topics, topics.header(), open_run(split, name_models(models), folder), None).watch(
        Event(), ONE_THREAD.progress
    )


def predictions(folder):
    return pl.read_parquet(folder / "predictions.parquet")


def embedded_predictions(split, models, folder):
    evaluate(split, name_models(models), ONE_THREAD, folder)
    return predictions(folder)


def send(connection, topic, records):
    """As a shop would. Bytes go as they are, and a row is keyed by its session."""
    with closing(connection.producer(enable_idempotence=True)) as producer:
        for record in records:
            value = record if isinstance(record, bytes) else msgspec.json.encode(record)
            producer.send(topic, value, key=getattr(record, "session", "").encode())
        producer.flush()
