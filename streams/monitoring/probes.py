"""How the parts of a run tell the page and the metrics whether they work."""

from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.registry import Collector

from nextclick.simulator.reports.pages.blocks import Cell

MOST_NOTES = 8
FRESH_SECONDS = 2
"""For so long, the latest click's latency stands for the wait of the clicks behind it."""

_LEAST_PATIENCE = 5.0
_STEPS_OF_PATIENCE = 3


class Fault(NamedTuple):
    """Something that is wrong right now."""

    subject: str  # stays the same while the fault lasts, such as a shard's name
    sentence: str
    holds_in_catch_up: bool = False  # most are judged by the latest news, which a catch-up has not read yet


class Probe(Collector):
    """Watches one part of a run. It is asked from the page's thread, so no method may wait."""

    def faults(self) -> list[Fault]:
        return []

    def lag(self) -> float:
        """How many seconds the oldest click that still needs its lists has waited in this part."""
        return 0.0

    def tiles(self) -> dict[str, Cell]:
        """Figures for the top of the page, by title."""
        return {}

    def collect(self) -> Iterable[Metric]:
        return ()


class Incidents:
    """The faults of the moment, and a note of each of the latest that are over."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.notes: deque[str] = deque(maxlen=MOST_NOTES)

    def note(self, sentence: str) -> None:
        self.notes.append(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC: {sentence}")

    def update(self, faults: list[Fault]) -> None:
        lasting = {fault.subject for fault in faults}
        for fault in self.faults:
            if fault.subject not in lasting:
                self.note(f"a fault ended. {fault.sentence}")
        self.faults = faults


def patience(step_seconds: float) -> float:
    """How many seconds a click may wait before that is a fault. Slow models take long over a large batch."""
    return max(_LEAST_PATIENCE, _STEPS_OF_PATIENCE * step_seconds)
