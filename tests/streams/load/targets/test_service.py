import asyncio
import re
import ssl
import time
from collections import Counter, defaultdict
from itertools import count

import pytest
from aiohttp import web

from nextclick.errors import InputError
from nextclick.simulator.events.times import format_time
from nextclick.streams.listening import LOOPBACK, listen, url_of
from nextclick.streams.load.options import Load, Target
from nextclick.streams.load.results.wording import headline
from nextclick.streams.load.stress import stress_test
from nextclick.streams.load.targets.over_http import Sender
from tests.streams.load.services import (
    CUT,
    PATIENT,
    QUERY,
    failing_after_probe,
    fixed_bytes_service,
    one_answer_service,
    second_is_right,
    service,
    stress_url,
)
from tests.streams.support import self_signed
from tests.support import log_of


@pytest.mark.parametrize(("k", "hr", "mrr"), [(2, 1, 0.5), (1, 0, 0)])
def test_lists_are_graded_down_to_k(k, hr, mrr):
    with service(second_is_right) as url:
        result = stress_url(url + QUERY, options={"k": k})
    assert (result.requests, result.errors, result.hr, result.mrr) == (40, 0, hr, mrr)


def test_a_stateless_service_gets_the_prefix_in_a_body_with_its_header():
    prefixes = []

    async def answer(request):
        prefixes.append([int(item) for item in (await request.json())["seen"]])
        response = web.json_response({"data": [{"id": str(prefixes[-1][-1] + int(request.headers["X-Step"]))}]})
        response.enable_chunked_encoding()
        return response

    target = {"body": '{"seen": {items}}', "header": ["X-Step: 1"], "list_path": "data[*].id"}
    with service(answer) as url:
        assert stress_url(url, target=target, rate=None, speed=10_000, duration="1s").mrr == 1
    assert all(prefix == list(range(prefix[0], prefix[-1] + 1)) for prefix in prefixes)
    assert max(map(len, prefixes)) == 4


def test_a_sessions_clicks_never_overlap_or_pass_each_other():
    events = defaultdict(list)

    async def answer(request):
        item = int(request.query["item"])
        events[request.query["session"]].append(item)
        await asyncio.sleep(0.02 - item % 10 * 0.005)
        events[request.query["session"]].append(item)
        return []

    with service(answer) as url:
        result = stress_url(url + QUERY, rate=None, speed=1e6)
    assert result.held_for_session > 100
    assert all(items == sorted(items) for items in events.values())


def test_load_goes_on_while_no_answer_comes():
    arrivals, all_arrived = count(), asyncio.Event()

    async def answer(request):
        if (number := next(arrivals)) == 40:
            all_arrived.set()
        if number:  # the first is the trial request
            await all_arrived.wait()
        return []

    with service(answer) as url:
        assert stress_url(url + QUERY, deadline="20s", timeout="20s").errors == 0


def test_latency_counts_from_the_planned_time_when_the_server_stalls():
    """Timed from the actual send, only the eight requests in flight would be slow, and p99 would be a millisecond."""
    arrivals = count()

    async def answer(request):
        if next(arrivals) == 3000:
            time.sleep(1)
        return []

    with service(answer) as url:
        result = stress_url(url + QUERY, rate=1000, duration="10s", connections=8)
    assert (result.requests, result.errors) == (10_000, 0)
    assert result.latency_ms["p99"] > 850
    assert result.held_for_connection > 500


def test_failures_are_counted_by_cause_and_as_misses():
    arrivals = count()

    async def answer(request):
        match next(arrivals):
            case 1 | 2:
                return web.Response(status=503)
            case 3:
                return {"error": "with a 200"}
            case 4:
                request.transport.write(b"HTTP/1.1 2")
                request.transport.close()
            case 5:
                await asyncio.Event().wait()
        return await second_is_right(request)

    with service(answer) as url:
        result = stress_url(url + QUERY, deadline="3s", timeout="3s")
    causes = {"got HTTP 503": 2, "got no list of ids": 1, "lost their connection": 1, "timed out": 1}
    assert (result.error_causes, result.errors, result.hr_of_answered) == (causes, 5 / 40, 1)
    assert result.hr < 1


def test_a_request_that_meets_a_closed_idle_connection_is_sent_again_unchanged():
    received = []
    with one_answer_service(received) as url:
        result = stress_url(url + "/?items={items}", rate=None, speed=10_000, connections=1)
    assert (result.errors, result.retried, len(received)) == (0, result.requests - 1, result.requests + 1)
    prefixes = [re.search(rb"items=(\S+)", request)[1].split(b",") for request in received]
    assert all(len(set(prefix)) == len(prefix) for prefix in prefixes)


