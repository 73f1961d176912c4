"""Finds a bootstrap server that answers.

The client libraries try one server at a time, and spend their whole timeout on one that is silent. So all are asked at
once here, and a client is given only the first to answer.
"""

import re
import socket
import ssl
import struct
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic

from kafka.errors import KafkaTimeoutError

from nextclick.errors import InputError

_SERVER = re.compile(r"(?:\w+://)?((?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[0-9a-fA-F:.]+\]):(\d{1,5}))", re.ASCII)

# An ApiVersions request, which a broker answers before any login: size, key, version, correlation id, no client id.
_CORRELATION_ID = b"next"
_GREETING = struct.pack(">ihh4sh", 10, 18, 0, _CORRELATION_ID, -1)


class HungUpError(KafkaTimeoutError):
    """Something listens there, and closes the connection."""


def parse_servers(text: str) -> list[str]:
    """Each HOST:PORT. As in Kafka's own clients, spaces and a prefix such as SASL_SSL:// mean nothing."""
    servers = []
    for match in map(_SERVER.fullmatch, text.replace(",", " ").split() or [""]):
        if not match or not 0 < int(match[2]) < 1 << 16:
            # Not quoted, since it may be a URL with a password in it.
            raise InputError(
                "--kafka, like bootstrap.servers, is HOST:PORT, or several with commas; "
                "only replay and stress also take local"
            )
        servers.append(match[1])
    return servers


def first_to_answer(servers: Sequence[str], tls: ssl.SSLContext | None, seconds: float) -> str:
    """If none does, it raises the most telling failure: an `SSLError`, a `HungUpError` or a `KafkaTimeoutError`."""
    outcomes: SimpleQueue[str | OSError] = SimpleQueue()

    def ask(server: str) -> None:
        try:
            _greet(server, tls, seconds)
            outcomes.put(server)
        except OSError as error:
            outcomes.put(error)

    deadline = monotonic() + seconds
    for server in servers:
        Thread(target=ask, args=[server], name="nextclick-bootstrap", daemon=True).start()
    failures: list[OSError] = []
    with suppress(Empty):
        for _ in servers:
            outcome = outcomes.get(timeout=max(0, deadline - monotonic()))
            if isinstance(outcome, str):
                return outcome
            failures.append(outcome)
    raise _most_telling(failures)


def _greet(server: str, tls: ssl.SSLContext | None, seconds: float) -> None:
    host, _, port = server.rpartition(":")
    host = host.strip("[]")
    with (
        socket.create_connection((host, int(port)), seconds) as plain,
        tls.wrap_socket(plain, server_hostname=host.rstrip(".")) if tls else plain as channel,
        channel.makefile("rb") as reply,
    ):
        channel.sendall(_GREETING)
        size = int.from_bytes(reply.read(4))
        if reply.read(4) != _CORRELATION_ID:
            raise ConnectionResetError
        reply.read(size - 4)  # closing with bytes unread would put a reset in the broker's log


def _most_telling(failures: list[OSError]) -> Exception:
    hang_ups = ConnectionResetError | BrokenPipeError | ssl.SSLEOFError | ssl.SSLZeroReturnError
    for failure in failures:
        if isinstance(failure, ssl.SSLError) and not isinstance(failure, hang_ups):
            return failure
    return HungUpError() if any(isinstance(failure, hang_ups) for failure in failures) else KafkaTimeoutError()
