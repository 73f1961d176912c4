"""One run at one load, and whose fault it is if it failed."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.scoring.requirements import Requirement
from nextclick.streams.load.results.measures import Gauge, Measures
from nextclick.streams.load.results.requirements import figure_of
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.traffic.workload import Workload

FORMAT_VERSION = 1
LoadVerdict = Literal["passed", "failed", "generator_behind"]

_LAG_PER_DEADLINE = 0.25  # the most that the generator may be late with one request in a hundred


class Check(msgspec.Struct, frozen=True):
    requirement: str
    metric: str
    measured: float
    met: bool

    @classmethod
    def of(cls, requirement: Requirement, measures: Measures) -> "Check":
        figure = figure_of(measures, requirement.metric)
        return cls(requirement.text, requirement.metric, figure, requirement.is_met_by(figure))


class LoadTrial(Measures, frozen=True, kw_only=True):
    load: str
    verdict: LoadVerdict
    requirements: list[Check]
    error_causes: dict[str, int]
    generator_lag_p99_ms: float
    held_for_session: int
    held_for_connection: int
    windows: list[Measures]
    latency_histogram: str
    empty_lists: float = 0.0
    """The share of the lists that came which held no item."""
    retried: int = 0
    ticks: int = 0
    """How many boundaries the clicks' times crossed."""


class StressResult(LoadTrial, frozen=True, kw_only=True):
    """After a search, the figures are those of the highest rate that passed, or else of the lowest rate tried."""

    format_version: int = FORMAT_VERSION
    target: str
    k: int
    deadline_ms: float
    timeout_ms: float
    max_rate: float | None
    """What `--find-max` found. With the verdict `generator_behind` the target may take more."""
    trials: list[LoadTrial]
    """Those of a search, in the order run."""
    notes: tuple[str, ...]
    tick_ms: int | None = None
    """How often the model learns, in the clicks' time. None for a frozen one, and for a service."""
    learned: bool | None = None
    """Whether the model learned during the test. It is not known for a service."""
    log: str = ""
    """The name of the file or folder that the clicks came from."""
    log_digest: str = ""
    cut: str = ""
    rules: Rules | None = None
    """A service follows its own, so for one only `gap`, `exclude` and `k` matter: they say what is graded."""
    is_service: bool = False
    command: str = ""

    @property
    def ceiling(self) -> LoadTrial | None:
        """After a search, the next trial above the highest that passed. It shows what limits the rate."""
        if not any(trial.verdict == "passed" for trial in self.trials):
            return None
        above = [trial for trial in self.trials if trial.offered_rate > self.offered_rate]
        return min(above, key=lambda trial: trial.offered_rate, default=None)


def judge(
    load: str,
    workload: Workload,
    responses: Responses,
    requirements: Sequence[Requirement],
    deadline: float,
    timeout: float,
) -> LoadTrial:
    """The generator is behind if it was often late, or if a requirement failed only by what it added."""
    gauge = Gauge(workload, responses, deadline, timeout)
    measures = gauge.whole()
    lag = float(np.quantile(responses.lags, 0.99))
    n_lists = int(np.isfinite(responses.latencies).sum())
    checks = [Check.of(requirement, measures) for requirement in requirements]
    verdict: LoadVerdict = "passed"
    if responses.empty_lists >= n_lists:  # not one item was offered, which no lag explains
        verdict = "failed"
    elif lag > _LAG_PER_DEADLINE * deadline:
        verdict = "generator_behind"
    elif not all(check.met for check in checks):
        at_best = gauge.whole(without_lag=True)
        verdict = "generator_behind" if all(Check.of(each, at_best).met for each in requirements) else "failed"
    return LoadTrial(
        **msgspec.structs.asdict(measures),
        load=load,
        verdict=verdict,
        requirements=checks,
        error_causes=dict(responses.error_causes.most_common()),
        generator_lag_p99_ms=lag * 1000,
        held_for_session=responses.held_for_session,
        held_for_connection=responses.held_for_connection,
        windows=gauge.windows(),
        latency_histogram=gauge.histogram(),
        empty_lists=min(1.0, responses.empty_lists / max(1, n_lists)),
        retried=responses.retried,
        ticks=workload.ticks,
    )
