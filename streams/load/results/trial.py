"""One run at one load, and whose fault it is if it failed."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from nextclick.streams.load.results.measures import Gauge, Measures
from nextclick.streams.load.results.outcomes import Outcomes
from nextclick.streams.load.results.requirements import Requirement
from nextclick.streams.load.traffic.workload import Workload

FORMAT_VERSION = 1
Verdict = Literal["passed", "failed", "generator_behind"]

_LAG_PER_DEADLINE = 0.25  # the most that the generator may be late with one request in a hundred


class Check(msgspec.Struct, frozen=True):
    requirement: str
    metric: str
    measured: float
    met: bool


class Trial(Measures, frozen=True, kw_only=True):
    load: str
    verdict: Verdict
    requirements: list[Check]
    error_causes: dict[str, int]
    generator_lag_p99_ms: float
    held_for_session: int
    held_for_connection: int
    windows: list[Measures]
    latency_histogram: str


class StressResult(Trial, frozen=True, kw_only=True):
    """After a search, the figures are those of the highest rate that passed, or else of the lowest rate tried."""

    format_version: int = FORMAT_VERSION
    target: str
    k: int
    deadline_ms: float
    timeout_ms: float
    max_rate: float | None
    """What `--find-max` found. With the verdict `generator_behind` the target may take more."""
    trials: list[Trial]
    """Those of a search, in the order run."""
    notes: tuple[str, ...]


def judge(
    load: str,
    workload: Workload,
    outcomes: Outcomes,
    requirements: Sequence[Requirement],
    deadline: float,
    timeout: float,
) -> Trial:
    """The generator is behind if it was often late, or if a requirement failed only by what it added."""
    gauge = Gauge(workload, outcomes, deadline, timeout)
    measures, lag = gauge.whole(), float(np.quantile(outcomes.lags, 0.99))
    checks = [Check(each.text, each.metric, each.measured(measures), each.is_met(measures)) for each in requirements]
    verdict: Verdict = "passed"
    if lag > _LAG_PER_DEADLINE * deadline:
        verdict = "generator_behind"
    elif not all(check.met for check in checks):
        at_best = gauge.whole(without_lag=True)
        verdict = "generator_behind" if all(each.is_met(at_best) for each in requirements) else "failed"
    return Trial(
        **msgspec.structs.asdict(measures),
        load=load,
        verdict=verdict,
        requirements=checks,
        error_causes=dict(outcomes.error_causes.most_common()),
        generator_lag_p99_ms=lag * 1000,
        held_for_session=outcomes.held_for_session,
        held_for_connection=outcomes.held_for_connection,
        windows=gauge.windows(),
        latency_histogram=gauge.histogram(),
    )
