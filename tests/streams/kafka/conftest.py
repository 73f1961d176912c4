import pytest

from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from tests.streams.kafka.roles import train


@pytest.fixture
def topics(kafka_broker, run_name):
    return RunTopics(KafkaConnection(kafka_broker), run_name)


@pytest.fixture(scope="session")
def bundles(split, tmp_path_factory):
    return train(split, tmp_path_factory.mktemp("bundles"), "stan")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("nextclick.streams.kafka.client.connection.CONNECT_SECONDS", 2)
