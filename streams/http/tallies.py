"""The server's totals and its page. They take the steps many at a time, since one costs as much as a hundred."""

from collections.abc import Iterable

import numpy as np

from nextclick.simulator.endless.totals import EndlessTotals
from nextclick.simulator.scoring.steps import Step, joined_steps
from nextclick.streams.monitoring.endless import EndlessBoard

_MOST_WAITING = 256  # steps and clicks; counting them keeps a request waiting for a fraction of a millisecond


class Tallies:
    def __init__(self, totals: EndlessTotals) -> None:
        served = totals.models[0] if len(totals.models) == 1 else f"{len(totals.models)} models"
        self._totals = totals
        self._board = EndlessBoard(f"Serving {served}", totals)
        self._steps: list[Step] = []
        self._latencies: list[float] = []

    @property
    def totals(self) -> EndlessTotals:
        self.catch_up()
        return self._totals

    @property
    def board(self) -> EndlessBoard:
        self.catch_up()
        return self._board

    def add(self, step: Step, latencies: Iterable[float] = ()) -> None:
        self._steps.append(step)
        self._latencies += latencies
        if len(self._steps) + len(self._latencies) >= _MOST_WAITING:
            self.catch_up()

    def add_past(self, step: Step, latencies: np.ndarray) -> None:
        """One from the journal counts in the totals, but is no part of the traffic that the page shows."""
        self.totals.observe(step, latencies)

    def catch_up(self) -> None:
        if self._steps:
            step = joined_steps(self._steps)
            latencies = np.array(self._latencies, np.float64)
            self._steps = []
            self._latencies = []
            self._totals.observe(step, latencies)
            self._board.observe(step, latencies)
