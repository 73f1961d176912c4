"""From a connection's bytes to whole requests. llhttp does the parsing; this holds it to the limits."""

import re
from collections import deque
from collections.abc import Callable
from http import HTTPStatus

import httptools
from msgspec import Struct

from nextclick.streams.http.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES
from nextclick.streams.http.messages import Refusal

_KEPT_HEADERS = {b"host", b"origin", b"content-length", b"transfer-encoding"}
_ABSOLUTE_FORM = re.compile(rb"https?://([^/?]*)(.*)", re.IGNORECASE)


class Request(Struct, gc=False):
    method: bytes
    target: bytes  # the path and query
    host: bytes  # empty if none was sent, as is the origin
    origin: bytes
    body: bytes
    keep_alive: bool


class RequestReader:
    """The `on_` methods are the parser's callbacks."""

    def __init__(self, on_expectation: Callable[[], None]) -> None:
        """`on_expectation` is called when a client waits to be told to send its body."""
        self.requests: deque[Request] = deque()
        self.is_mid_request = False
        self._on_expectation = on_expectation
        self._parser = httptools.HttpRequestParser(self)
        self._target = b""
        self._headers: dict[bytes, bytes] = {}  # only those that matter here
        self._body = bytearray()
        self._received = 0  # bytes of the unfinished request

    def feed(self, data: bytes) -> None:
        """Adds the requests that `data` completes. After a refusal, the rest of the stream cannot be read."""
        self._received += len(data)
        while data:
            try:
                self._parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + data[upgrade.args[0] :]
            except httptools.HttpParserError as error:
                if isinstance(error.__context__, Refusal):
                    raise error.__context__ from None
                raise Refusal(HTTPStatus.BAD_REQUEST, "malformed", f"this is not HTTP/1.1: {error}") from None
        if self._received - len(self._body) > MAX_HEAD_BYTES:
            problem = f"headers are at most {MAX_HEAD_BYTES:,} bytes"
            raise Refusal(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "size", problem)

    def on_message_begin(self) -> None:
        self.is_mid_request = True
        self._target = b""
        self._headers = {}

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name in _KEPT_HEADERS:
            self._headers[name] = value
            if name == b"content-length":
                _check_body_size(int(value))
        elif name == b"expect" and value.lower() == b"100-continue":
            self._on_expectation()

    def on_body(self, part: bytes) -> None:
        self._body += part
        _check_body_size(len(self._body))

    def on_message_complete(self) -> None:
        parser = self._parser
        if parser.should_upgrade():
            return
        target = self._target
        host = self._headers.get(b"host", b"")
        origin = self._headers.get(b"origin", b"")
        if target[:1] != b"/" and (absolute := _ABSOLUTE_FORM.fullmatch(target)):
            host, target = absolute.groups()  # its host overrules the header: RFC 9112, section 3.2.2
        request = Request(parser.get_method(), target, host, origin, bytes(self._body), parser.should_keep_alive())
        self.requests.append(request)
        self.is_mid_request = False
        self._received = 0
        self._body.clear()

    def _without_upgrade(self) -> bytes:
        """The parser skips the body of a request that offers HTTP/2, as Java's do: start over on a plain head."""
        method = self._parser.get_method()
        if method == b"CONNECT":
            raise Refusal(HTTPStatus.BAD_REQUEST, "malformed", "this is not a proxy")
        self._parser = httptools.HttpRequestParser(self)
        headers = b"".join(b"%b: %b\r\n" % header for header in self._headers.items())
        return b"%b %b HTTP/1.1\r\n%b\r\n" % (method, self._target, headers)


def _check_body_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "size", f"a body is at most {MAX_BODY_BYTES:,} bytes")
