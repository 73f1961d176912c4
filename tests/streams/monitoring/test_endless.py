import math
from time import time

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from nextclick.errors import InputError
from nextclick.simulator.endless.rules import endless_plan
from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.events.times import DAY, HOUR, MINUTE
from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.streams.listening import LOOPBACK
from nextclick.streams.monitoring.endless import EndlessBoard
from nextclick.streams.monitoring.ingest import IngestProbe, IngestReport
from nextclick.streams.monitoring.metrics import exposition
from nextclick.streams.monitoring.server import RunServer
from tests.replays import engine_for
from tests.simulator.reports.browser import overflows, watched
from tests.streams.monitoring.pages import tiles, wait_for_status, wait_for_text

MODELS = ["pop", "sr"]


class Shadow:
    """The last three days of the shop, as a run with no end."""

    def __init__(self, shop):
        self.split = split_log(shop, Rules(), Period(cut=int(shop.times[1000])))
        self.engine = engine_for(self.split, *MODELS)
        vocabulary = Vocabulary.of(self.split.history.log, self.engine.item_ids)
        self.totals = EndlessTotals(endless_plan(self.split.history), MODELS, vocabulary)
        self.board = EndlessBoard("Shadowing clicks", self.totals)

    def observe(self, step):
        for observer in (self.totals, self.board):
            observer.observe(step, np.full(len(step.asked), 0.003))
        return step.grades

    def play(self):
        return [self.observe(self.engine.step(events)) for events, _ in batches(self.split, size=500)]

    def metrics(self):
        families = text_string_to_metric_families(exposition(self.board).decode())
        return {(its.name, *its.labels.values()): its.value for family in families for its in family.samples}


@pytest.fixture
def shadow(shop):
    return Shadow(shop)


@pytest.mark.parametrize(("window", "heading", "duration"), [("1h", "last hour", HOUR), ("1d", "last day", DAY)])
def test_a_window_has_the_figures_of_the_lists_graded_in_it(shadow, window, heading, duration):
    grades = shadow.play()
    times = np.concatenate([each.clicks["time"] for each in grades])
    ranks = np.concatenate([each.ranks[:, 1] for each in grades])
    ranks = ranks[times // MINUTE > (shadow.engine.time - duration) // MINUTE]
    mrr = sum(1 / rank for rank in ranks.tolist() if rank) / len(ranks)

    metrics = shadow.metrics()
    assert metrics["nextclick_recent_predictions", "sr", window] == len(ranks) < len(times)
    assert metrics["nextclick_recent_hr", "sr", window] == pytest.approx((ranks > 0).mean())
    assert metrics["nextclick_recent_mrr", "sr", window] == pytest.approx(mrr)
    table = shadow.board.view().leaderboard
    best = dict(zip(table.headings, table.cells[0], strict=True))
    assert (best["Model"].text, best[f"MRR@20, {heading}"].text) == ("sr", f"{mrr:.4f}")


def test_an_hour_without_a_list_has_no_figure_rather_than_zero(shadow):
    shadow.play()
    shadow.observe(shadow.engine.idle_until(shadow.engine.time + 2 * HOUR))
    assert math.isnan(shadow.metrics()["nextclick_recent_mrr", "sr", "1h"])
    assert [cell.text == "-" for cell in shadow.board.view().leaderboard.cells[0][1:4]] == [True, False, False]


def test_a_topic_that_turns_unreadable_is_a_fault_until_it_is_readable_again():
    probe, now = IngestProbe("clicks"), time()
    probe.hear(IngestReport(now - 100, records=1_000_000, unreadable=3))
    probe.hear(IngestReport(now - 70, records=1_000_100, unreadable=3))
    probe.hear(IngestReport(now - 15, records=1_000_200, unreadable=93))
    assert probe.faults()[0].sentence.startswith("90 of the latest 100 records of clicks were unreadable")
    probe.hear(IngestReport(now, records=1_000_300, unreadable=93))
    assert probe.faults() == []


def test_a_repeated_report_lowers_no_counter(shadow):
    shadow.board.probes.append(probe := IngestProbe("clicks"))
    for records in (20, 10):
        probe.hear(IngestReport(time(), records=records))
    assert shadow.metrics()["nextclick_ingest_records_total",] == 20


def test_the_page_tells_no_traffic_from_a_dead_ingest_and_gives_the_cause_of_a_failure(browser, shadow, monkeypatch):
    shadow.board.probes.append(probe := IngestProbe("clicks"))
    monkeypatch.setattr("nextclick.streams.monitoring.ingest.SILENCE_SECONDS", 3600)
    server = RunServer(LOOPBACK, 0).__enter__()
    server.show_board(shadow.board)
    with watched(browser, server.url, viewport={"width": 390, "height": 800}) as page:
        try:
            wait_for_text(page, "#alarms", "No click has come yet.")
            probe.hear(IngestReport(time(), records=5000, late=12, unreadable=3, behind=4321))
            shadow.play()
            wait_for_status(page, "live")
            shown = tiles(page)
            assert [shown[title] for title in ("Behind the topic", "Late events", "Unreadable records")] == [
                "4,321",
                "12",
                "3",
            ]
            assert not overflows(page)

            monkeypatch.setattr("nextclick.streams.monitoring.board.QUIET_SECONDS", 0)
            wait_for_text(page, "#status", "No traffic")

            monkeypatch.setattr("nextclick.streams.monitoring.ingest.SILENCE_SECONDS", 0)
            wait_for_text(page, "#alarms", "Nothing from ingest")
            assert (page.inner_text("#status"), tiles(page)["Behind the topic"]) == ("Something is wrong", "unknown")
            assert shadow.metrics()["nextclick_ingest_up",] == 0
        finally:
            server.__exit__(InputError, InputError("the topic clicks has been deleted"), None)
        wait_for_text(page, "#alarms", "The cause: the topic clicks has been deleted")
