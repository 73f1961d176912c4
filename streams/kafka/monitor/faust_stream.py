"""Follows a topic with Faust."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import Any

import faust
from aiokafka.errors import KafkaConnectionError
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from kafka.errors import KafkaTimeoutError

from nextclick.errors import InputError
from nextclick.streams.kafka.client.connection import KafkaConnection
from nextclick.streams.kafka.client.security import Security
from nextclick.streams.kafka.client.topic import FETCH_BYTES, Topic

_RETRY_SECONDS = 0.5
_RECORDS_HELD = 32  # Faust's default of 4,096 would be gigabytes of results


class _ConsumerThread(AIOKafkaConsumerThread):
    def _create_client_consumer(self, transport: Any) -> Any:
        """Faust has no setting for a client's fetches, and aiokafka's default holds only a result or two."""
        consumer = super()._create_client_consumer(transport)
        consumer._max_partition_fetch_bytes = FETCH_BYTES
        return consumer

    async def on_start(self) -> None:
        """Outwaits a broker that is away at the start, as Faust does later on."""
        while not self.should_stop:
            try:
                return await super().on_start()
            except KafkaConnectionError:
                await self._consumer.stop()
                await asyncio.sleep(_RETRY_SECONDS)
        return None

    async def on_thread_stop(self) -> None:
        """While the broker is away aiokafka raises on being stopped, and Faust would then wait for ever."""
        try:
            await super().on_thread_stop()
        except asyncio.CancelledError:
            await self._consumer._client.close()


class _Consumer(Consumer):
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _App(faust.App):
    async def on_first_start(self) -> None:
        """Faust would make folders for tables here, and there are no tables."""

    def _init_fixups(self) -> list[Any]:
        """Faust would load Django, or warn of its absence, wherever DJANGO_SETTINGS_MODULE is set."""
        return []


def follow(topic: Topic, handle: Callable[[int, bytes], bool], stop: Event) -> None:
    """Hands over each record once, with its offset, from the first until `handle` returns True or `stop` is set.

    It runs an event loop, so the calling thread must have none.
    """
    for library in ("faust", "mode", "aiokafka"):  # they log every retry while a broker is away
        logging.getLogger(library).addHandler(logging.NullHandler())
    if server := _wait_for_server(topic.connection, stop):
        asyncio.run(_follow(topic, server, handle, stop))


def _wait_for_server(connection: KafkaConnection, stop: Event) -> str | None:
    while not stop.is_set():
        with suppress(KafkaTimeoutError):
            return connection.answering_server()
        stop.wait(_RETRY_SECONDS)
    return None


async def _follow(topic: Topic, server: str, handle: Callable[[int, bytes], bool], stop: Event) -> None:
    app = _app(server, topic.connection.security)
    stream = app.topic(topic.name, value_serializer="raw", key_serializer="raw", acks=False).stream()
    consuming = asyncio.create_task(_consume(topic, stream, handle))
    # As a client Faust joins no consumer group: there is no rebalance to wait for, and no offset left behind.
    starting = asyncio.create_task(app.start_client())
    try:
        while not consuming.done() and not stop.is_set():
            await asyncio.wait([consuming], timeout=0.1)
            if failure := app.crash_reason or (starting.done() and starting.exception()):
                raise InputError(f"Faust stopped reading the topic {topic.name}: {failure!r}")
        if consuming.done():
            consuming.result()
    finally:
        consuming.cancel()
        starting.cancel()
        await app.stop()


async def _consume(topic: Topic, stream: Any, handle: Callable[[int, bytes], bool]) -> None:
    expected = 0
    async for event in stream.events():
        message = event.message
        if message.offset > expected:
            raise topic.lost(expected)
        if message.offset == expected:
            expected += 1
            if handle(message.offset, message.value or b""):
                return


def _app(server: str, security: Security) -> Any:
    app = _App(
        "nextclick-monitor",
        broker=f"kafka://{server}",
        broker_check_crcs=False,  # every record of ours has its own checksum
        broker_client_id="nextclick",
        broker_credentials=_credentials(security),
        broker_max_poll_records=_RECORDS_HELD,
        consumer_auto_offset_reset="earliest",
        env={},  # or else BROKER_URL, APP_VERSION and the like would override these arguments
        loop=asyncio.get_running_loop(),
        stream_buffer_maxsize=_RECORDS_HELD,
        stream_wait_empty=False,
        topic_allow_declare=False,
        web_enabled=False,
    )
    app.boot_strategy.enable_kafka_producer = False
    app.transport.Consumer = _Consumer
    return app


def _credentials(security: Security) -> Any:
    if security.mechanism:
        return faust.SASLCredentials(
            username=security.username,
            password=security.password,
            mechanism=security.mechanism,
            ssl_context=security.tls,
        )
    return security.tls and faust.SSLCredentials(security.tls)
