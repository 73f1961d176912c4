"""Where a cluster is, and how to get in."""

import logging
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from logging.handlers import BufferingHandler
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    NodeNotReadyError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from nextclick.errors import InputError
from nextclick.streams.kafka.client.bootstrap import HungUpError, first_to_answer, parse_servers
from nextclick.streams.kafka.client.security import Security
from nextclick.streams.kafka.client.settings import configured_servers

Reply = TypeVar("Reply")

OUTAGE_SECONDS = 120
"""How long a broker that has answered before is waited for."""

ENDLESS_OUTAGE_SECONDS = 7 * 86_400
"""The same in a run with no end, which nobody is watching. By then the usual retention has ended the run."""

CONNECT_SECONDS = 8
"""How long one that has not is, since its address may simply be wrong."""

_RETRY_SECONDS = 0.25
_TOPIC_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,239}")


class KafkaConnection:
    def __init__(self, servers: str, security: Security | None = None, *, outwait: bool = True) -> None:
        """`servers` is HOST:PORT, or several with commas. `outwait` is false for a broker that cannot come back."""
        self.servers = ",".join(parse_servers(servers))
        self.security = security or Security()
        self.outage_seconds = OUTAGE_SECONDS
        self._outwait = outwait
        self._has_answered = False

    @classmethod
    def of(cls, kafka: str | None, kafka_config: Path | None) -> "KafkaConnection":
        """From the options of these names. As in Kafka's own tools, the command line's servers beat the file's."""
        return cls(configured_servers(kafka_config) if kafka is None else kafka, Security.read(kafka_config))

    def require_answer(self) -> None:
        self._client(KafkaAdminClient).close()

    def answering_server(self) -> str:
        """One try, which raises a `KafkaTimeoutError` if there is none."""
        try:
            return first_to_answer(self.servers.split(","), self.security.tls, CONNECT_SECONDS)
        except ssl.SSLError as error:
            raise self._refusal(str(error)) from None

    @contextmanager
    def admin(self) -> Iterator[KafkaAdminClient]:
        """It retries nothing by itself: call it through `patiently`."""
        with self.explained(), closing(self._client(KafkaAdminClient)) as admin:
            yield admin

    def consumer(self, **settings: Any) -> KafkaConsumer:
        """It commits nothing, and raises at an offset that is gone, where the client's default is to skip ahead."""
        settings = {"auto_offset_reset": "none", "enable_auto_commit": False, **settings}
        return self._client(KafkaConsumer, allow_auto_create_topics=False, metrics_enabled=False, **settings)

    def producer(self, **settings: Any) -> KafkaProducer:
        patience = dict.fromkeys(["delivery_timeout_ms", "max_block_ms"], self.outage_seconds * 1000)
        return self._client(
            KafkaProducer, allow_auto_create_topics=False, metrics_enabled=False, **patience, **settings
        )

    def patiently(self, attempt: Callable[[], Reply]) -> Reply:
        """Repeats it while the broker is away, busy or throttling us, and explains the error that ends it."""
        deadline = monotonic() + (self.outage_seconds if self._has_answered and self._outwait else CONNECT_SECONDS)
        with self.explained():
            while True:
                try:
                    return attempt()
                except KafkaError as error:
                    if not error.retriable or monotonic() >= deadline:
                        raise
                sleep(_RETRY_SECONDS)

    def replicas_of(self, topic: str) -> list[int]:
        """How many copies each partition has. Empty if there is no such topic."""

        def describe() -> list[int]:
            (description,) = admin.describe_topics([topic])
            if description["error_code"] not in (0, UnknownTopicOrPartitionError.errno):
                raise for_code(description["error_code"])(topic)
            return [len(partition["replica_nodes"]) for partition in description["partitions"]]

        with self.admin() as admin:
            return self.patiently(describe)

    def partitions_of(self, topic: str) -> int:
        """0 if there is no such topic."""
        return len(self.replicas_of(topic))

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

        def create() -> None:
            (outcome,) = admin.create_topics({topic: wanted}, validate_only=rehearse, raise_errors=False)["topics"]
            if outcome["error_code"] not in (0, TopicAlreadyExistsError.errno):
                error = for_code(outcome["error_code"])
                if error.retriable:
                    raise error(topic)
                raise InputError(f"cannot create the topic {topic}: {outcome['error_message'] or error.message}")

        with self.admin() as admin:
            self.patiently(create)
            if not rehearse:
                self.patiently(lambda: admin.wait_for_topics([topic]))

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the client's errors into one line."""
        silence = f"the Kafka broker at {self.servers} does not answer over {self.security.protocol}"
        try:
            yield
        except HungUpError as error:
            raise InputError(f"{silence}: it hangs up, so check security.protocol and the login") from error
        except (KafkaTimeoutError, KafkaConnectionError, NodeNotReadyError) as error:
            raise InputError(silence) from error
        except KafkaError as error:
            raise InputError(f"Kafka at {self.servers}: {error}") from error

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"cannot log in to Kafka at {self.servers}: {cause}")

    def _client(self, kind: Any, **settings: Any) -> Any:
        for logger in map(logging.getLogger, ("kafka", "aiokafka") if self.security.password else ()):
            logger.setLevel(max(logging.INFO, logger.getEffectiveLevel()))  # their debug lines hold the password
        client = self.patiently(lambda: self._connect(kind, settings))
        self._has_answered = True
        return client

    def _connect(self, kind: Any, settings: dict[str, Any]) -> Any:
        server = self.answering_server()
        security = self.security
        with self._telling_refusals():
            return kind(
                bootstrap_servers=[server],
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
        """kafka-python reports a wrong password as a timeout, and only logs the cause."""
        logger = logging.getLogger("kafka.net.manager")
        log = BufferingHandler(capacity=10_000)
        logger.addHandler(log)
        try:
            yield
        except KafkaTimeoutError:
            causes = "\n".join(str(value) for record in log.buffer for value in record.args or ())
            if refusal := re.search(r"(Authentication failed|UnsupportedSaslMechanism).*", causes):
                raise self._refusal(refusal[0]) from None
            if "disconnected" in causes:
                raise HungUpError from None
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
