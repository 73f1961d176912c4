"""One client's connection, which has one request in hand at a time.

A web framework would spend more on each request than a kNN model does, and nearly as much on refusing it.
"""

import asyncio
import math
from contextlib import suppress
from http import HTTPStatus
from time import monotonic
from typing import cast

from nextclick.streams.http.endpoints import Endpoints, Reply
from nextclick.streams.http.limits import IDLE_SECONDS, MAX_CONNECTIONS, REQUEST_SECONDS
from nextclick.streams.http.messages import Refusal
from nextclick.streams.http.reading import Request, RequestReader

_STATUS_LINES = {status: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}


class Connection(asyncio.Protocol):
    def __init__(self, endpoints: Endpoints, connections: set["Connection"]) -> None:
        """It is one of `connections` while it is open."""
        self._endpoints = endpoints
        self._connections = connections
        self._reader = RequestReader(self._ask_for_body)
        self._in_hand: Request | None = None
        self._last_word: Refusal | None = None  # follows the answers that are owed, and ends the connection
        self._is_ending = self._is_backed_up = self._has_heard_all = False
        self._deadline = monotonic() + IDLE_SECONDS

    @property
    def is_busy(self) -> bool:
        return not self._is_ending and bool(self._in_hand or self._reader.requests or self._reader.is_mid_request)

    def close(self) -> None:
        self._transport.close()

    def expire(self, now: float) -> None:
        if now > self._deadline:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._connections.add(self)
        if len(self._connections) > MAX_CONNECTIONS:
            self._end(Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "connections", "too many connections are open"))

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)

    def data_received(self, data: bytes) -> None:
        if self._is_ending or self._last_word:
            return
        reader = self._reader
        was_mid_request = reader.is_mid_request
        try:
            reader.feed(data)
        except Refusal as refusal:
            self._last_word = refusal
        if reader.is_mid_request and not was_mid_request:
            self._deadline = monotonic() + REQUEST_SECONDS
        self._proceed()
        if reader.requests:
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        """Stays open for the answer that is owed."""
        self._has_heard_all = True
        return self._in_hand is not None

    def pause_writing(self) -> None:
        self._is_backed_up = True

    def resume_writing(self) -> None:
        self._is_backed_up = False
        self._proceed()

    def _proceed(self) -> None:
        if self._in_hand or self._is_ending or self._is_backed_up or self._transport.is_closing():
            return
        if requests := self._reader.requests:
            self._in_hand, self._deadline = requests.popleft(), math.inf
            if not requests:
                self._transport.resume_reading()
            self._endpoints.handle(self._in_hand, self._reply)
        elif self._last_word:
            self._end(self._last_word)

    def _reply(self, reply: Reply) -> None:
        request, self._in_hand = cast(Request, self._in_hand), None
        if self._transport.is_closing():
            return
        is_owed_more = self._reader.requests or self._last_word
        keep_alive = request.keep_alive and not self._has_heard_all and (is_owed_more or not self._endpoints.draining)
        head = _head(reply, bool(keep_alive))
        self._transport.write(head if request.method == b"HEAD" else head + reply.body)
        self._deadline = monotonic() + (REQUEST_SECONDS if self._reader.is_mid_request else IDLE_SECONDS)
        if not keep_alive:
            self._transport.close()
        elif is_owed_more:
            asyncio.get_running_loop().call_soon(self._proceed)  # other connections get their turn first

    def _end(self, refusal: Refusal) -> None:
        """Closing on unread bytes would reset the connection and lose the reply, so they are read and dropped."""
        self._is_ending, self._deadline = True, monotonic() + REQUEST_SECONDS
        reply = self._endpoints.refuse(refusal)
        self._transport.write(_head(reply, keep_alive=False) + reply.body)
        with suppress(OSError):  # the client has gone
            self._transport.write_eof()

    def _ask_for_body(self) -> None:
        if not (self._in_hand or self._reader.requests):
            self._transport.write(_STATUS_LINES[HTTPStatus.CONTINUE] + b"\r\n")


def _head(reply: Reply, keep_alive: bool) -> bytes:
    parts = _STATUS_LINES[reply.status], reply.headers, len(reply.body), b"keep-alive" if keep_alive else b"close"
    return b"%b%bContent-Length: %d\r\nConnection: %b\r\n\r\n" % parts
