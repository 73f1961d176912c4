import json
import re
import socket
import sys
from contextlib import ExitStack
from subprocess import run

import pytest

from nextclick.streams.http import connection as connections
from nextclick.streams.http.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES, Limits
from tests.streams.http.serving import raw_click, read_response, read_to_end, service_of, serving


def statuses(stream):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", stream)]


def test_metrics_grade_the_real_traffic(split, bundle):
    with serving(service_of(bundle, clock="wall")) as client:
        _, first = client.post("/v1/click", session="s", item=split.log.item_ids[0])
        client.post("/v1/recommend", items=first["items"])
        client.post("/v1/click", session="s", item=first["items"][3])
        client.post("/v1/click", session="s", item="never seen")
        client.post("/v1/click", session="s")
        metrics = client.metrics()
    totals = [metrics[f"nextclick_{name}_total", str(bundle)] for name in ("queries", "predictions", "hits")]
    assert (totals, metrics["nextclick_reciprocal_rank_total", str(bundle)]) == ([3, 2, 1], 0.25)
    assert (metrics["nextclick_open_sessions"], metrics["nextclick_refused_total", "malformed"]) == (1, 1)


def test_health_names_the_models(server, bundle):
    status, body = server.request("GET", "/health?from=balancer")
    assert (status, json.loads(body)["models"]) == (200, [str(bundle)])


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/v1/click", b"", 400, "truncated"),
        ("POST", "/v1/click", b'{"session": "\xff", "item": "1"}', 400, "UTF-8"),
        ("POST", "/v1/click", b'{"session": ' + b"[" * 30_000, 400, "session"),
        ("POST", "/v1/click", {"session": "s"}, 400, "`item`"),
        ("POST", "/v1/click", {"session": "s", "item": "1", "tiem": 1}, 400, "`tiem`"),
        ("POST", "/v1/click", {"session": "s" * 257, "item": "1"}, 400, "256"),
        ("POST", "/v1/click", {"session": "s", "item": "1", "model": "other"}, 422, "model"),
        ("POST", "/v1/recommend", {"items": []}, 400, "length"),
        ("POST", "/v1/recommend", {"items": [1] * 1001}, 400, "1000"),
        ("POST", "/v1/click", b" " * (MAX_BODY_BYTES + 1), 413, "65,536"),
        ("POST", "/v1/click", b" " * 5_000_000, 413, "65,536"),
        ("POST", "/v1/click", [b" " * 1000] * 70, 413, "65,536"),
        ("GET", "/v1/click", None, 405, "POST"),
        ("GET", "/v2", None, 404, "openapi.json"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_with_its_cause(server, method, path, body, status, cause):
    answered, problem = server.request(method, path, body)
    assert answered == status
    assert cause in json.loads(problem)["error"]


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (b"\x16\x03\x01 not HTTP", [400]),
        (raw_click() + b"nonsense\r\n\r\n", [200, 400]),
        (raw_click(headers="Transfer-Encoding: chunked\r\n"), [400]),
        (b"GET /health HTTP/1.1\r\nCookie: " + b"x" * MAX_HEAD_BYTES, [431]),
        (b"CONNECT localhost:1 HTTP/1.1\r\n\r\n", [400]),
        (b"GET /health HTTP/1.0\r\n\r\n", [200]),
        (raw_click(headers="Connection: close\r\n"), [200]),
    ],
    ids=["TLS", "garbage after a request", "two lengths", "endless header", "CONNECT", "HTTP/1.0", "close"],
)
def test_the_connection_ends_after_the_answers_that_are_owed(server, stream, expected):
    with server.connect() as connection:
        connection.sendall(stream)
        assert statuses(read_to_end(connection)) == expected


def test_pipelined_requests_are_answered_in_order_even_after_a_half_close(server):
    with server.connect() as connection:
        connection.sendall((raw_click() + b"GET /missing HTTP/1.1\r\n\r\n") * 200 + raw_click())
        connection.shutdown(socket.SHUT_WR)
        assert statuses(read_to_end(connection)) == [200, 404] * 200 + [200]


def test_a_request_may_arrive_a_byte_at_a_time(server):
    with server.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in raw_click():
            connection.send(bytes([byte]))
            server.request("GET", "/health")  # so that the server has read it
        assert read_response(connection).status == 200


def test_an_offer_of_http2_is_declined_without_losing_the_body(server):
    with server.connect() as connection:
        for _ in range(2):
            connection.sendall(raw_click(headers="Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"))
            assert len(json.loads(read_response(connection).body)["items"]) == 20


