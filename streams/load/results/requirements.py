"""The conditions that a load test can be held to, such as `p99<50ms` or `hr>=0.6`."""

from collections.abc import Sequence

from nextclick.errors import InputError
from nextclick.simulator.scoring.requirements import SHARE, Requirement, Scale
from nextclick.streams.load.results.measures import PERCENTILES, Measures

_SCALES = dict.fromkeys(PERCENTILES, Scale({"us": 1000, "ms": 1, "s": 0.001}, lower_is_better=True)) | {
    "errors": SHARE._replace(lower_is_better=True),
    "in_time": SHARE,
    "hr": SHARE,
    "mrr": SHARE,
    "throughput": Scale({"": 1, "/s": 1}),
}


def parse_requirement(text: str, timeout: float) -> Requirement:
    """`timeout` is in seconds."""
    requirement = Requirement.parse(text, _SCALES, "p99<50ms, errors<0.1% or hr>=0.6")
    if requirement.metric in PERCENTILES and requirement.limit >= timeout * 1000:
        raise InputError(f"the requirement {text!r} needs a longer --timeout, as no request is waited for that long")
    return requirement


def figure_of(measures: Measures, metric: str) -> float:
    """In milliseconds, as a share of 1, or per second."""
    return measures.latency_ms[metric] if metric in PERCENTILES else getattr(measures, metric)


def requirements_of(texts: Sequence[str], timeout: float, is_search: bool) -> list[Requirement]:
    """The user's, and one more where those would pass a target that does not answer."""
    requirements = [parse_requirement(text, timeout) for text in texts]
    metrics = {requirement.metric for requirement in requirements}
    if is_search:
        metrics.discard("throughput")  # a floor on it does not say when a rate is too high
    if not metrics:
        requirements.append(parse_requirement("in_time>=99%", timeout))
    elif not metrics & {"errors", "in_time"}:
        requirements.append(parse_requirement("errors<=1%", timeout))
    return requirements
