"""Searches a model's parameters on the last days of the history. The clicks after the cut play no part."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any

import msgspec
import optuna

from nextclick.errors import InputError, ModelError
from nextclick.options.declaration import default_of, fallback_of
from nextclick.options.experiments import TuneOptions
from nextclick.recommenders.interface import Range
from nextclick.recommenders.spec import ModelSpec, model_class, typed_parameters
from nextclick.simulator.events.times import DAY, MAX_DAYS, SECOND, format_time
from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.split import Period, Split, split_log
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.scoring.metrics import DECIDING, Metric, require_metric

DEFAULT_TRIALS = fallback_of(TuneOptions, "trials")


class ParameterSearch(msgspec.Struct, frozen=True, kw_only=True):
    metric: Metric = DECIDING
    trials: int | None = None
    budget: int | None = None
    """No trial starts after this many milliseconds."""
    validation_days: float = default_of(TuneOptions, "validation_days")
    seed: int = default_of(TuneOptions, "seed")
    max_session_clicks: int | None = None
    """Longer sessions are left out of the validation days."""

    def __post_init__(self) -> None:
        require_metric(self.metric)
        if self.trials is not None and self.trials < 1:
            raise InputError(f"--trials must be at least 1, not {self.trials}")
        if not 0 < self.validation_days <= MAX_DAYS:
            raise InputError(
                f"--validation-days must be above 0 and at most {MAX_DAYS:,}, not {self.validation_days:g}"
            )


class TunedTrial(msgspec.Struct, frozen=True):
    model: str
    hr: float
    mrr: float
    ndcg: float
    seconds: float


class Tuning(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    """The best MODEL string."""
    metric: Metric
    validation_start: str
    validation_end: str
    trials: list[TunedTrial]
    """The first is the model as given."""
    failed_trials: int
    interrupted: bool


def tune_model(history: History, model: str, search: ParameterSearch, resources: Resources) -> Tuning:
    """Parameters that `model` sets stay fixed. Ctrl-C keeps the trials so far."""
    start = ModelSpec.parse(model)
    fixed = typed_parameters(model)
    space = {key: values for key, values in model_class(start.name).search_space.items() if key not in fixed}
    if not space:
        raise InputError(f"{model} has no parameter left to tune")
    split = _validation_split(history, search)
    quiet = replace(resources, progress=lambda stage, fraction: None)
    share_spent = _budget(search)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=search.seed % 2**32))
    resources.progress("Tuning: the model as given", 0)
    trials = [_try(start, split, quiet)]
    failed = 0
    interrupted = False
    try:
        while (spent := share_spent(len(trials) + failed)) < 1:
            best = max(getattr(trial, search.metric) for trial in trials)
            resources.progress(f"Tuning: best {search.metric.upper()} {best:.4f} after {len(trials)} trials", spent)
            asked = study.ask()
            try:
                trials.append(_try(start.changing(_suggest(asked, space)), split, quiet))
                study.tell(asked, getattr(trials[-1], search.metric))
            except ModelError:
                raise
            except InputError:  # parameters that do not go together, or training that diverged
                study.tell(asked, state=optuna.trial.TrialState.FAIL)
                failed += 1
    except KeyboardInterrupt:
        interrupted = True
    resources.progress("Tuning", 1)
    return Tuning(
        model=max(trials, key=lambda trial: getattr(trial, search.metric)).model,
        metric=search.metric,
        validation_start=format_time(split.cut),
        validation_end=format_time(history.cut),
        trials=trials,
        failed_trials=failed,
        interrupted=interrupted,
    )


def _validation_split(history: History, search: ParameterSearch) -> Split:
    days = search.validation_days
    cut = int(history.log.times[-1]) - round(days * DAY)
    if cut <= history.log.times[0]:
        raise InputError(f"the history is no longer than --validation-days {days:g}: nothing is left to fit on")
    period = Period(cut=cut, min_item_support=1, max_session_clicks=search.max_session_clicks)
    return split_log(history.log, history.rules, period)


def _budget(search: ParameterSearch) -> Callable[[int], float]:
    """From the number of trials made to the share of the budget spent."""
    started = monotonic()
    trials = search.trials or (DEFAULT_TRIALS if search.budget is None else float("inf"))
    seconds = float("inf") if search.budget is None else max(search.budget, 1) / SECOND
    return lambda made: max(made / trials, (monotonic() - started) / seconds)


def _suggest(trial: optuna.Trial, space: dict[str, Range | list[Any]]) -> dict[str, Any]:
    def value(key: str, values: Range | list[Any]) -> Any:
        if not isinstance(values, Range):
            return trial.suggest_categorical(key, values)
        if isinstance(values.low, int) and isinstance(values.high, int):
            return trial.suggest_int(key, values.low, values.high, log=values.log)
        # Rounded before the trial, so that the short string to paste is exactly what was measured.
        return float(f"{trial.suggest_float(key, values.low, values.high, log=values.log):.3g}")

    return {key: value(key, values) for key, values in space.items()}


def _try(spec: ModelSpec, split: Split, resources: Resources) -> TunedTrial:
    name = str(spec)
    result = evaluate(split, [NamedModel(name, spec)], resources).models[name]
    return TunedTrial(name, result.hr, result.mrr, result.ndcg, result.fit_seconds + result.replay_seconds)
