"""One client's connection, which handles one request at a time.

A web framework would spend more on each request than a kNN model does, and nearly as much on refusing it.
"""

import asyncio
import math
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
        self._current_request: Request | None = None
        self._final_refusal: Refusal | None = None  # follows the answers that are owed, and ends the connection
        self._is_ending = False  # the final refusal has been sent
        self._is_backed_up = False  # the client is not reading its answers
        self._client_has_finished = False  # it has closed its side
        self._deadline = monotonic() + IDLE_SECONDS

    @property
    def is_busy(self) -> bool:
        return not self._is_ending and bool(
            self._current_request or self._reader.requests or self._reader.is_mid_request
        )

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
        if self._is_ending or self._final_refusal:
            return
        reader = self._reader
        was_mid_request = reader.is_mid_request
        try:
            reader.feed(data)
        except Refusal as refusal:
            self._final_refusal = refusal
        if reader.is_mid_request and not was_mid_request:
            self._deadline = monotonic() + REQUEST_SECONDS
        self._proceed()
        if reader.requests:
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        """Stays open for the answer that is owed."""
        self._client_has_finished = True
        return self._current_request is not None

    def pause_writing(self) -> None:
        self._is_backed_up = True

    def resume_writing(self) -> None:
        self._is_backed_up = False
        self._proceed()

    def _proceed(self) -> None:
        if self._current_request or self._is_ending or self._is_backed_up or self._transport.is_closing():
            return
        if requests := self._reader.requests:
            self._current_request = requests.popleft()
            self._deadline = math.inf
            if not requests:
                self._transport.resume_reading()
            self._endpoints.handle(self._current_request, self._reply)
        elif self._final_refusal:
            self._end(self._final_refusal)

    def _reply(self, reply: Reply) -> None:
        request = cast(Request, self._current_request)
        self._current_request = None
        if self._transport.is_closing():
            return
        is_owed_more = self._reader.requests or self._final_refusal
        may_send_more = request.keep_alive and not self._client_has_finished
        keep_alive = may_send_more and (is_owed_more or not self._endpoints.draining)
        head = _head(reply, bool(keep_alive))
        self._transport.write(head if request.method == b"HEAD" else head + reply.body)
        self._deadline = monotonic() + (REQUEST_SECONDS if self._reader.is_mid_request else IDLE_SECONDS)
        if not keep_alive:
            self._transport.close()
        elif is_owed_more:
            asyncio.get_running_loop().call_soon(self._proceed)  # other connections get their turn first

    def _end(self, refusal: Refusal) -> None:
        """Closing on unread bytes would reset the connection and lose the reply, so they are read and dropped."""
        self._is_ending = True
        self._deadline = monotonic() + REQUEST_SECONDS
        reply = self._endpoints.refuse(refusal)
        self._transport.write(_head(reply, keep_alive=False) + reply.body)
        if not self._transport.is_closing():  # as it is when the client has gone
            self._transport.write_eof()

    def _ask_for_body(self) -> None:
        if not (self._current_request or self._reader.requests):
            self._transport.write(_STATUS_LINES[HTTPStatus.CONTINUE] + b"\r\n")


def _head(reply: Reply, keep_alive: bool) -> bytes:
    parts = _STATUS_LINES[reply.status], reply.headers, len(reply.body), b"keep-alive" if keep_alive else b"close"
    return b"%b%bContent-Length: %d\r\nConnection: %b\r\n\r\n" % parts
