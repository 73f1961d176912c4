"""What a model loses with age: it is fitted ever earlier before the cut, frozen, and graded on the same clicks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import msgspec

from nextclick.errors import InputError
from nextclick.options.declaration import default_of
from nextclick.options.experiments import StalenessOptions
from nextclick.options.log import Options
from nextclick.recommenders.interface import Recommender
from nextclick.simulator.events.times import format_duration, format_time, parse_duration
from nextclick.simulator.experiments.retraining import graded_period, longest_cycle, search_cycles, with_losses
from nextclick.simulator.models.fitting import Resources, fit_bundle
from nextclick.simulator.models.named import Models, NamedModel, name_models
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.reading.reader import Source
from nextclick.simulator.replaying.embedded import open_run, replay_whole
from nextclick.simulator.replaying.options import load_split
from nextclick.simulator.runs.staleness import AgeResult, Baseline, ModelStaleness, Retraining, Staleness, age_name
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.scoring.breakdowns import ROUND_DURATIONS
from nextclick.simulator.scoring.evidence import GradedLists
from nextclick.simulator.scoring.intervals import Estimate
from nextclick.simulator.scoring.metrics import DECIDING, Metric, require_metric

MAX_AGES = 50
_DEFAULT_AGES = default_of(StalenessOptions, "ages")
_DEFAULT_MAX_LOSS = default_of(StalenessOptions, "max_loss")
_TITLE = "Measuring staleness"


def measure_staleness(
    source: Source,
    models: Models,
    options: Options,
    resources: Resources,
    ages: str | Sequence[str | timedelta] = _DEFAULT_AGES,
    max_loss: str | float = _DEFAULT_MAX_LOSS,
    metric: Metric = DECIDING,
    command: str = "",
) -> Staleness:
    """Age 0 is always measured. A bundle or an object stands for its model and parameters, and is fitted afresh."""
    require_metric(metric)
    if options.get("frozen") or options.get("protocol") == "published":
        raise InputError("staleness compares frozen models with live ones: it needs the live protocol, not frozen")
    durations = _parse_ages(ages)
    limit = _parse_share(max_loss)
    given = name_models(models)
    named = [NamedModel(model.name, model.spec) for model in given]
    learning_live: Options = {"protocol": "live", "frozen": False}  # whatever a bundle was trained under
    split = load_split(source, options | learning_live, given)
    split.require_test_clicks()
    _require_history(split.history, durations[-1])

    work = resources.within(_TITLE)
    fresh = _fitted(split.history, named, work.within("age 0"))
    summary, live = _replay(split, fresh, work.within("live"), command)
    baselines = {name: Baseline(live.sample, ranks, summary.k, metric) for name, ranks in live.ranks.items()}
    results: dict[str, dict[int, AgeResult]] = {name: {} for name in baselines}
    for age in durations:
        history = split.history.until(split.cut - age)
        at_age = work.within(f"age {age_name(age)}")
        copies = _fitted(history, named, at_age) if age else fresh
        _, stale = _replay(_under(split, frozen=True), copies, at_age)
        unseen = split.log.items[live.seqs] >= len(history.log.item_ids)  # items are numbered as they first appear
        for name, ranks in stale.ranks.items():
            results[name][age] = baselines[name].aged(age, ranks, unseen)

    period = graded_period(split.log.times[live.seqs] - split.cut)
    by_model = {}
    for model in fresh:
        baseline = baselines[model.name]
        by_age = results[model.name]
        # By the end of the test period, each copy is that much older.
        losses = {age + period: result.loss for age, result in by_age.items() if result.loss}
        retraining = longest_cycle(losses, limit)
        retraining = retraining or _retraining_within(period, split, model, baseline, limit, work)
        retraining = with_losses(retraining, losses)
        has_weights = bool(model.bundle and model.bundle.weights)
        trains_live = has_weights and _takes_steps(model.build())
        by_model[model.name] = ModelStaleness([baseline.live, *by_age.values()], retraining, has_weights, trains_live)
    resources.progress(_TITLE, 1)
    return Staleness(
        k=summary.k,
        metric=metric,
        max_loss=limit,
        models=by_model,
        live_run=summary,
        test_period=format_duration(period),
    )


def _takes_steps(model: Recommender) -> bool:
    """A model that learns only by counting can merge ticks."""
    return model.learns and not model.merges_ticks


def _retraining_within(
    period: int, split: Split, model: NamedModel, baseline: Baseline, limit: float, resources: Resources
) -> Retraining:
    """A model that learns only once a cycle is one that is refitted that often, at every hour of the day."""

    def measure(cycle: int) -> Estimate:
        _, graded = _replay(_under(split, tick=cycle), [model], resources.within(f"every {format_duration(cycle)}"))
        return baseline.loss(graded.ranks[model.name])

    return search_cycles([cycle for cycle in ROUND_DURATIONS if split.rules.tick < cycle < period], measure, limit)


def _parse_ages(ages: str | Sequence[str | timedelta]) -> list[int]:
    durations = sorted({0, *map(parse_duration, ages.split(",") if isinstance(ages, str) else ages)})
    if durations[0] < 0 or len(durations) > MAX_AGES:
        raise InputError(f"--ages takes up to {MAX_AGES} durations, none of them negative")
    return durations


def _parse_share(value: str | float) -> float:
    text = str(value).strip()
    with suppress(ValueError):
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 < share < 1:
            return share
    raise InputError(f"--max-loss is a share between 0 and 1, such as 5% or 0.05, not {value!r}")


def _require_history(history: History, age: int) -> None:
    start = int(history.log.times[0])
    if history.cut - age <= start:
        raise InputError(
            f"a model {format_duration(age)} old would have nothing to fit on: the log starts at {format_time(start)} "
            f"and the cut is {format_time(history.cut)}; give shorter --ages"
        )


def _under(split: Split, **changes: object) -> Split:
    return replace(split, rules=msgspec.structs.replace(split.rules, **changes))


def _fitted(history: History, named: list[NamedModel], resources: Resources) -> list[NamedModel]:
    return [NamedModel(model.name, fit_bundle(history, model, resources)) for model in named]


def _replay(
    split: Split, named: list[NamedModel], resources: Resources, command: str = ""
) -> tuple[Summary, GradedLists]:
    run = open_run(split, named, command=command)
    return replay_whole(run, split, named, resources), run.evidence.graded_lists()
