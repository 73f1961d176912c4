"""How the offered load changes over a run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextclick.errors import InputError

MAX_REQUESTS = 20_000_000
_STEPS = 10_000


@dataclass(frozen=True)
class Rate:
    """Evenly spaced requests. A ramp ends at `peak`; a spike holds it for the middle fifth of the run."""

    per_second: float
    seconds: float
    form: Literal["steady", "ramp", "spike"] = "steady"
    peak: float = 0

    def describe(self) -> str:
        start = f"{self.per_second:,.10g}"
        peak = f"{self.peak:,.10g}"
        return {
            "steady": f"{start} requests/s",
            "ramp": f"a ramp from {start} to {peak} requests/s",
            "spike": f"{start} requests/s with a spike to {peak}",
        }[self.form]

    def send_times(self) -> np.ndarray:
        """float64[n]: seconds from the start."""
        elapsed = (np.arange(_STEPS) + 0.5) / _STEPS
        towards_peak = {"steady": 0 * elapsed, "ramp": elapsed, "spike": abs(elapsed - 0.5) < 0.1}[self.form]
        rates = self.per_second + (self.peak - self.per_second) * towards_peak
        sent = np.append(0, np.cumsum(rates)) * (self.seconds / _STEPS)
        require_feasible(sent[-1])
        return np.interp(np.arange(round(sent[-1])), sent, np.linspace(0, self.seconds, _STEPS + 1))


@dataclass(frozen=True)
class LogTiming:
    """The log's own timing, `speed` times faster, with `traffic` times as many sessions. It ends with the log."""

    speed: float
    traffic: float
    seconds: float

    def describe(self) -> str:
        return f"the log's timing at {self.speed:g}x speed and {self.traffic:g}x traffic"


Shape = Rate | LogTiming


def require_feasible(requests: float) -> None:
    if requests > MAX_REQUESTS:
        raise InputError(
            f"this load comes to {requests:,.0f} requests, and a run has at most {MAX_REQUESTS:,}: "
            "give a shorter --duration"
        )
