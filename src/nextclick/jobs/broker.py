"""What the Kafka roles share."""

from pathlib import Path

from nextclick.options.running import ConnectionOptions
from nextclick.streams.kafka.client.connection import KafkaConnection


def connect(options: ConnectionOptions) -> KafkaConnection:
    """Call it before any slow work, so that a broker that does not answer is reported at once."""
    config = options["kafka_config"]
    connection = KafkaConnection.of(options["kafka"], None if config is None else Path(config))
    connection.require_answer()
    return connection
