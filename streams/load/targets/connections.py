"""A pool of keep-alive connections that grows with the requests in flight.

It is bare on purpose: a general client costs several times what a kNN server does, and could never saturate one.
"""

import asyncio
import os
import ssl
from collections import deque
from time import monotonic
from typing import Protocol, cast

import httptools

from nextclick.streams.load.results.responses import TIMED_OUT
from nextclick.streams.load.targets.template import RequestTemplate

_MAX_ANSWER_BYTES = 1 << 20
_OPENING_AT_ONCE = 32  # opening thousands in one go would put the generator behind just when the target stalls


class Requests(Protocol):
    """Whoever sends through a pool. Requests are known by number, and each ends in `answered` or `failed`."""

    def render(self, request: int) -> bytes: ...
    def is_overdue(self, request: int) -> bool: ...
    def answered(self, request: int, status: int, body: bytes) -> None: ...
    def failed(self, request: int, cause: str) -> None: ...


class ConnectionPool:
    def __init__(self, template: RequestTemplate, size: int, requests: Requests) -> None:
        self.held = 0
        """How many requests found the pool at its full size and busy."""
        self.retried = 0
        """How many were sent again, as the target had closed their connection while it lay idle."""
        self._address = template.host, template.port
        self._tls = ssl.create_default_context() if template.uses_tls else None
        self._size = size
        self._requests = requests
        self._waiting: deque[int] = deque()
        self._retries: deque[tuple[int, bytes]] = deque()  # for new connections: other idle ones may be closed too
        self._open: set[_Connection] = set()
        self._idle: dict[_Connection, None] = {}  # a stack, so that few connections stay in use
        self._opening: set[asyncio.Task[None]] = set()

    def add(self, request: int) -> None:
        """It is sent at the next `dispatch`."""
        self._waiting.append(request)
        self.held += len(self._open) - len(self._idle) + len(self._waiting) > self._size

    def dispatch(self) -> None:
        waiting = self._waiting
        requests = self._requests
        while waiting:
            if requests.is_overdue(waiting[0]):
                requests.failed(waiting.popleft(), TIMED_OUT)
            elif self._idle:
                request = waiting.popleft()
                self._idle.popitem()[0].send(request, requests.render(request))
            else:
                break
        while self._retries and requests.is_overdue(self._retries[0][0]):
            requests.failed(self._retries.popleft()[0], TIMED_OUT)
        wanted = len(waiting) + len(self._retries)
        for _ in range(min(wanted, self._size - len(self._open), _OPENING_AT_ONCE) - len(self._opening)):
            task = asyncio.create_task(self._connect())
            self._opening.add(task)
            task.add_done_callback(self._opened)

    def abandon_silent(self, seconds: float) -> None:
        """Counted from the actual send: in a backlog, every request would otherwise cost a connection."""
        sent_before = monotonic() - seconds
        for connection in self._open:
            if connection.request is not None and connection.sent < sent_before:
                connection.abandon(TIMED_OUT)

    def close(self) -> None:
        self._waiting.clear()
        self._retries.clear()
        for connection in self._open:
            connection.abandon("abandoned")

    def on_connected(self, connection: "_Connection") -> None:
        self._open.add(connection)
        if self._retries:
            connection.send(*self._retries.popleft())
        else:
            self.on_idle(connection)

    def on_idle(self, connection: "_Connection") -> None:
        self._idle[connection] = None
        self.dispatch()

    def on_closed(self, connection: "_Connection") -> None:
        self._open.discard(connection)
        self._idle.pop(connection, None)
        self.dispatch()

    def retry(self, request: int, message: bytes) -> None:
        self._retries.append((request, message))
        self.retried += 1

    async def _connect(self) -> None:
        try:
            loop = asyncio.get_running_loop()
            await loop.create_connection(lambda: _Connection(self._requests, self), *self._address, ssl=self._tls)
        except OSError as error:
            if self._retries:
                self._requests.failed(self._retries.popleft()[0], _cause_of(error))
            elif self._waiting:
                self._requests.failed(self._waiting.popleft(), _cause_of(error))

    def _opened(self, task: asyncio.Task[None]) -> None:
        self._opening.discard(task)
        self.dispatch()


class _Connection(asyncio.Protocol):
    """The `on_` methods are the parser's callbacks."""

    def __init__(self, requests: Requests, pool: ConnectionPool) -> None:
        self.request: int | None = None
        self.sent = 0.0
        self._requests = requests
        self._pool = pool
        self._message = b""
        self._parser = httptools.HttpResponseParser(self)
        self._body = bytearray()
        self._received = self._status = 0
        self._keeps_alive = False
        self._has_been_idle = False
        self._abandoned_for = ""

    def send(self, request: int, message: bytes) -> None:
        self.request = request
        self.sent = monotonic()
        self._message = message
        self._received = self._status = 0
        self._body.clear()
        self._transport.write(message)

    def abandon(self, cause: str) -> None:
        self._abandoned_for = cause
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._pool.on_connected(self)
        self._has_been_idle = self.request is None

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            return self.abandon("answered with something other than HTTP")
        if self._received > _MAX_ANSWER_BYTES:
            return self.abandon("answered with over 1 MiB")
        if self._status >= 200 and self.request is not None:
            self._finish(self.request)
            if self._keeps_alive:
                self._has_been_idle = True
                self._pool.on_idle(self)
            else:
                self._transport.abort()
                self._pool.on_closed(self)
        return None

    def connection_lost(self, error: Exception | None) -> None:
        if self.request is not None:
            if self._body and not self._abandoned_for:  # the end of the connection may mark the end of a body
                self._status = self._parser.get_status_code()
                self._finish(self.request)
            elif self._has_been_idle and not self._received and not self._abandoned_for:
                # A server may close an idle connection just as a request sets out: RFC 9112, section 9.5.
                self._pool.retry(self.request, self._message)
            else:
                self._requests.failed(self.request, self._abandoned_for or "lost their connection")
        self._pool.on_closed(self)

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        self._status = self._parser.get_status_code()
        self._keeps_alive = self._parser.should_keep_alive()

    def _finish(self, request: int) -> None:
        self.request = None
        self._requests.answered(request, self._status, bytes(self._body))


def _cause_of(error: OSError) -> str:
    is_plain = error.errno and error.errno > 0 and not isinstance(error, ssl.SSLError)
    return f"could not connect ({os.strerror(error.errno or 0) if is_plain else error})"
