"""A server in a thread of the test's own process, and plain clients for it."""

import json
import socket
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse
from threading import Event, Thread

from prometheus_client.parser import text_string_to_metric_families

from nextclick.streams.access import Access
from nextclick.streams.http.limits import Limits
from nextclick.streams.http.loading import ServerSetup
from nextclick.streams.http.messages import Click, Refusal
from nextclick.streams.http.server import run_server
from nextclick.streams.listening import LOOPBACK, listen, url_of
from tests.streams.support import ONE_THREAD

PATIENCE = 60


def service_of(*bundles, clock="event", limits=None, **options):
    service = ServerSetup.of(bundles, options, clock, limits or Limits()).start(ONE_THREAD)
    service.keep_time()
    return service


def answers_to(service, *clicks):
    """One batch of (session, item, time). Gives each one's list, or the status and reason of its refusal."""
    answers = service.click([Click(*click) for click in clicks], [0] * len(clicks))
    return [(each.status, each.reason) if isinstance(each, Refusal) else each.items for each in answers]


def in_batches(service, clicks, size):
    return [each for at in range(0, len(clicks), size) for each in answers_to(service, *clicks[at : at + size])]


def replayed_clicks(split):
    return split.log.to_frame().tail(split.size).rows()


class Client:
    def __init__(self, listener):
        self.url, self.address = url_of(listener), listener.getsockname()
        self.stop = Event()

    def request(self, method, path, body=None):
        connection = HTTPConnection(*self.address, timeout=PATIENCE)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def post(self, path, **body):
        status, answer = self.request("POST", path, body)
        return status, json.loads(answer)

    def metrics(self):
        """By name, or by name and the value of the one label."""
        families = text_string_to_metric_families(self.request("GET", "/metrics")[1].decode())
        samples = (sample for family in families for sample in family.samples)
        return {(each.name, *each.labels.values()) if each.labels else each.name: each.value for each in samples}

    def connect(self):
        return socket.create_connection(self.address, timeout=PATIENCE)


@contextmanager
def serving(service, item_file=None, **allowed):
    with listen(LOOPBACK, 0) as listener:
        client = Client(listener)
        access = Access(LOOPBACK, **allowed)
        thread = Thread(target=run_server, args=(service, listener, access, client.stop, lambda: None, item_file))
        thread.start()
        try:
            yield client
        finally:
            client.stop.set()
            thread.join()


def raw_click(session="s", item="1", headers="", target="/v1/click", host="localhost"):
    body = json.dumps({"session": session, "item": item})
    return f"POST {target} HTTP/1.1\r\nHost: {host}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def read_response(connection):
    response = HTTPResponse(connection)
    response.begin()
    response.body = response.read()
    return response


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))
