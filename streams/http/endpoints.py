"""What each path answers."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from hashlib import blake2s
from http import HTTPStatus
from importlib.metadata import version
from secrets import token_bytes

import msgspec
from msgspec.structs import replace
from prometheus_client import Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from nextclick.simulator.reports.pages.blocks import Cell
from nextclick.streams.access import Access
from nextclick.streams.http.batcher import Batcher
from nextclick.streams.http.messages import REFUSAL_REASONS, Click, Health, Prefix, Problem, Refusal
from nextclick.streams.http.openapi import describe_api
from nextclick.streams.http.reading import Request
from nextclick.streams.http.service import Answer, Service
from nextclick.streams.monitoring.dashboard.site import HEADERS, SiteFile, documents
from nextclick.streams.monitoring.dashboard.view import View
from nextclick.streams.monitoring.metrics import CONTENT_TYPE, exposition
from nextclick.streams.monitoring.probes import Probe

_encode = msgspec.json.Encoder().encode
_JSON = b"Content-Type: application/json\r\n"
_PREFLIGHT = b"Access-Control-Allow-Headers: Content-Type\r\nAccess-Control-Max-Age: 600\r\n"
_QUERIES: dict[bytes, msgspec.json.Decoder] = {
    b"/v1/click": msgspec.json.Decoder(Click),
    b"/v1/recommend": msgspec.json.Decoder(Prefix),
}


class Reply(msgspec.Struct, gc=False):
    status: HTTPStatus
    body: bytes
    headers: bytes = _JSON


class Endpoints(Probe):
    def __init__(self, service: Service, batcher: Batcher, access: Access) -> None:
        self.draining = False
        self._service = service
        self._batcher = batcher
        self._access = access
        self._alias_key = token_bytes(16)
        self._objection = lru_cache(maxsize=64)(self._find_objection)  # clients send the same headers each time
        self._refusals = dict.fromkeys(REFUSAL_REASONS, 0)
        self._overloaded = Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "queue", "the server is overloaded")
        self._version = version("nextclick")
        description = _document(describe_api(service.models))
        stopping = _problem(HTTPStatus.SERVICE_UNAVAILABLE, "the server is stopping")
        self._pages: dict[bytes, Callable[[], Reply]] = {
            b"/health": lambda: stopping if self.draining else self._health(),
            b"/metrics": self._metrics,
            b"/openapi.json": lambda: description,
        }
        for path, document in documents(self._view).items():
            self._pages[path.encode()] = partial(_dashboard_reply, document)
        service.board.probes.append(self)

    def handle(self, request: Request, respond: Callable[[Reply], None]) -> None:
        """Calls `respond` once, now or when the engine has answered."""
        if objection := self._objection(request.host, request.origin):
            respond(self.refuse(Refusal(HTTPStatus.FORBIDDEN, "foreign", objection)))
            return
        if request.origin:
            respond = partial(_respond_to_page, respond, request.origin)
        path = request.target.partition(b"?")[0]
        if path in _QUERIES and request.method == b"POST":
            self._query(_QUERIES[path], request.body, respond)
        elif path in _QUERIES and request.method == b"OPTIONS" and request.origin:
            respond(Reply(HTTPStatus.OK, b"", _PREFLIGHT))
        elif path in self._pages and request.method in (b"GET", b"HEAD"):
            respond(self._pages[path]())
        elif path in _QUERIES or path in self._pages:
            allowed = "POST" if path in _QUERIES else "GET, HEAD"
            respond(_problem(HTTPStatus.METHOD_NOT_ALLOWED, f"use {allowed}", f"Allow: {allowed}\r\n".encode()))
        else:
            respond(_problem(HTTPStatus.NOT_FOUND, "there is no such path; /openapi.json describes them"))

    def refuse(self, refusal: Refusal) -> Reply:
        self._refusals[refusal.reason] += 1
        return _problem(refusal.status, str(refusal), b"Retry-After: 1\r\n" if refusal.status == 503 else b"")

    def collect(self) -> Iterator[Metric]:
        refused = CounterMetricFamily("nextclick_refused", "Requests that got no list.", labels=["reason"])
        for reason, count in self._refusals.items():
            refused.add_metric([reason], count)
        yield refused
        yield GaugeMetricFamily("nextclick_queue_length", "Requests waiting for the engine.", self._batcher.n_waiting)
        if self._service.item_table:
            meaning = "1 while the item file cannot be used, and an earlier version stands in."
            yield GaugeMetricFamily("nextclick_item_table_refused", meaning, self._service.item_problem is not None)

    def tiles(self) -> dict[str, Cell]:
        refused = sum(self._refusals.values())
        return {"Refused": Cell(f"{refused:,}", "requests since the start")} if refused else {}

    def _view(self) -> View:
        """This port may face a shop's visitors, and whoever has a session's id can click in it. So none is shown."""
        view = self._service.board.view()
        visits = [replace(visit, session=self._alias_of(visit.session)) for visit in view.visits]
        return replace(view, visits=visits)

    def _alias_of(self, session: str) -> str:
        return "#" + blake2s(session.encode(), digest_size=3, key=self._alias_key).hexdigest()

    def _find_objection(self, host: bytes, origin: bytes) -> str | None:
        return self._access.objection(host.decode("latin-1"), origin.decode("latin-1"))

    def _query(self, decoder: msgspec.json.Decoder, body: bytes, respond: Callable[[Reply], None]) -> None:
        def deliver(answer: Answer) -> None:
            respond(self.refuse(answer) if isinstance(answer, Refusal) else _document(answer))

        if self._batcher.n_waiting >= self._service.limits.queue:
            deliver(self._overloaded)
            return
        try:
            query = decoder.decode(body)
            self._service.check(query)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            deliver(Refusal(HTTPStatus.BAD_REQUEST, "malformed", str(error)))
        except Refusal as refusal:
            deliver(refusal)
        else:
            self._batcher.submit(query, deliver)

    def _health(self) -> Reply:
        service = self._service
        card = service.item_table.card if service.item_table else None
        return _document(
            Health(service.models, service.rules.k, service.clock.name, self._version, card, service.item_problem)
        )

    def _metrics(self) -> Reply:
        body = exposition(self._service.board, ProcessCollector(registry=None))
        return Reply(HTTPStatus.OK, body, f"Content-Type: {CONTENT_TYPE}\r\n".encode())


def _respond_to_page(respond: Callable[[Reply], None], origin: bytes, reply: Reply) -> None:
    """A browser hands the answer to an allowed page only if the answer names it."""
    respond(replace(reply, headers=b"%bAccess-Control-Allow-Origin: %b\r\nVary: Origin\r\n" % (reply.headers, origin)))


def _dashboard_reply(document: SiteFile) -> Reply:
    headers = "".join(
        f"{name}: {value}\r\n" for name, value in (HEADERS | {"Content-Type": document.content_type}).items()
    )
    return Reply(HTTPStatus.OK, document.read(), headers.encode())


def _document(document: object, status: HTTPStatus = HTTPStatus.OK, headers: bytes = b"") -> Reply:
    return Reply(status, _encode(document), _JSON + headers)


def _problem(status: HTTPStatus, message: str, headers: bytes = b"") -> Reply:
    return _document(Problem(message), status, headers)
