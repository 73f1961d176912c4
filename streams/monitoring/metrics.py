"""A scoreboard as Prometheus metrics: counters rather than ratios, so that any window can be computed from them."""

from collections.abc import Iterator
from itertools import product

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from nextclick.simulator.events.times import SECOND
from nextclick.simulator.scoring.attribution import OUTCOME_KINDS, REVENUE
from nextclick.simulator.scoring.scoreboard import LATENCY_BOUNDS, Scoreboard, Standings

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_PER_MODEL = (
    (CounterMetricFamily, "queries", "Lists made.", lambda score: score.queries),
    (CounterMetricFamily, "predictions", "Lists graded.", lambda score: score.predictions),
    (CounterMetricFamily, "hits", "Graded lists that held the next click.", lambda score: score.sums["hr"]),
    (CounterMetricFamily, "reciprocal_rank", "Sum of 1/rank over graded lists.", lambda score: score.sums["mrr"]),
    (CounterMetricFamily, "ndcg", "Sum of NDCG over graded lists.", lambda score: score.sums["ndcg"]),
    (GaugeMetricFamily, "coverage_ratio", "Share of the items so far in graded lists.", lambda score: score.coverage),
    (GaugeMetricFamily, "popularity_ratio", "Listed items' clicks over the top item's.", lambda s: s.popularity),
)

_PER_OUTCOME = (
    ("outcome_predictions", "Graded lists whose new target was then carted or bought.", lambda its: its.predictions),
    ("outcome_hits", "Those of them that held the target.", lambda its: its.sums["hr"]),
    ("outcome_reciprocal_rank", "Sum of 1/rank over them.", lambda its: its.sums["mrr"]),
)
_OF_REVENUE = (
    ("revenue", "Prices of the new targets that were then bought.", lambda its: its.weight),
    ("revenue_hits", "Prices of those that the list held.", lambda its: its.sums["hr"]),
)


class ScoreboardCollector(Collector):
    def __init__(self, scoreboard: Scoreboard) -> None:
        self._scoreboard = scoreboard

    def collect(self) -> Iterator[Metric]:
        standings = self._scoreboard.standings()
        for family_type, name, documentation, value in _PER_MODEL:
            family = family_type(f"nextclick_{name}", documentation, labels=["model"])
            for model, score in standings.scores.items():
                family.add_metric([model], value(score))
            yield family
        yield from _outcome_counters(standings)
        progress = standings.progress
        yield CounterMetricFamily("nextclick_reloads", "Ungraded clicks on the item just clicked.", progress.reloads)
        meaning = "Clicks on an item that the item table kept out of the list before."
        yield CounterMetricFamily("nextclick_unavailable_targets", meaning, progress.unavailable_targets)
        yield GaugeMetricFamily("nextclick_open_sessions", "Sessions that have not expired.", progress.open_sessions)
        yield GaugeMetricFamily("nextclick_event_time_seconds", "The log's own clock.", progress.time / SECOND)
        yield _latency_histogram(standings)


def exposition(*collectors: Collector) -> bytes:
    registry = CollectorRegistry()
    for collector in collectors:
        registry.register(collector)
    return generate_latest(registry)


def _outcome_counters(standings: Standings) -> Iterator[Metric]:
    """None for a replay whose log has no carts or purchases."""
    totals = {model: score.outcomes for model, score in standings.scores.items() if score.outcomes}
    if not totals:
        return
    for name, documentation, value in _PER_OUTCOME:
        family = CounterMetricFamily(f"nextclick_{name}", documentation, labels=["model", "outcome"])
        for model, outcome in product(totals, OUTCOME_KINDS):
            family.add_metric([model, outcome], value(totals[model][outcome]))
        yield family
    for name, documentation, value in _OF_REVENUE:
        family = CounterMetricFamily(f"nextclick_{name}", documentation, labels=["model"])
        for model, its in totals.items():
            family.add_metric([model], value(its[REVENUE]))
        yield family


def _latency_histogram(standings: Standings) -> Metric:
    buckets = zip([*map(str, LATENCY_BOUNDS), "+Inf"], standings.latency_counts.cumsum().tolist(), strict=True)
    documentation = "From when a click was due to when its lists were made."
    return HistogramMetricFamily("nextclick_latency_seconds", documentation, list(buckets), standings.latency_sum)
