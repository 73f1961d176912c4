import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from benchmarks.chaos import FAULTS, play
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.topic import Topic, TopicWriter
from nextclick.streams.kafka.monitor.faust_stream import follow
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from tests.kafka_fixtures import start_broker
from tests.streams.kafka.roles import produce, write
from tests.streams.support import eventually


@pytest.fixture(scope="module")
def broker():
    """One of its own, since these tests kill it."""
    with start_broker() as broker:
        yield broker


def test_a_run_stays_exact_through_a_fault_of_each_kind(broker, tmp_path):
    verdict = play(broker, tmp_path, FAULTS, seed=1, clicks=15_000, haste=0)
    assert verdict.passed, verdict


def test_a_role_that_waits_for_the_producer_outwaits_the_broker(broker, split, run_name, impatient):
    topics = RunTopics(KafkaConnection(broker.address), run_name)
    is_waiting = Event()
    with ThreadPoolExecutor() as pool:
        header = pool.submit(topics.header, lambda message: is_waiting.set())
        assert is_waiting.wait(60)
        broker.kill()
        time.sleep(3)  # longer than a broker that has never answered is given
        broker.start()
        produce(topics, split)
    assert header.result().plan.clicks == split.size


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_faust_and_a_writer_can_be_stopped_while_the_broker_is_away(broker):
    topic, seen, stop = Topic(KafkaConnection(broker.address), "outage"), [], Event()
    topic.connection.create_topic(topic.name, 1, None)
    write(topic, b"before")
    writer = TopicWriter(topic)
    writer.write(b"too")
    with ThreadPoolExecutor() as pool:
        early = pool.submit(follow, topic, lambda offset, value: seen.append(value), stop)
        try:
            eventually(lambda: len(seen) == 2)
            broker.kill()
            late = pool.submit(follow, topic, lambda offset, value: seen.append(value), stop)
            writer.write(b"never")
            time.sleep(1)
            writer.close()
        finally:
            stop.set()
    assert (early.result(), late.result(), seen) == (None, None, [b"before", b"too"])
