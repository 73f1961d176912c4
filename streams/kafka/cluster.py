"""The roles together: a broker if there is none, a run's topics, and supervised workers."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from secrets import token_hex

from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.split import Split
from nextclick.streams.children import scratch_folder
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.settings import ENVIRONMENT_PREFIX
from nextclick.streams.kafka.client.topic import TopicReader
from nextclick.streams.kafka.deployment import LOCAL, Deployment
from nextclick.streams.kafka.local_broker import LocalBroker, local_broker
from nextclick.streams.kafka.producer.frames import FrameWriter
from nextclick.streams.kafka.protocol.records import RunHeader
from nextclick.streams.kafka.protocol.run_topics import RunTopics
from nextclick.streams.kafka.protocol.shards import Shard
from nextclick.streams.kafka.supervisor import Supervisor, worker_role


@dataclass(frozen=True)
class Cluster:
    """Send clicks through `writer`, and read their lists with `answers.ResultReader(cluster.topics)`."""

    topics: RunTopics
    header: RunHeader
    writer: FrameWriter
    supervisor: Supervisor
    broker: LocalBroker | None
    bundles: list[Bundle]

    def check(self) -> None:
        """Raises if a worker has given up or the local broker has died. Call it now and then."""
        if self.broker:
            self.broker.require_running()
        self.supervisor.check()


@contextmanager
def running_cluster(
    split: Split,
    named_models: Sequence[NamedModel],
    resources: Resources,
    deployment: Deployment,
    announce: Callable[[str], None],
    command: str = "",
) -> Iterator[Cluster]:
    """Inside, every worker is ready for the split's first click."""
    shards = Shard.all_of(deployment.workers)
    with ExitStack() as stack:
        connection, broker = stack.enter_context(_connected(deployment, resources, announce))
        topics = RunTopics(connection, deployment.run or f"nextclick-{datetime.now(UTC):%Y%m%d-%H%M%S}-{token_hex(3)}")
        topics.require_unused()
        topics.create(deployment.replication_factor, rehearse=True)

        folder = stack.enter_context(scratch_folder("workers"))
        bundles = {
            folder / f"bundle-{index}": fit_bundle(split.history, named_model, resources)
            for index, named_model in enumerate(named_models)
        }
        for path, bundle in bundles.items():
            bundle.save(path)

        resources.progress("Starting the workers", 0)
        topics.require_unused()
        topics.create(deployment.replication_factor)
        if not broker:
            announce(f"The run's topics are {topics.clicks.name} and {topics.results.name}; they stay afterwards.")
        writer = stack.enter_context(closing(FrameWriter(topics, split, command)))
        header = writer.header

        arguments = [
            *map(str, bundles),
            *(f"--kafka={connection.servers}", f"--run={topics.name}", f"--device={resources.device}"),
            f"--threads={max(1, resources.threads // len(shards))}",
            *([f"--kafka-config={deployment.config}"] if deployment.config else []),
        ]
        environment = dict(os.environ)
        if broker:  # a login for some other cluster would keep the workers out of this one
            environment = {name: value for name, value in os.environ.items() if not name.startswith(ENVIRONMENT_PREFIX)}
        supervisor = Supervisor(environment, folder, announce)
        stack.callback(supervisor.close)
        for shard in shards:
            supervisor.start(
                worker_role(shard, arguments, lambda own: f"at click {topics.marks(header).of(own).next_seq}")
            )
        cluster = Cluster(topics, header, writer, supervisor, broker, list(bundles.values()))
        _wait_for_hellos(cluster, len(shards))
        resources.progress("Starting the workers", 1)
        yield cluster


@contextmanager
def _connected(
    deployment: Deployment, resources: Resources, announce: Callable[[str], None]
) -> Iterator[tuple[KafkaConnection, LocalBroker | None]]:
    if deployment.servers != LOCAL:
        yield KafkaConnection.of(deployment.servers, deployment.config), None
        return
    resources.progress("Starting Kafka", 0)
    with local_broker(announce) as broker:
        resources.progress("Starting Kafka", 1)
        announce(f"Apache Kafka is at {broker.address} until the run ends.")
        yield KafkaConnection(broker.address, outwait=False), broker


def _wait_for_hellos(cluster: Cluster, count: int) -> None:
    """Or else the workers' start would count as latency."""
    decode = cluster.topics.results_decoder(cluster.header)
    heard = set[int]()
    with closing(TopicReader(cluster.topics.results)) as reader:
        while len(heard) < count:
            cluster.check()
            heard.update(decode(*record).shard for record in reader.poll(0.1))
