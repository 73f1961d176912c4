"""The metrics as results name them."""

from typing import get_args

from nextclick.errors import InputError
from nextclick.options.declaration import default_of
from nextclick.options.experiments import Metric, MetricOption

ACCURACY: tuple[Metric, ...] = get_args(Metric)
EVERY_METRIC = (*ACCURACY, "coverage", "popularity")
DECIDING: Metric = default_of(MetricOption, "metric")
"""It ranks models unless the user picks another: unlike HR, it rewards the top of a list, which is what is seen."""


def heading(metric: str, k: int) -> str:
    return f"{metric.upper()}@{k}" if metric in ACCURACY else metric.capitalize()


def figure_key(metric: str, cutoff: int) -> str:
    """As JSON and CSV files name a metric at a cutoff."""
    return f"{metric}@{cutoff}"


def shown_pair(metric: Metric) -> tuple[Metric, Metric]:
    """Where there is room for two: HR, and one that weighs the rank. The deciding metric is among them."""
    return "hr", "ndcg" if metric == "ndcg" else "mrr"


def require_metric(metric: str) -> None:
    if metric not in ACCURACY:
        raise InputError(f"--metric is one of {', '.join(ACCURACY)}, not {metric!r}")