def test_a_client_that_expects_100_is_asked_for_its_body(server):
    head, gap, body = raw_click(headers="Expect: 100-continue\r\n").partition(b"\r\n\r\n")
    with server.connect() as connection:
        connection.sendall(head + gap)
        assert statuses(connection.recv(100)) == [100]
        connection.sendall(body)
        assert read_response(connection).status == 200


def response_to(client, request):
    with client.connect() as connection:
        connection.sendall(request)
        return read_response(connection)


@pytest.mark.parametrize("target", ["http://127.0.0.1:8000/v1/click", "HTTP://localhost/v1/click?from=proxy"])
def test_a_request_in_absolute_form_is_served_whatever_its_host_header(server, target):
    response = response_to(server, raw_click(target=target, host="proxy.example"))
    assert len(json.loads(response.body)["items"]) == 20


def test_a_click_from_a_foreign_page_or_under_a_foreign_name_is_refused_and_not_learned(bundle):
    foreign = [
        raw_click(headers="Origin: https://other.example\r\n"),
        raw_click(headers="Origin: https://other.example\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"),
        raw_click(host="other.example:8000"),
        raw_click(target="http://other.example/v1/click"),
    ]
    with serving(service_of(bundle, clock="wall")) as client:
        assert [response_to(client, request).status for request in foreign] == [403] * 4
        metrics = client.metrics()
    assert (metrics["nextclick_queries_total", str(bundle)], metrics["nextclick_refused_total", "foreign"]) == (0, 4)


def test_an_allowed_page_may_post_json_under_an_allowed_name_and_read_the_answer(bundle):
    page = "https://shop.example"
    with serving(service_of(bundle, clock="wall"), hosts=["recs.example"], origins=[page]) as client:
        preflight = response_to(client, f"OPTIONS /v1/click HTTP/1.1\r\nOrigin: {page}\r\n\r\n".encode())
        posted = response_to(client, raw_click(host="recs.example", headers=f"Origin: {page}\r\n"))
    assert preflight.getheader("Access-Control-Allow-Headers") == "Content-Type"
    for response in (preflight, posted):
        assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (200, page)


def test_head_gets_no_body(server):
    with server.connect() as connection:
        connection.sendall(b"HEAD /health HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert read_to_end(connection).endswith(b"close\r\n\r\n")


def test_a_request_that_never_ends_is_dropped(server, monkeypatch):
    monkeypatch.setattr(connections, "REQUEST_SECONDS", 0)
    with server.connect() as connection:
        connection.sendall(raw_click()[:-1])
        assert read_to_end(connection) == b""


def test_a_connection_past_the_limit_is_refused(bundle, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 1)
    with serving(service_of(bundle)) as client, client.connect():
        assert client.request("GET", "/health")[0] == 503


def test_requests_that_arrive_together_are_batched_shed_past_the_queue_and_recover(bundle, monkeypatch):
    service, batch_sizes = service_of(bundle, clock="wall", limits=Limits(queue=5)), []
    click = service.click

    def click_while_others_arrive(clicks, arrivals):
        for other in [] if batch_sizes else others:
            other.sendall(raw_click())
        batch_sizes.append(len(clicks))
        return click(clicks, arrivals)

    monkeypatch.setattr(service, "click", click_while_others_arrive)
    with serving(service) as client, ExitStack() as stack:
        first, *others = (stack.enter_context(client.connect()) for _ in range(9))
        client.request("GET", "/health")  # by now all are accepted
        first.sendall(raw_click())
        responses = [read_response(connection) for connection in (first, *others)]
        assert client.post("/v1/click", session="s", item="1")[0] == 200
    assert sorted((each.status, each.getheader("Retry-After")) for each in responses) == [
        *[(200, None)] * 6,
        *[(503, "1")] * 3,
    ]
    assert batch_sizes == [1, 5, 1]


@pytest.mark.parametrize("clock", ["wall", "event"])
def test_schemathesis_finds_no_fault_against_the_description(bundle, tmp_path, clock):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(service_of(bundle, clock=clock)) as client:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.url}/openapi.json", f"--checks={checks}"]
        command += ["--phases=coverage,fuzzing", "--max-examples=25", "--seed=1", "--generation-database=none"]
        finished = run(command, capture_output=True, text=True, cwd=tmp_path, timeout=300)
        metrics = client.metrics()
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert metrics["nextclick_refused_total", "malformed"] > 10
