"""What every run shows, whether or not it has an end."""

from abc import abstractmethod
from collections.abc import Iterator
from secrets import token_hex
from time import monotonic

import numpy as np
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from nextclick.errors import InputError
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.reports.pages.blocks import Cell
from nextclick.simulator.scoring.metrics import DECIDING, heading
from nextclick.simulator.scoring.scoreboard import Scoreboard
from nextclick.simulator.scoring.steps import Step
from nextclick.streams.monitoring.dashboard.pace import Pace, PaceHistory
from nextclick.streams.monitoring.dashboard.view import Status, View, format_seconds
from nextclick.streams.monitoring.dashboard.visits import RecentVisits
from nextclick.streams.monitoring.metrics import ScoreboardCollector
from nextclick.streams.monitoring.probes import FRESH_SECONDS, Fault, Incidents, Probe

QUIET_SECONDS = 60
"""After so long without a click, the page says that there is no traffic."""


class Board(Collector):
    """An observer of a run, and the source of its page and metrics. One thread may feed it while another reads."""

    def __init__(self, name: str, rules: Rules, scoreboard: Scoreboard, item_ids: list[str], pace: PaceHistory) -> None:
        self.probes: list[Probe] = []
        self.is_catching_up = False
        """Set while the totals are being rebuilt. No metrics are served then, so that no counter ever goes down."""
        self._name = name
        self._rules = rules
        self._scoreboard = scoreboard
        self._pace = pace
        self._visits = RecentVisits(scoreboard.models, item_ids)
        self._incidents = Incidents()
        self._run_id = token_hex(8)
        self._failure = ""
        self._is_stopped = False
        self._last_click_at = monotonic()
        self._last_latency = 0.0

    def observe(self, step: Step, latencies: np.ndarray) -> None:
        """Call it after the scoreboard's."""
        self._visits.add(step.grades)
        if len(latencies):
            self._last_click_at = monotonic()
            self._last_latency = float(latencies[-1])
            self._pace.add(self._last_click_at, latencies)

    def note(self, sentence: str) -> None:
        self._incidents.note(sentence)

    def fail(self, error: Exception) -> None:
        """Names the cause that ends the run."""
        is_explained = isinstance(error, InputError | OSError)
        self._failure = str(error) if is_explained else f"{type(error).__name__}: {error}"

    def stop(self) -> None:
        """Says that no more clicks will be answered."""
        self._is_stopped = True

    def check(self) -> list[Fault]:
        """The faults of the moment. Call it every second or so, or one that passes unseen leaves no note."""
        if not self._is_over():
            faults = [fault for probe in self.probes for fault in probe.faults()]
            self._incidents.update([fault for fault in faults if fault.holds_in_catch_up or not self.is_catching_up])
        return self._incidents.faults

    def lag(self) -> float:
        """How many seconds the oldest click that still needs its lists has waited; 0 if there is none."""
        if self._is_over():
            return 0.0
        latest = self._last_latency if self._idle_seconds() < FRESH_SECONDS else 0.0
        return max([latest, *(probe.lag() for probe in self.probes)])

    def collect(self) -> Iterator[Metric]:
        yield from ScoreboardCollector(self._scoreboard).collect()
        yield GaugeMetricFamily("nextclick_lag_seconds", "How long the oldest waiting click has waited.", self.lag())
        yield GaugeMetricFamily("nextclick_idle_seconds", "Since a click last got its lists.", self._idle_seconds())
        yield GaugeMetricFamily("nextclick_faults", "How many faults the page names.", len(self.check()))
        for probe in self.probes:
            yield from probe.collect()

    @abstractmethod
    def view(self) -> View:
        """The page as it is now."""

    def _is_over(self) -> bool:
        return self._is_stopped or bool(self._failure)

    def _idle_seconds(self) -> float:
        return monotonic() - self._last_click_at

    def _heading(self, status: Status) -> View:
        """The view without its figures. A failure, a fault, a catch-up or a lack of traffic overrides `status`."""
        alarms = [fault.sentence for fault in self.check()]
        if self._failure:
            status = "failed"
            alarms.insert(0, f"The cause: {self._failure}")
        elif not self._is_over():
            status = self._status_while_on(status, alarms)
        if status == "quiet":
            has_had_clicks = self._scoreboard.standings().answered > 0
            since = f"for {format_seconds(self._idle_seconds())}" if has_had_clicks else "yet"
            alarms = [f"No click has come {since}."]
        return View(
            run_id=self._run_id,
            status=status,
            title=self._name,
            subtitle=f"{self._rules.describe().capitalize()}.",
            alarms=alarms,
            notes=list(self._incidents.notes),
            metric=heading(DECIDING, self._rules.k),
        )

    def _status_while_on(self, usual: Status, alarms: list[str]) -> Status:
        if alarms:
            return "faulty"
        if self.is_catching_up:
            return "catching-up"
        return "quiet" if usual != "preparing" and self._idle_seconds() > QUIET_SECONDS else usual

    def _speed_tiles(self, pace: Pace | None) -> dict[str, Cell]:
        median = pace.median_latency if pace else None
        p99 = pace.p99_latency if pace else None
        return {
            "Throughput": Cell(f"{pace.clicks_per_second:,.0f}" if pace else "-", "clicks a second"),
            "Latency, p99": Cell(format_seconds(p99), f"median {format_seconds(median)}"),
            "Lag": Cell(format_seconds(None if self._is_over() else self.lag()), "of the oldest waiting click"),
            **{title: tile for probe in self.probes for title, tile in probe.tiles().items()},
        }
