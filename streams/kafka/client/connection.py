"""Where a cluster is, and how to get in."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError, TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from nextclick.errors import InputError
from nextclick.streams.kafka.client.security import Security

OUTAGE_SECONDS = 120
"""How long a writer keeps trying a broker that has gone away."""

CONNECT_SECONDS = 8
_SERVER = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):(\d{1,5})", re.ASCII)
_TOPIC_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,239}")


@dataclass(frozen=True)
class Connection:
    servers: str
    """HOST:PORT, or several with commas."""
    security: Security = field(default_factory=Security)

    def __post_init__(self) -> None:
        matches = map(_SERVER.fullmatch, self.servers.split(","))
        if not all(match and 0 < int(match[1]) < 1 << 16 for match in matches):
            # Not quoted, since it may be a URL with a password in it.
            raise InputError("--kafka is HOST:PORT, or several with commas; only replay and stress also take local")

    def require_answer(self) -> None:
        with self.admin() as admin:
            admin.list_topics()

    @contextmanager
    def admin(self) -> Iterator[KafkaAdminClient]:
        with self.explained(), closing(self._client(KafkaAdminClient)) as admin:
            yield admin

    def consumer(self, **settings: Any) -> KafkaConsumer:
        return self._client(KafkaConsumer, allow_auto_create_topics=False, metrics_enabled=False, **settings)

    def producer(self, **settings: Any) -> KafkaProducer:
        patience = {"delivery_timeout_ms": OUTAGE_SECONDS * 1000, "max_block_ms": OUTAGE_SECONDS * 1000}
        return self._client(
            KafkaProducer, allow_auto_create_topics=False, metrics_enabled=False, **patience, **settings
        )

    def partitions_of(self, topic: str) -> int:
        """0 if there is no such topic."""
        with self.admin() as admin:
            (description,) = admin.describe_topics([topic])
            if description["error_code"] not in (0, UnknownTopicOrPartitionError.errno):
                raise for_code(description["error_code"])(topic)
            return len(description["partitions"])

    def create_topic(
        self, topic: str, partitions: int | None, replication_factor: int | None, *, rehearse: bool = False
    ) -> None:
        """One that exists is left as it is. None takes the broker's default. A rehearsal only raises what would be."""
        for option, count in (("--partitions", partitions), ("--replication-factor", replication_factor)):
            if count is not None and not 1 <= count <= 10_000:
                raise InputError(f"{option} is from 1 to 10000, not {count}")
        if self.partitions_of(topic):
            return
        wanted = {
            "num_partitions": partitions or -1,
            "replication_factor": replication_factor or -1,
            "configs": {"cleanup.policy": "delete"},
        }
        with self.admin() as admin:
            (outcome,) = admin.create_topics({topic: wanted}, validate_only=rehearse, raise_errors=False)["topics"]
            if outcome["error_code"] not in (0, TopicAlreadyExistsError.errno):
                cause = outcome["error_message"] or for_code(outcome["error_code"]).message
                raise InputError(f"cannot create the topic {topic}: {cause}")
            if not rehearse:
                admin.wait_for_topics([topic])

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the client's errors into one line."""
        try:
            yield
        except KafkaTimeoutError as error:
            raise InputError(self._silence) from error
        except KafkaError as error:
            raise InputError(f"Kafka at {self.servers}: {error}") from error

    @property
    def _silence(self) -> str:
        return f"the Kafka broker at {self.servers} does not answer over {self.security.protocol}"

    def _client(self, kind: Any, **settings: Any) -> Any:
        security = self.security
        for logger in map(logging.getLogger, ("kafka", "aiokafka") if security.password else ()):
            logger.setLevel(max(logging.INFO, logger.getEffectiveLevel()))  # their debug lines hold the password
        with self.explained(), self._telling_refusals():
            return kind(
                bootstrap_servers=self.servers.split(","),
                client_id="nextclick",
                bootstrap_timeout_ms=CONNECT_SECONDS * 1000,
                reconnect_backoff_max_ms=1000,
                retry_backoff_ms=25,  # a new client sleeps this long a few times
                security_protocol=security.protocol,
                sasl_mechanism=security.mechanism,
                sasl_plain_username=security.username,
                sasl_plain_password=security.password,
                ssl_context=security.tls,
                ssl_check_hostname=security.tls is None or security.tls.check_hostname,
                **settings,
            )

    @contextmanager
    def _telling_refusals(self) -> Iterator[None]:
        """kafka-python reports a wrong password or certificate as a timeout, and only logs the cause."""
        logger, log = logging.getLogger("kafka.net.manager"), BufferingHandler(capacity=10_000)
        logger.addHandler(log)
        try:
            yield
        except KafkaTimeoutError:
            causes = "\n".join(str(value) for record in log.buffer for value in record.args or ())
            if refusal := re.search(r"(Authentication failed|UnsupportedSaslMechanism|\[SSL).*", causes):
                raise InputError(f"cannot log in to Kafka at {self.servers}: {refusal[0]}") from None
            if "disconnected" in causes or "Handshake failed" in causes:
                raise InputError(f"{self._silence}: it hangs up, so check security.protocol and the login") from None
            raise
        finally:
            logger.removeHandler(log)


def abandon(producer: KafkaProducer) -> None:
    """Closes it without sending what is left. Its own `close` raises instead, while the broker is away."""
    producer._sender.force_close()
    producer._sender.join(CONNECT_SECONDS)
    with suppress(KafkaError):
        producer.close(timeout=0)


def require_topic_name(name: str, option: str) -> None:
    if not _TOPIC_NAME.fullmatch(name):
        raise InputError(f"{option} takes up to 240 letters, digits, dots, dashes and underscores, not {name!r}")
