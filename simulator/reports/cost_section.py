"""The part of a report that sets each model's accuracy against what it costs."""

import msgspec

from nextclick.simulator.reports.leaderboard import estimate_series
from nextclick.simulator.reports.pages.blocks import Axis, Chart, Section
from nextclick.simulator.runs.comparison import Comparison
from nextclick.simulator.scoring.metrics import heading

_COSTS = "Up and to the left is better. Compare costs at full speed: a paced replay pays more for each list."


def cost_sections(comparison: Comparison) -> list[Section]:
    """One, or none if nothing was graded or no cost is known."""
    charts = _cost_charts(comparison) if comparison.groups else []
    return [Section("Accuracy against cost", charts, _COSTS)] if charts else []


def _cost_charts(comparison: Comparison) -> list[Chart]:
    """Logged lists were made elsewhere and a service was fitted elsewhere, so those costs are unknown."""
    models = comparison.models.items()
    serving = {name: 1e6 * its.replay_seconds / its.queries for name, its in models if its.origin != "logged"}
    fitting = {name: its.fit_seconds for name, its in models if its.origin == "model"}
    charts = [
        _cost_chart(comparison, "Serving", "microseconds per list", serving),
        _cost_chart(comparison, "Fitting", "seconds to fit", fitting),
    ]
    return [chart for chart in charts if chart.series]


def _cost_chart(comparison: Comparison, title: str, unit: str, costs: dict[str, float]) -> Chart:
    metric = comparison.verdict.metric
    points = [
        msgspec.structs.replace(estimate_series(name, [costs[name]], [model.estimate(metric)]), style=style)
        for style, (name, model) in enumerate(comparison.models.items())
        if name in costs
    ]
    cost_axis = Axis(f"{unit} (log scale)", "log", ",.3r")
    return Chart(title, points, cost_axis, Axis(heading(metric, comparison.k), format=".4f"), kind="points")
