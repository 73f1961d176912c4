"""What ingest says of the user's topic, as metrics, tiles and faults."""

from collections import deque
from collections.abc import Iterator
from time import time
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from nextclick.simulator.reports.pages.blocks import Cell
from nextclick.streams.monitoring.dashboard.view import format_seconds
from nextclick.streams.monitoring.probes import Fault, Probe

SILENCE_SECONDS = 20
"""Ingest reports every few seconds, even with no traffic. One that is silent for so long is down."""

_RECENT_SECONDS = 60
_FEWEST_RECORDS = 10  # to judge a share by


class IngestReport(NamedTuple):
    """The counts are totals since the run began, but for `behind`."""

    sent: float  # in seconds since 1970
    records: int = 0  # read from the user's topic
    late: int = 0
    unreadable: int = 0
    skipped: int = 0
    behind: int = 0  # records of the user's topic that have not been read yet
    lost: int = 0  # deleted by retention before they were read


class IngestProbe(Probe):
    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._started = time()
        self._latest = IngestReport(sent=0.0)
        self._recent: deque[IngestReport] = deque(maxlen=_RECENT_SECONDS)  # a second or more apart

    def hear(self, report: IngestReport) -> None:
        """Each worker may pass on the same reports, so one that is older than the latest is ignored."""
        if (report.records, report.sent) < (self._latest.records, self._latest.sent):
            return
        self._latest = report
        if not self._recent or report.sent - self._recent[-1].sent >= 1:
            self._recent.append(report)
        while len(self._recent) > 1 and report.sent - self._recent[0].sent > _RECENT_SECONDS:
            self._recent.popleft()

    def faults(self) -> list[Fault]:
        if not self._is_up():
            silence = format_seconds(self._silence())
            return [Fault("ingest", f"Nothing from ingest for {silence}: it is dead, or cannot reach Kafka.")]
        latest = self._latest
        earlier = next(iter(self._recent.copy()), latest)
        records = latest.records - earlier.records
        unreadable = latest.unreadable - earlier.unreadable
        if records >= _FEWEST_RECORDS and 2 * unreadable > records:
            share = f"{unreadable:,} of the latest {records:,} records"
            return [Fault("unreadable", f"{share} of {self._topic} were unreadable: has their format changed?")]
        return []

    def tiles(self) -> dict[str, Cell]:
        latest = self._latest
        behind = f"{latest.behind:,}" if latest.sent and self._is_up() else "unknown"
        return {
            "Behind the topic": Cell(behind, f"unread records of {self._topic}"),
            "Late events": Cell(f"{latest.late:,}", "taken at the time they came"),
            "Unreadable records": Cell(f"{latest.unreadable:,}", f"of {latest.records:,} read"),
        } | ({"Lost records": Cell(f"{latest.lost:,}", "deleted before they were read")} if latest.lost else {})

    def collect(self) -> Iterator[Metric]:
        latest = self._latest
        yield CounterMetricFamily("nextclick_ingest_records", "Records read from the user's topic.", latest.records)
        yield CounterMetricFamily("nextclick_ingest_late", "Events that came too late for their time.", latest.late)
        yield CounterMetricFamily("nextclick_ingest_unreadable", "Records that held no event.", latest.unreadable)
        yield CounterMetricFamily("nextclick_ingest_skipped", "Events that the run has no use for.", latest.skipped)
        yield CounterMetricFamily("nextclick_ingest_lost", "Records deleted before they were read.", latest.lost)
        yield GaugeMetricFamily("nextclick_ingest_behind_records", "Unread at the latest report.", latest.behind)
        yield GaugeMetricFamily("nextclick_ingest_up", "1 if ingest has reported lately.", self._is_up())

    def _silence(self) -> float:
        return time() - (self._latest.sent or self._started)

    def _is_up(self) -> bool:
        return self._silence() < SILENCE_SECONDS
