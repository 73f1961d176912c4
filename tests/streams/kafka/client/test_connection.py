"""Clusters that are less than ideal: silent servers, quotas and compression."""

import json
import os
import socket
import ssl
from contextlib import contextmanager
from threading import Event

import pytest
from kafka.protocol.admin import AlterClientQuotasRequest

from nextclick.errors import InputError
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.security import Security
from nextclick.streams.kafka.client.topic import Topic
from nextclick.streams.kafka.local_broker import free_ports
from nextclick.streams.kafka.monitor.faust_stream import follow
from tests.streams.kafka.roles import write
from tests.support import nextclick


@pytest.fixture
def silent_server():
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def request_quota(connection, percentage):
    def alter(remove):
        entry = AlterClientQuotasRequest.EntryData
        entity = entry.EntityData(entity_type="client-id", entity_name="nextclick")
        change = entry.OpData(key="request_percentage", value=percentage, remove=remove)
        request = AlterClientQuotasRequest(entries=[entry(entity=[entity], ops=[change])])
        reply = connection.patiently(lambda: admin._manager.run(admin._manager.send, request))
        assert reply.entries[0].error_code == 0

    with connection.admin() as admin:
        alter(remove=False)
        try:
            yield
        finally:
            alter(remove=True)


def test_a_replay_runs_past_a_silent_server_a_dead_one_and_fausts_variables(
    kafka_broker, silent_server, shop_csv, split, tmp_path
):
    servers = f"{silent_server}, 127.0.0.1:{free_ports(1)[0]}, {kafka_broker}"
    strays = {
        "APP_VERSION": "1.4.2",
        "BROKER_URL": f"kafka://{silent_server}",
        "WEB_PORT": "tcp://127.0.0.1:80",
        "DJANGO_SETTINGS_MODULE": "shop.settings",
    }
    arguments = ["-m", "pop", "--kafka", servers, "--json"]
    done = nextclick("replay", shop_csv, *arguments, cwd=tmp_path, env=os.environ | strays)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["models"]["pop"]["queries"] == split.size
    assert "Django" not in done.stderr


def test_a_server_that_never_finishes_the_tls_handshake_is_given_up(silent_server, impatient):
    with pytest.raises(InputError, match=r"does not answer over SSL$"):
        KafkaConnection(silent_server, Security("SSL", tls=ssl.create_default_context())).require_answer()


def test_a_topic_is_created_though_every_request_is_throttled(kafka_broker, run_name, caplog):
    connection = KafkaConnection(kafka_broker)
    with request_quota(connection, percentage=0.001):
        connection.create_topic(run_name, 2, None)
    assert "CreateTopicsResponse throttled by broker" in caplog.text
    assert connection.partitions_of(run_name) == 2


@pytest.mark.parametrize("codec", ["gzip", "lz4", "snappy", "zstd"])
def test_both_clients_read_a_topic_that_the_broker_compresses(kafka_broker, run_name, codec):
    topic = Topic(KafkaConnection(kafka_broker), run_name)
    with topic.connection.admin() as admin:
        admin.create_topics({topic.name: {"configs": {"compression.type": codec}}}, wait_for_metadata=True)
    value = b"click " * 150_000
    write(topic, value)

    followed = []
    follow(topic, lambda offset, value: followed.append(value) or True, Event())
    assert followed == [value]
    assert list(topic.read(0, 1)) == [(0, value)]
