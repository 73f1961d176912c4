"""The terms of a comparison: which model is the baseline, and what the others are required to reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from nextclick.errors import InputError
from nextclick.simulator.runs.decision import with_decision
from nextclick.simulator.runs.summary import ModelSummary, Origin, Summary
from nextclick.simulator.scoring.metrics import ACCURACY
from nextclick.simulator.scoring.requirements import LIFT, LIFT_SUFFIX, SHARE, ModelCheck, Requirement
from nextclick.simulator.wording import listing, quoted

_LIFTED = (*ACCURACY, "cart.hr", "cart.mrr", "purchase.hr", "purchase.mrr", "revenue.hr")
_SCALES = dict.fromkeys((*_LIFTED, "coverage"), SHARE) | {metric + LIFT_SUFFIX: LIFT for metric in _LIFTED}


@dataclass
class OutsideRecord:
    """What a run has seen so far of a system whose lists come from outside."""

    origin: Origin
    longest_list: int = 0
    n_filled_lists: int = 0
    has_known_item: bool = False
    """Whether any of its lists has held an item of the log."""


@dataclass(frozen=True, kw_only=True)
class Terms:
    baseline: str | None = None
    requirements: Sequence[Requirement] = ()
    outside: Mapping[str, OutsideRecord] = field(default_factory=dict)
    unlogged_clicks: int = 0

    @classmethod
    def of(cls, names: Sequence[str], baseline: str | None, require: Sequence[str]) -> "Terms":
        """From the models' names, `--baseline` and `--require`."""
        if baseline is not None:
            require_among(baseline, names)
        requirements = [Requirement.parse(text, _SCALES, "hr>=0.3 or mrr.lift>=-2%") for text in require]
        for requirement in requirements:
            if baseline is None and requirement.metric.endswith(LIFT_SUFFIX):
                raise InputError(f"the requirement {requirement.text!r} is on a lift, which needs --baseline")
        return cls(baseline=baseline, requirements=requirements)

    def conclude(self, summary: Summary) -> Summary:
        """The summary with its models' origins, the decision and the checks."""
        models = dict(summary.models)
        for name, record in self.outside.items():
            models[name] = msgspec.structs.replace(models[name], origin=record.origin, longest_list=record.longest_list)
        return msgspec.structs.replace(
            summary,
            models=models,
            verdict=with_decision(summary.verdict, models, summary.k, summary.partial),
            unlogged_clicks=self.unlogged_clicks,
            requirements=self.checks(models),
        )

    def checks(self, models: Mapping[str, ModelSummary]) -> tuple[ModelCheck, ...]:
        checks = []
        for name, model in models.items():
            if name == self.baseline:
                continue
            for requirement in self.requirements:
                figure = _figure(model, requirement.metric)
                checks.append(
                    ModelCheck(name, requirement.text, requirement.metric, figure, requirement.is_met_by(figure))
                )
        return tuple(checks)


def require_among(baseline: str, names: Sequence[str]) -> None:
    if baseline not in names:
        raise InputError(f"--baseline {quoted(baseline)} is not one of the models, which are {listing(names)}")
    if len(names) == 1:
        raise InputError("--baseline needs another model to set against it")


def _figure(model: ModelSummary, name: str) -> float | None:
    """A lift is judged by the worse end of its interval."""
    outcome, _, metric = name.removesuffix(LIFT_SUFFIX).rpartition(".")
    measured = model.outcomes.measured() if model.outcomes else {}
    figures = measured.get(outcome) if outcome else model
    if figures is None:
        return None
    if not name.endswith(LIFT_SUFFIX):
        return getattr(figures, metric)
    lift = figures.lift.get(metric)
    return lift.low if lift else None
