"""The roles of a run, called in this process."""

import time
import urllib.request
from contextlib import closing
from threading import Event

import numpy as np
import polars as pl
from prometheus_client.parser import text_string_to_metric_families

from nextclick.simulator.entrants import Entrant, enter
from nextclick.simulator.fitting import Resources, fit_bundle
from nextclick.simulator.pacing import FULL_SPEED
from nextclick.simulator.replay import evaluate, open_run
from nextclick.streams.kafka.client.topic import TopicWriter
from nextclick.streams.kafka.monitor.monitor import Monitor
from nextclick.streams.kafka.producer.frames import FrameWriter, produce_run
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.worker.worker import Worker

ONE_THREAD = Resources(threads=1)


def produce(topics, split):
    return produce_run(topics, split, FULL_SPEED, None, "", ONE_THREAD.progress)


def produce_some(topics, split, count):
    """As a producer that is then killed."""
    topics.create(None)
    with closing(FrameWriter(topics, split)) as writer:
        writer.send(split.clicks(writer.next_seq, writer.next_seq + count), np.zeros(count))
        writer.flush()


def write(topic, *values):
    with closing(TopicWriter(topic)) as writer:
        for value in values:
            writer.write(value)
        writer.flush()


def train(split, folder, *models):
    paths = [folder / f"bundle-{model}" for model in models]
    for model, path in zip(models, paths, strict=True):
        fit_bundle(split.history, Entrant.of(model), ONE_THREAD).save(path)
    return paths


def work(topics, bundles, shard=0, shards=1, resources=ONE_THREAD):
    return Worker(topics, bundles, Shard(shard, shards), resources).run()


def watch(topics, split, models, folder):
    return Monitor(topics, topics.header(), open_run(split, enter(models), folder), None).watch(
        Event(), ONE_THREAD.progress
    )


def predictions(folder):
    return pl.read_parquet(folder / "predictions.parquet")


def embedded_predictions(split, models, folder):
    evaluate(split, enter(models), ONE_THREAD, folder)
    return predictions(folder)


def eventually(question, seconds=120):
    """Its first answer that is true."""
    deadline = time.monotonic() + seconds
    while not (answer := question()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return answer


def text_at(url):
    """Empty while nothing answers there."""
    try:
        with urllib.request.urlopen(url, timeout=10) as response:
            return response.read().decode()
    except OSError:
        return ""


def metrics_at(port):
    """The last sample of each name."""
    families = text_string_to_metric_families(text_at(f"http://127.0.0.1:{port}/metrics"))
    return {sample.name: sample.value for family in families for sample in family.samples}
