"""95% intervals by the delete-one-session jackknife. Sessions are the unit, because one's clicks are alike."""

from functools import cached_property

import msgspec
import numpy as np

from nextclick.simulator.scoring.ranks import rank_gains

FEWEST_SESSIONS = 30
"""Below this an interval would be a guess, and none is given."""


class Estimate(msgspec.Struct, frozen=True):
    """A figure and the ends of its 95% interval, which are None for too few sessions."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def around(cls, value: float, shifts: np.ndarray) -> "Estimate":
        """`shifts` has, for each session, how far the figure moves when that session is left out."""
        n = len(shifts)
        if n < FEWEST_SESSIONS:
            return cls(value)
        student = 1.96 + 2.45 / (n - 1)  # the 97.5% point of Student's t, to 0.001
        margin = float(student * np.sqrt((n - 1) * shifts.var()))
        return cls(value, value - margin, value + margin)

    @property
    def margin(self) -> float | None:
        return None if self.low is None or self.high is None else max(self.value - self.low, self.high - self.value)

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero; otherwise 0."""
        return 0 if self.low is None or self.high is None else (self.low > 0) - (self.high < 0)

    def as_share(self) -> "Estimate":
        if self.low is None or self.high is None:
            return self
        return Estimate(self.value, max(self.low, 0.0), min(self.high, 1.0))

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class Sample:
    """Some graded lists, grouped by session. Its methods take one value per list."""

    def __init__(self, sessions: np.ndarray) -> None:
        """`sessions` names each list's session, and is sorted."""
        self.sessions = sessions
        self._starts = np.flatnonzero(np.diff(sessions, prepend=-1))

    @property
    def ids(self) -> np.ndarray:
        return self.sessions[self._starts]

    @property
    def n_sessions(self) -> int:
        return len(self._starts)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The lists in each session."""
        return np.diff(self._starts, append=len(self.sessions))

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.sessions[rows])

    def total(self, values: np.ndarray) -> float:
        return float(values.sum())

    def mean(self, values: np.ndarray) -> Estimate:
        """The mean of two models' differences, list by list, is their paired difference."""
        return _ratio(self._totals(values), self.lengths)

    def ratio(self, numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
        """One sum over another."""
        return _ratio(self._totals(numerators), self._totals(denominators))

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts, dtype=np.float64)


def accuracy_of(sample: Sample, ranks: np.ndarray, k: int) -> dict[str, Estimate]:
    """By metric."""
    return {metric: sample.mean(gain[ranks]).as_share() for metric, gain in rank_gains(k).items()}


def interval_ends(estimates: dict[str, Estimate]) -> dict[str, tuple[float, float]]:
    """Of those shares that have an interval."""
    shares = {metric: estimate.as_share() for metric, estimate in estimates.items()}
    return {
        metric: (its.low, its.high) for metric, its in shares.items() if its.low is not None and its.high is not None
    }


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
    total = denominators.sum()
    value = float(numerators.sum() / total) if total else 0.0
    if np.count_nonzero(denominators) < FEWEST_SESSIONS:
        return Estimate(value)
    return Estimate.around(value, (value * denominators - numerators) / (total - denominators))