def test_a_request_is_sent_again_only_once():
    sent = Counter()

    async def answer(request):
        sent[request.query_string] += 1
        if len(sent) % 2 == 0:
            request.transport.abort()
        return [1]

    with service(answer) as url:
        result = stress_url(url + QUERY, connections=1, rate=40)
    assert (max(sent.values()), result.error_causes, result.verdict) == (2, {"lost their connection": 4}, "failed")


@pytest.mark.parametrize(
    ("failure", "every", "require", "line"),
    [
        (lambda request: web.Response(status=500), 1, [], "FAILED: no request got a list."),
        (lambda request: web.Response(status=500), 1, ["errors<=100%"], "FAILED: no request got a list."),
        (lambda request: [], 1, [], "FAILED: every list was empty."),
        (lambda request: web.Response(status=500), 4, [], "FAILED: in_time>=99%"),
        (lambda request: web.Response(status=500), 4, ["p50<50s", "hr>0.1"], "FAILED: errors<=1%"),
        (lambda request: web.Response(status=500), 4, ["errors<30%"], "Every requirement is met."),
    ],
)
def test_a_service_that_does_not_answer_fails_unless_that_is_allowed_for(failure, every, require, line):
    with failing_after_probe(failure, every) as url:
        result = stress_url(url + QUERY, require)
    assert (result.verdict, headline(result)) == ("failed" if "FAILED" in line else "passed", line)


@pytest.mark.parametrize(("exclude", "graded", "hr"), [(None, 1, 1), ("none", 2, 0.5)])
def test_a_service_is_graded_on_reloads_only_where_lists_may_hold_the_current_item(exclude, graded, hr):
    log = log_of(("past", 1, 0), ("past", 2, 1), ("s", 1, 4000), ("s", 1, 4001), ("s", 2, 4002))
    with service(second_is_right) as url:
        options = {"cut": format_time(CUT), "exclude": exclude}
        result = stress_test(log, Target(url=url + QUERY), Load(speed=100, **PATIENT), (), options)
    assert (result.requests, result.graded, result.hr) == (3, graded, hr)


def test_a_generator_that_falls_behind_says_so(monkeypatch):
    render = Sender.render
    monkeypatch.setattr(Sender, "render", lambda *arguments: time.sleep(0.02) or render(*arguments))
    with service(second_is_right) as url:
        assert stress_url(url + QUERY, ["p99<20ms"], deadline="20ms").verdict == "generator_behind"


def test_a_search_shows_a_learning_service_no_graded_session_twice():
    following, last_items = {}, {}

    async def answer_from_memory(request):
        session, item = request.query["session"], request.query["item"]
        following[last_items.get(session)], last_items[session] = item, item
        return [following[item]] if item in following else []

    with service(answer_from_memory) as url:
        result = stress_url(url + QUERY, ["hr>0"], find_max=True, rate=4, duration="800ms")
    assert [(trial.load, trial.hr) for trial in result.trials] == [(f"{rate} requests/s", 0) for rate in (4, 2, 1)]
    assert (result.verdict, result.max_rate) == ("failed", None)


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.0 200 OK\r\n\r\n[1]",
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 3\r\n\r\n[1]",
    ],
)
def test_a_server_that_closes_each_connection_is_understood(reply):
    with fixed_bytes_service(reply) as url:
        assert stress_url(url + QUERY).errors == 0


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b'HTTP/1.0 200 OK\r\n\r\n{"items": [1]}', r"no list of ids at --list-path \$: '{\"items"),
        (b"HTTP/1.0 401 Unauthorized\r\n\r\nwho?", "HTTP 401: 'who"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + b" " * 2_000_000, "over 1 MiB"),
        (b"hello\r\n", "other than HTTP"),
    ],
    ids=["no list", "401", "endless", "not HTTP"],
)
def test_a_wrong_template_is_an_error_before_any_load(reply, cause):
    with fixed_bytes_service(reply) as url, pytest.raises(InputError, match=cause):
        stress_url(url + QUERY)


def test_a_service_that_is_down_is_an_error_and_leaves_no_folder(tmp_path):
    with listen(LOOPBACK, 0) as listener:
        url = url_of(listener)
    with pytest.raises(InputError, match="Connection refused"):
        stress_url(url + QUERY, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_a_service_over_https_is_tested_only_if_its_certificate_is_trusted(tmp_path, monkeypatch):
    (certificate, key), tls = self_signed(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with service(second_is_right, tls) as url:
        with pytest.raises(InputError, match="certificate verify failed"):
            stress_url(url + QUERY)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        result = stress_url(url + QUERY)
    assert (result.errors, result.mrr) == (0, 0.5)
