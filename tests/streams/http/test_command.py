import json
import signal
import socket
import time
from contextlib import contextmanager
from itertools import takewhile
from subprocess import PIPE, Popen
from urllib.parse import urlsplit

import pytest

from nextclick.recommenders.simple import SimpleRecommender
from nextclick.streams.listening import LOOPBACK, listen
from tests.streams.http.serving import PATIENCE, raw_click, read_response, read_to_end
from tests.streams.support import saved_bundle
from tests.support import NEXTCLICK, nextclick


class Brittle(SimpleRecommender):
    def score(self, session):
        return {} if session[-1] != "poison" else 1 / 0


@contextmanager
def started(bundle, *arguments, **options):
    command = [*NEXTCLICK, "serve", bundle, "--port=0", "--json", "--threads=1", *arguments]
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True, **options) as process:
        try:
            printed = "".join(takewhile(lambda line: line != "}\n", process.stdout))
            url = urlsplit(json.loads(printed + "}")["url"])
            yield process, lambda: socket.create_connection((url.hostname, url.port), timeout=PATIENCE)
        finally:
            process.kill()


def wait_until_refused(connect):
    with pytest.raises(ConnectionError):  # noqa: PT012
        for _ in range(100 * PATIENCE):
            connect().close()
            time.sleep(0.01)


def test_sigterm_answers_a_request_that_has_begun_and_then_exits_cleanly(bundle):
    with started(bundle, "--state=none") as (process, connect), connect() as busy, connect() as idle:
        assert busy.getpeername()[0] == LOOPBACK
        busy.sendall(raw_click() + raw_click()[:-5])
        assert read_response(busy).status == 200
        process.send_signal(signal.SIGTERM)
        wait_until_refused(connect)
        time.sleep(0.5)
        busy.sendall(raw_click()[-5:])
        response = read_response(busy)
        assert (response.status, response.getheader("Connection")) == (200, "close")
        assert (read_to_end(idle), process.wait(PATIENCE)) == (b"", 0)


def test_a_model_that_fails_stops_the_server_and_is_named(split, tmp_path, pytestconfig):
    bundle = saved_bundle(tmp_path / "brittle", split, f"{__name__}:Brittle")
    with (
        started(bundle, f"--state={tmp_path}/state", cwd=pytestconfig.rootpath) as (process, connect),
        connect() as connection,
    ):
        connection.sendall(raw_click(item="poison"))
        assert (read_response(connection).status, process.wait(PATIENCE)) == (500, 2)
        assert "ZeroDivisionError" in process.stderr.read().splitlines()[-1]


def test_the_same_command_finds_its_clicks_again_after_kill_9(bundle, tmp_path):
    with started(bundle, cwd=tmp_path) as (process, connect), connect() as connection:
        connection.sendall(raw_click())
        assert read_response(connection).status == 200
        (folder,) = tmp_path.glob("state/*")
        assert f"state in {folder.relative_to(tmp_path)};" in process.stderr.readline()
        refused = nextclick("serve", bundle, "--port=0", "--state", folder)
        assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
        assert "is in use" in refused.stderr
    with started(bundle, cwd=tmp_path) as (_, connect), connect() as connection:
        connection.sendall(raw_click(item="2"))
        read_response(connection)
        connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert f'nextclick_predictions_total{{model="{bundle}"}} 1.0' in read_response(connection).body.decode()


def test_a_busy_port_is_reported_before_any_bundle_is_read(tmp_path):
    with listen(LOOPBACK, 0) as taken:
        finished = nextclick("serve", tmp_path / "missing", "--port", taken.getsockname()[1])
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert "cannot listen" in finished.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "missing", "--max-jump=1d"], "--max-jump needs --clock event"),
        (["replay", "missing.csv", "-m", "pop", "--linger=5s"], "--linger needs --port"),
        (["replay", "missing.csv", "-m", "pop", "--host=127.0.0.1"], "--host needs --port"),
        (["replay", "missing.csv", "-m", "pop", "--allow-host=shop.example"], "--allow-host needs --port"),
    ],
)
def test_an_option_of_a_server_that_would_do_nothing_is_refused(tmp_path, arguments, cause):
    finished = nextclick(*arguments, cwd=tmp_path)
    assert (finished.returncode, cause in finished.stderr) == (2, True)
