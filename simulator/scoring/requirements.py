"""`--require`: a condition on a figure, such as `hr>=0.6`, `mrr.lift>=-2%` or `p99<50ms`."""

import operator
import re
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from nextclick.errors import InputError

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SYNTAX = re.compile(r"([\w.@-]+)\s*([<>]=?)\s*([+-]?(?:\d+(?:\.\d*)?|\.\d+))\s*(\S*)")


class Scale(NamedTuple):
    """How a metric's limit is written."""

    units: Mapping[str, float]  # how many of each make one of the figure's own
    lower_is_better: bool = False
    least: float = 0
    most: float = float("inf")


SHARE = Scale({"": 1, "%": 100}, most=1)
LIFT = Scale({"": 1, "%": 100}, least=-1)
LIFT_SUFFIX = ".lift"


class Requirement(NamedTuple):
    text: str
    metric: str
    comparison: str
    limit: float  # in the figure's own unit

    @classmethod
    def parse(cls, text: str, scales: Mapping[str, Scale], examples: str) -> "Requirement":
        """Refuses one that could not mean what its author meant. `scales` has the metrics that may be named."""
        match = _SYNTAX.fullmatch(text.strip().lower())
        if not match:
            raise InputError(f"{text!r} is not a requirement such as {examples}")
        metric, comparison, number, unit = match.groups()
        if metric not in scales:
            raise InputError(f"the requirement {text!r} names no metric; choose from {', '.join(scales)}")
        scale = scales[metric]
        if unit not in scale.units:
            units = " or ".join(unit or "no unit" for unit in scale.units)
            raise InputError(f"the requirement {text!r} needs another unit: {metric} takes {units}")
        if comparison.startswith("<") != scale.lower_is_better:
            raise InputError(f"the requirement {text!r} would pass a worse result and fail a better one: turn it round")
        limit = float(number) / scale.units[unit]
        lacks_percent_sign = "%" in scale.units and not unit and abs(limit) >= 1
        if lacks_percent_sign or limit > scale.most:
            highest = ", up to 100%" if scale.most == 1 else ""
            raise InputError(f"in the requirement {text!r}, {metric} is a share: write 0.01 or 1%{highest}")
        if limit < scale.least:
            raise InputError(f"the requirement {text!r} has a limit below any value that {metric} can take")
        return cls(text, metric, comparison, limit)

    def is_met_by(self, figure: float | None) -> bool:
        """A figure that could not be measured meets nothing."""
        return figure is not None and _COMPARISONS[self.comparison](figure, self.limit)


class ModelCheck(msgspec.Struct, frozen=True):
    """One model held to one requirement."""

    model: str
    requirement: str
    metric: str
    measured: float | None
    """For a lift, the lower end of its interval. None if there is too little to measure it on."""
    met: bool

    @property
    def is_on_lift(self) -> bool:
        return self.metric.endswith(LIFT_SUFFIX)
