"""Fits or restores a run's models, and starts the engine on them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

import msgspec
import numpy as np
from numba.core.event import install_timer

from nextclick.errors import InputError
from nextclick.recommenders.history_parts import FitsInParts
from nextclick.recommenders.interface import Context, Recommender, Rehearsal, Update, Weights
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.engine.state import learned_from
from nextclick.simulator.events.times import format_time
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.history import History, HistoryParts
from nextclick.simulator.protocol.pacing import batches
from nextclick.simulator.protocol.split import Period, split_log
from nextclick.simulator.scoring.graded_engine import GradedEngine
from nextclick.simulator.stored import State

MAX_THREADS = 256
FEWEST_CLICKS_IN_PARTS = 1 << 22
"""A shorter history takes under 110 MB as one update, which all models share and which is made only once."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Resources:
    threads: int = field(default_factory=available_cores)
    device: str = "auto"
    progress: Callable[[str, float], None] = lambda stage, fraction: None
    """Told what is being done, and the share of it that is."""

    def __post_init__(self) -> None:
        if not 1 <= self.threads <= MAX_THREADS:
            raise InputError(f"--threads is from 1 to {MAX_THREADS}, not {self.threads}")

    @classmethod
    def of(cls, threads: int | None, device: str) -> "Resources":
        return cls(device=device) if threads is None else cls(threads, device)

    def within(self, title: str) -> "Resources":
        """Reports each stage as a detail of a larger one."""
        return replace(self, progress=lambda stage, fraction: self.progress(f"{title}: {stage}", fraction))


class Fitted(NamedTuple):
    engine: GradedEngine
    fit_seconds: list[float]


def start_engine(
    history: History, named_models: Sequence[NamedModel], resources: Resources, state: State | None = None
) -> Fitted:
    """With an `Engine.state` from these bundles and rules, it goes on from there."""
    catalogue = Catalogue(history)
    if state is not None:
        catalogue.item_ids[:] = state["item_ids"]
        catalogue.look_up_new_items()
    if state is None or history.rules.frozen:
        known = _known_to(named_models, history)
    else:
        known = learned_from(state)
        catalogue.boundary = known.boundary
        named_models = list(map(_with_weights, named_models, state["weights"]))
    models = {}
    fit_seconds = []
    for named in named_models:
        models[named.name], seconds = _fit(named, history, known, catalogue, resources)
        fit_seconds.append(seconds)
    if isinstance(known, Update):
        return Fitted(GradedEngine(history, known, models, catalogue, state), fit_seconds)
    engine = GradedEngine(history, known.still_open, models, catalogue, state)
    for part in known.ended():
        engine.count_earlier(part)
    return Fitted(engine, fit_seconds)


def fit_bundle(history: History, named: NamedModel, resources: Resources) -> Bundle:
    """A bundle that starts an engine at this history's cut. One that is given is carried over, not trained again."""
    spec = named.spec
    if given := named.bundle:
        _require_fitted_on(history, named.name, given)
        return Bundle(named.name, spec, history, given.weights, given.fitted_until, given.fit_seconds)
    model, seconds = _fit(named, history, _known_to([named], history), Catalogue(history), resources)
    return Bundle(named.name, spec, history, model.weights(), history.cut, seconds)


def context_for(history: History, catalogue: Catalogue, resources: Resources, stage: str) -> Context:
    def report(detail: str, fraction: float) -> None:
        resources.progress(f"{stage}: {detail}", fraction)

    def rehearse(model: Recommender, since: int) -> Rehearsal:
        return _rehearse(history, model, since, Context(resources.threads, resources.device, progress=report))

    context = Context(resources.threads, resources.device, catalogue.item_ids, report, rehearse, catalogue.category_of)
    return replace(context, exclude=history.rules.exclude, item_table_version=lambda: catalogue.version)


def _with_weights(named: NamedModel, weights: Weights) -> NamedModel:
    assert named.bundle, "only bundles are restored"
    return replace(named, source=replace(named.bundle, weights=weights))


def _known_to(named_models: Sequence[NamedModel], history: History) -> Update | HistoryParts:
    """A long history comes in parts if all models can take it so. Under `keep` the engine holds it all anyway."""
    classes = [named.built_in_class for named in named_models]
    take_parts = all(its is not None and issubclass(its, FitsInParts) for its in classes)
    if take_parts and len(history.log) >= FEWEST_CLICKS_IN_PARTS and history.rules.keep is None:
        return history.in_parts()
    return history.as_update()


def _fit(
    named: NamedModel, history: History, known: Update | HistoryParts, catalogue: Catalogue, resources: Resources
) -> tuple[Recommender, float]:
    stage = f"Fitting {named.name}"
    resources.progress(stage, 0)
    context = context_for(history, catalogue, resources, stage)
    model = named.build()
    if bundle := named.bundle:
        _require_fitted_on(history, named.name, bundle)
        if history.rules.frozen and history.rules.protocol == "live" and bundle.fitted_until < history.cut:
            known = history.until(bundle.fitted_until).as_update()
    if isinstance(known, HistoryParts):
        assert isinstance(model, FitsInParts)
        seconds = _seconds_to(partial(model.fit_parts, known, context))
    elif bundle:
        model.restore(known, bundle.weights, context)
    else:
        seconds = _seconds_to(partial(model.fit, known, context))
    resources.progress(stage, 1)
    return model, bundle.fit_seconds if bundle else seconds


def _seconds_to(work: Callable[[], None]) -> float:
    """Without the time that Numba takes to load or compile kernels, which only the first model to use them pays."""
    loading: list[float] = []
    started = perf_counter()
    with install_timer("numba:compiler_lock", loading.append):
        work()
    return perf_counter() - started - sum(loading)


def _require_fitted_on(history: History, name: str, bundle: Bundle) -> None:
    """Weights are only meaningful, and free of leaks, beside a history that starts with the clicks they came from."""
    trained_on = bundle.history
    if trained_on.rules.protocol != history.rules.protocol:
        raise InputError(f"the bundle {name} was fitted under the {trained_on.rules.protocol} protocol")
    if trained_on.cut > history.cut:
        raise InputError(
            f"the bundle {name} was fitted up to {format_time(trained_on.cut)}, "
            f"past the cut at {format_time(history.cut)}: it would be graded on clicks that it has seen"
        )
    if trained_on.log is not history.log and trained_on.log.digest != history.until(trained_on.cut).log.digest:
        raise InputError(
            f"the bundle {name} was fitted on other clicks than this log has before {format_time(trained_on.cut)}"
        )


def _rehearse(history: History, model: Recommender, since: int, context: Context) -> Rehearsal:
    rules = msgspec.structs.replace(history.rules, score="all")
    split = split_log(history.log, rules, Period(cut=since, min_item_support=1))
    known = split.history.as_update()
    catalogue = Catalogue(split.history)
    context = replace(context, item_ids=catalogue.item_ids, category_of=catalogue.category_of, exclude=rules.exclude)
    model.fit(known, context)
    engine = GradedEngine(split.history, known, {"rehearsed": model}, catalogue)
    parts = [Rehearsal(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int16))]
    for clicks, _ in batches(split):
        grades = engine.step(clicks).grades
        parts.append(Rehearsal(grades.clicks["asked"], grades.clicks["target"], grades.ranks[:, 0]))
        context.progress("rehearsing", (engine.next_seq - split.first_seq) / split.size)
    return Rehearsal(*map(np.concatenate, zip(*parts, strict=True)))
