"""The sentence that opens a result with a baseline: what to do, and the lifts that say so."""

from collections.abc import Iterator, Mapping

import msgspec

from nextclick.simulator.runs.summary import ModelSummary
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.simulator.scoring.metrics import Metric, heading
from nextclick.simulator.scoring.verdict import Verdict
from nextclick.simulator.wording import counted


def with_decision(verdict: Verdict, models: Mapping[str, ModelSummary], k: int, partial: bool) -> Verdict:
    """With a baseline, the decision takes the headline, and the winner's sentence becomes the first reason."""
    headline = verdict.headline
    reasons = [*verdict.reasons, *_cautions(models, k)]
    baseline = verdict.baseline
    others = [name for name in models if name != baseline]
    if baseline is not None and others and models[baseline].predictions:
        challenger = max(others, key=lambda name: getattr(models[name], verdict.metric))
        reasons.insert(0, headline)
        headline = _decision(challenger, baseline, models, verdict.metric, k, partial)
    return msgspec.structs.replace(verdict, headline=headline, reasons=tuple(reasons))


def _decision(
    name: str, baseline: str, models: Mapping[str, ModelSummary], metric: Metric, k: int, partial: bool
) -> str:
    model = models[name]
    clicks = model.lift.get("hr")
    if clicks is None:
        return f"{baseline} never listed the next click, so there is no lift over it to give: check its lists."
    finding = f"{name} lists the next click {_how_often(clicks)}"
    lifts = [clicks]
    if model.outcomes:
        if bought := model.outcomes.purchase.lift.get("hr"):
            finding += f", and the products that are then bought {_how_often(bought)}"
            lifts.append(bought)
        else:
            finding += "; there are too few purchases to compare"
    deciding = model.lift[metric]
    if deciding.sign not in (0, clicks.sign):
        direction = "higher" if deciding.sign > 0 else "lower"
        finding += f"; its {heading(metric, k)} is {abs(deciding.value):.1%} {direction} ({_interval(deciding)})"
        lifts.append(deciding)
    evidence = f"against {baseline}, {finding}."
    if partial:
        return f"The replay is unfinished: so far, {evidence}"
    length = min(its.longest_list or k for its in (model, models[baseline]))
    if length < k:
        return f"Run this again with -k {length}, as the lists differ in length: {evidence}"
    return f"{_advice(name, baseline, lifts)}: {evidence}"


def _advice(name: str, baseline: str, lifts: list[Estimate]) -> str:
    if all(lift.low is None for lift in lifts):
        return "There are too few sessions to decide"
    gains = any(lift.sign > 0 for lift in lifts)
    loses = any(lift.sign < 0 for lift in lifts)
    if gains and loses:
        return "The result is mixed"
    if gains:
        return f"{name} is worth an A/B test"
    return f"Keep {baseline}" if loses else "There is no clear gain"


def _how_often(lift: Estimate) -> str:
    if not lift.value:
        return f"just as often ({_interval(lift)})"
    return f"{abs(lift.value):.1%} {'more' if lift.value > 0 else 'less'} often ({_interval(lift)})"


def _interval(lift: Estimate) -> str:
    return (
        "too little data for an interval" if lift.low is None else f"95% interval {lift.low:+.1%} to {lift.high:+.1%}"
    )


def _cautions(models: Mapping[str, ModelSummary], k: int) -> Iterator[str]:
    """What makes a comparison with lists from outside uneven."""
    if len(models) == 1:
        return
    for name, model in models.items():
        if model.longest_list and model.longest_list < k:
            yield (
                f"No list of {name} has more than {counted(model.longest_list, 'item')}, and the others may have {k}: "
                f"give -k {model.longest_list} for an even comparison."
            )
        if model.origin == "logged":
            yield (
                f"Logged lists favour the logged system: visitors saw those of {name}, which shaped their next clicks. "
                "Another model may do better live than it does here."
            )
