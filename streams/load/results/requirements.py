"""Conditions on a run's figures, such as `p99<50ms` or `hr>=0.6`."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nextclick.errors import InputError
from nextclick.streams.load.results.measures import PERCENTILES, Measures

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNTAX = re.compile(r"([\w.@-]+)\s*([<>]=?)\s*(\d+(?:\.\d*)?|\.\d+)\s*(\S*)")
_SHARES = ("errors", "in_time", "hr", "mrr")
_LOWER_IS_BETTER = {*PERCENTILES, "errors"}
_UNITS: dict[str, dict[str, float]] = {  # how many of each make one of the figure's own
    **dict.fromkeys(PERCENTILES, {"us": 1000, "ms": 1, "s": 0.001}),  # noqa: RUF024
    **dict.fromkeys(_SHARES, {"": 1, "%": 100}),  # noqa: RUF024
    "throughput": {"": 1, "/s": 1},
}


@dataclass(frozen=True)
class Requirement:
    text: str
    metric: str
    comparison: str
    limit: float
    """In milliseconds, as a share of 1, or per second."""

    @classmethod
    def parse(cls, text: str, timeout: float) -> "Requirement":
        """Refuses one that could not mean what its author meant. `timeout` is in seconds."""
        match = _SYNTAX.fullmatch(text.strip().lower())
        if not match:
            raise InputError(f"{text!r} is not a requirement such as p99<50ms, errors<0.1% or hr>=0.6")
        metric, comparison, number, unit = match.groups()
        if metric not in _UNITS:
            raise InputError(f"the requirement {text!r} names no metric; choose from {', '.join(_UNITS)}")
        if unit not in _UNITS[metric]:
            units = " or ".join(unit or "no unit" for unit in _UNITS[metric])
            raise InputError(f"the requirement {text!r} needs another unit: {metric} takes {units}")
        if comparison.startswith("<") != (metric in _LOWER_IS_BETTER):
            raise InputError(f"the requirement {text!r} would pass a worse result and fail a better one: turn it round")
        limit = float(number) / _UNITS[metric][unit]
        if metric in _SHARES and (limit > 1 or (limit == 1 and not unit)):
            raise InputError(f"in the requirement {text!r}, {metric} is a share: write 0.01 or 1%, up to 100%")
        if metric in PERCENTILES and limit >= timeout * 1000:
            raise InputError(
                f"the requirement {text!r} needs a longer --timeout, as no request is waited for that long"
            )
        return cls(text, metric, comparison, limit)

    def measured(self, measures: Measures) -> float:
        return measures.latency_ms[self.metric] if self.metric in PERCENTILES else getattr(measures, self.metric)

    def is_met(self, measures: Measures) -> bool:
        return _COMPARISONS[self.comparison](self.measured(measures), self.limit)


def requirements_of(texts: Sequence[str], timeout: float, is_search: bool) -> list[Requirement]:
    """The user's, and one more where those would pass a target that does not answer."""
    requirements = [Requirement.parse(text, timeout) for text in texts]
    metrics = {requirement.metric for requirement in requirements}
    if is_search:
        metrics.discard("throughput")  # a floor on it does not say when a rate is too high
    if not metrics:
        requirements.append(Requirement.parse("in_time>=99%", timeout))
    elif not metrics & {"errors", "in_time"}:
        requirements.append(Requirement.parse("errors<=1%", timeout))
    return requirements
