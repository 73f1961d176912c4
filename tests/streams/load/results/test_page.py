import numpy as np
import pytest

from nextclick.simulator.reports.pages.blocks import Chart
from nextclick.simulator.reports.pages.markdown import markdown
from nextclick.streams.load.results.page import stress_page
from nextclick.streams.load.results.responses import Responses
from nextclick.streams.load.results.wording import figures, remarks
from nextclick.streams.load.targets.service import UsersService
from tests.streams.load.services import QUERY, second_is_right, service, stress_url

CAPACITY = 300


@pytest.fixture
def stress(monkeypatch):
    """Against a service that refuses what goes beyond its capacity."""

    def run(self, workload, resources):
        responses = Responses(workload.size)
        taken = min(workload.size, round(CAPACITY * workload.seconds))
        responses.latencies[np.linspace(0, workload.size - 1, taken).round().astype(int)] = 0.001
        if taken < workload.size:
            responses.error_causes["HTTP 503"] = workload.size - taken
        return responses

    monkeypatch.setattr(UsersService, "run", run)
    with service(second_is_right) as url:
        yield lambda **load: stress_url(url + QUERY, duration="1s", **load)


def charts_of(result):
    sections = stress_page(result).sections
    titles = {its.title: [block.title for block in its.blocks if isinstance(block, Chart)] for its in sections}
    return {section: charts for section, charts in titles.items() if charts}


def test_a_search_names_the_requirement_that_broke_with_its_figure_and_the_errors(stress):
    result = stress(find_max=True, rate=100)
    assert (result.max_rate, result.errors) == (283, 0)
    assert remarks(result)[-1] == (
        "At 308 requests/s, the next rate up, in_time>=99% is not met: 97.40%. Errors there: 2.60% (8 HTTP 503)."
    )
    assert figures(result)["Errors"] == "none at this rate, but 2.60% (8 HTTP 503) at 308 requests/s"
    assert "Errors there: 2.60% (8 HTTP 503)" in markdown(stress_page(result))
    assert "Share of the requests" in charts_of(result)["Against the offered rate"]


@pytest.mark.parametrize(
    ("load", "charts"),
    [
        ({"rate": 210}, {"Over time": ["Latency"]}),
        ({"rate": 400}, {"Over time": ["Latency", "Throughput", "Share of the requests"]}),
        (
            {"rate": 50, "ramp_to": 300},
            {"Against the offered rate": ["Latency"], "Over time": ["Latency", "Throughput"]},
        ),
    ],
)
def test_only_charts_that_show_something_are_drawn(stress, load, charts):
    assert charts_of(stress(**load)) == charts


def test_accuracy_is_charted_once_lists_are_lost_and_enough_are_graded(stress, monkeypatch):
    monkeypatch.setattr("nextclick.streams.load.results.page._FEWEST_GRADED", 5)
    assert charts_of(stress(rate=400))["Over time"][-2:] == ["HR@20", "MRR@20"]
