import json
from contextlib import nullcontext
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from nextclick.cli.program import build_app
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.replaying.embedded import open_run
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.monitoring.replay import ReplayBoard
from nextclick.streams.monitoring.server import RunServer
from tests.simulator.hostile_ids import FORMULA, SCRIPT, with_hostile_ids
from tests.simulator.reports.browser import overflows, watched
from tests.streams.monitoring.pages import feed, port_of, started, wait_for_status, wait_for_text

METRICS = ("hr", "mrr", "ndcg", "coverage", "popularity")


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
    with RunServer(LOOPBACK, port_of(server.url)) as server:
        server.show_board(board := ReplayBoard(run))
        board.is_catching_up = True
        wait_for_status(page, "catching-up")
        feed(run, steps[:3])
        run.finish()
    wait_for_status(page, "stopped")
    assert "PARTIAL: stopped after 300 of" in page.inner_text("#notes")
    page.close()


def test_an_open_page_drops_the_verdict_of_the_last_run_and_names_the_next(browser, run_and_steps, split):
    run, steps = run_and_steps
    page = browser.new_page()
    with RunServer(LOOPBACK, 0) as server:
        server.show_board(ReplayBoard(run, "The first"))
        feed(run, steps)
        run.finish()
        page.goto(server.url)
        wait_for_text(page, "#verdict", "sr wins")
    with RunServer(LOOPBACK, port_of(server.url)) as server:
        server.show_board(ReplayBoard(run := open_run(split, name_models(["spop", "stan"])), "The second"))
        feed(run, steps[:3])
        wait_for_text(page, "#leaderboard", "spop")
        assert (page.inner_text("h1"), page.inner_text("#status")) == ("The second", "Replaying")
        assert not page.is_visible("#verdict")
    page.close()


def test_a_legend_keeps_its_focus_and_its_choice_while_the_run_goes_on(browser, run_and_steps):
    run, steps = run_and_steps
    with RunServer(LOOPBACK, 0) as server, watched(browser, server.url) as page:
        server.show_board(ReplayBoard(run))
        feed(run, steps[:5])
        (figure := page.locator("#accuracy figure").first).scroll_into_view_if_needed()
        figure.get_by_role("button", name="pop").click()
        entry = figure.get_by_role("button", name="pop").element_handle()
        plot = figure.locator(".plot").element_handle()
        last_time = plot.evaluate("plot => plot.data[1].x.at(-1)")
        feed(run, steps[5:])
        page.wait_for_function("([plot, seen]) => plot.data[1].x.at(-1) > seen", arg=[plot, last_time])
        assert entry.evaluate("entry => entry === document.activeElement && entry.ariaPressed") == "false"


def test_on_a_phone_twelve_long_names_are_whole_and_every_hit_is_in_view(browser, split):
    named_models = name_models({f"stan:k=100,sample_size=1000,lambda_spw=1.{n:02}": "pop" for n in range(12)})
    engine, run = start_engine(split.history, named_models, Resources(1)).engine, open_run(split, named_models)
    steps = (engine.step(clicks) for clicks, _ in batches(split, size=1))
    with RunServer(LOOPBACK, 0) as server:
        server.show_board(ReplayBoard(run))
        feed(run, [next(step for step in steps if step.grades.size and step.grades.ranks[0, 0] > 15)])
        with watched(browser, server.url, viewport={"width": 390, "height": 800}) as page:
            page.wait_for_selector(".visit")
            names, hits = page.locator(".served .model"), page.locator(".served .target")
            assert names.all_inner_texts() == run.models
            assert names.evaluate_all("names => names.every(name => name.scrollWidth <= name.clientWidth)")
            edges = hits.evaluate_all("hits => hits.map(hit => hit.getBoundingClientRect().right)")
            assert len(edges) == 12
            assert max(edges) < 390
            assert not overflows(page)
            looks = page.locator("#leaderboard .marker").evaluate_all(
                "markers => markers.map(marker => [marker.className, getComputedStyle(marker).backgroundColor])"
            )
            assert [len(set(feature)) for feature in zip(*looks, strict=True)] == [12, 12]


@pytest.mark.parametrize("on_terminal", [True, False])
def test_the_demo_stays_up_only_on_a_terminal(monkeypatch, run_and_steps, on_terminal):
    run, steps = run_and_steps
    feed(run, steps)
    waits = []
    monkeypatch.setattr("nextclick.jobs.demo.replayed_demo", lambda options, caller: nullcontext(run.finish()))
    monkeypatch.setattr("nextclick.cli.results.stop_requests", lambda: nullcontext(SimpleNamespace(wait=waits.append)))
    monkeypatch.setattr("sys.stdout.isatty", lambda: on_terminal)
    build_app()(["demo"], standalone_mode=False)
    assert waits == [None if on_terminal else 5]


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
