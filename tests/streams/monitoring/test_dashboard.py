import json
import re
import subprocess
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest

from nextclick.simulator.events.log import Log
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.monitoring.replay import ReplayBoard
from nextclick.streams.monitoring.server import RunServer
from tests.simulator.reports.browser import FORMULA, SCRIPT, chromium, overflows, watched, with_hostile_ids
from tests.support import NEXTCLICK

METRICS = ("hr", "mrr", "ndcg", "coverage", "popularity")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def run_and_steps(shop):
    split = split_log(Log.from_frame(with_hostile_ids(shop)).noting(*shop.notes), Rules())
    named_models = name_models(["pop", "sr"])
    engine = start_engine(split.history, named_models, Resources(1)).engine
    return open_run(split, named_models), [engine.step(clicks) for clicks, _ in batches(split, size=100)]


def feed(run, steps):
    for step in steps:
        run.observe(step, np.full(len(step.asked), 0.003))


@contextmanager
def started(*arguments):
    """A command, and the address that it prints."""
    command = [*NEXTCLICK, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Dashboard at"))
            yield process, re.search(r"http://[\d.:]+", line)[0]
        finally:
            process.terminate()


def wait_for_status(page, status):
    page.wait_for_selector(f"#status[data-status={status}]")


def leaderboard(page):
    rows = [row.locator("td").all_text_contents() for row in page.locator("#leaderboard tbody tr").all()]
    return {name: [figure.partition("±")[0] for figure in figures[: len(METRICS)]] for name, *figures in rows}


def first_event(url, **headers):
    with urlopen(Request(f"{url}/events", headers=headers)) as response:
        return json.loads(response.readline().removeprefix(b"data: "))


@pytest.mark.parametrize("transport", ["embedded", "kafka"])
def test_the_page_follows_a_replay_and_ends_on_the_figures_of_its_summary(browser, shop, tmp_path, request, transport):
    with_hostile_ids(shop).write_csv(log := tmp_path / "clicks.csv")
    arguments = ["replay", log, "-m", "pop", "-m", "sr", "--speed", "10000x", "--port", 0, "--out", tmp_path / "run"]
    if transport == "kafka":
        arguments += ["--kafka", request.getfixturevalue("kafka_broker"), "--workers", 2]
    with started(*arguments) as (process, url), watched(browser, url) as page:
        wait_for_status(page, "running")
        early, progress = leaderboard(page), page.locator("#progress").evaluate("bar => bar.value")
        page.wait_for_function("seen => document.getElementById('progress').value > seen", arg=progress)
        wait_for_status(page, "ended")
        output, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors

        summary = json.loads((tmp_path / "run" / "summary.json").read_text())
        final = {name: [f"{model[metric]:.4f}" for metric in METRICS] for name, model in summary["models"].items()}
        assert leaderboard(page) == final != early
        assert page.inner_text("#verdict .headline") == summary["verdict"]["headline"]
        assert summary["verdict"]["headline"] in output
        assert {SCRIPT, FORMULA} <= set(page.locator(".item").all_text_contents())
        assert SCRIPT in page.inner_text(".visit h3")
        assert page.inner_text("#status") == "The run has ended"


def test_a_page_opened_late_on_a_dark_phone_shows_the_whole_run(browser, run_and_steps):
    run, steps = run_and_steps
    with RunServer(LOOPBACK, 0) as server:
        server.show_board(ReplayBoard(run))
        feed(run, steps)
        summary = run.finish()
        with watched(browser, server.url, viewport={"width": 390, "height": 800}, color_scheme="dark") as page:
            (figure := page.locator("#accuracy figure").last).scroll_into_view_if_needed()
            figure.get_by_text("Cumulative MRR").wait_for()
            line = figure.locator(".plot").evaluate("plot => plot.data[1]")
            assert line["y"][-1] == round(summary.models["sr"].mrr, 4)
            assert line["x"][0] < "2024-03-07T12" < "2024-03-07T23" < line["x"][-1]
            assert "synthetic" in page.inner_text("#notes")
            assert not overflows(page)


def test_the_page_says_when_the_connection_is_lost_and_picks_up_a_restarted_server(browser, run_and_steps):
    run, steps = run_and_steps
    page = browser.new_page()
    with RunServer(LOOPBACK, 0) as server:
        page.goto(server.url)
        wait_for_status(page, "preparing")
    wait_for_status(page, "lost")
    with RunServer(LOOPBACK, int(server.url.rpartition(":")[2])) as server:
        server.show_board(board := ReplayBoard(run))
        board.is_catching_up = True
        wait_for_status(page, "catching-up")
        feed(run, steps[:3])
        run.finish()
    wait_for_status(page, "stopped")
    assert "PARTIAL: stopped after 300 of" in page.inner_text("#notes")
    page.close()


def test_the_sample_shows_the_lists_that_were_served_and_their_ranks(run_and_steps):
    run, steps = run_and_steps
    with RunServer(LOOPBACK, 0) as server:
        server.show_board(ReplayBoard(run))
        feed(run, steps[:5])
        visits, grades = first_event(server.url)["visits"], steps[4].grades
    assert len({visit["session"] for visit in visits}) == 4
    assert (visits[0]["session"], visits[0]["position"]) == (grades.sessions[-1], grades.clicks["position"][-1])
    assert visits[0]["lists"][1]["items"] == [run.vocabulary.ids[item] for item in grades.lists[-1, 1]]
    for visit in visits:
        for served in visit["lists"]:
            assert served["rank"] == dict(zip(served["items"], range(1, 21), strict=True)).get(visit["target"], 0)


@pytest.mark.parametrize("path", ["/", "/events", "/metrics"])
@pytest.mark.parametrize("headers", [{"Host": "other.example"}, {"Origin": "https://other.example"}])
def test_nothing_is_served_under_a_foreign_name_or_to_a_foreign_page(path, headers):
    with RunServer(LOOPBACK, 0) as server, pytest.raises(HTTPError, match="403"):
        urlopen(Request(server.url + path, headers=headers))


@pytest.mark.parametrize("host", ["localhost:8000", "monitor:9464", "board.shop.example"])
def test_the_page_is_served_under_local_and_allowed_names(host):
    with RunServer(LOOPBACK, 0, ["board.shop.example"]) as server:
        assert first_event(server.url, Host=host)["status"] == "preparing"
