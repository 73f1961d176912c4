"""What each model costs to fit, to teach and to ask, through the engine, in CPU time on one thread."""

import ctypes
import gc
import re
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from torch import Tensor

from benchmarks.model_table import Costs
from nextclick.recommenders.neural.base import NeuralRecommender
from nextclick.recommenders.neural.training.epochs import Epoch, Trainer
from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.engine.catalogue import Catalogue
from nextclick.simulator.events.synthetic import synthetic_shop
from nextclick.simulator.models.bundle import Bundle
from nextclick.simulator.models.fitting import Resources, context_for
from nextclick.simulator.protocol.history import History
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import Split, split_log
from nextclick.simulator.scoring.graded_engine import GradedEngine

_BATCH = 2000
_FITS = 5


class Rationed(Trainer):
    """Ends an epoch after `limit` seconds, and works out what the rest of it would have taken."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self.seconds_saved = 0.0

    def around(self, trainer: Trainer) -> "Rationed":
        self._trainer, self.tensors = trainer, trainer.tensors
        return self

    def run(self, epoch: Epoch) -> Iterator[tuple[float, Tensor]]:
        started = None  # at the first step, since preparing the epoch is not repeated
        for done, losses in self._trainer.run(epoch):
            started = started or process_time()
            yield done, losses
            if (spent := process_time() - started) > self._limit:
                self.seconds_saved = spent / done - spent
                return


class Fit(NamedTuple):
    engine: GradedEngine
    seconds: float
    seconds_saved: float


def fit(history: History, name: str, limit: float) -> Fit:
    """One epoch of a neural model stands for any number."""
    model, ration = _spec(name).build(), Rationed(limit)
    if isinstance(model, NeuralRecommender):
        trainer_for = model._trainer
        vars(model)["_trainer"] = lambda *arguments: ration.around(trainer_for(*arguments))
    started = process_time()
    known = history.as_update()
    catalogue = Catalogue(history)
    model.fit(known, context_for(history, catalogue, Resources(1, "cpu"), name))
    return Fit(GradedEngine(history, known, {name: model}, catalogue), process_time() - started, ration.seconds_saved)


def model_costs(split: Split, name: str, limit: float, bundles: Path | None) -> Costs:
    """Training stops after `limit` seconds, and asking after a tenth of that. `bundles` is a folder to save in."""
    history = split.history
    fit(split_log(synthetic_shop(5000, 200, 5), Rules()).history, name, limit)  # loads the kernels
    _reset_peak_memory()
    before = _resident_mib("VmRSS")
    engine, seconds, seconds_saved = fit(history, name, limit)
    memory, timings = _resident_mib("VmHWM") - before, [seconds]
    while len(timings) < _FITS and sum(timings) < limit:  # the first touch of memory can cost more than a fit
        del engine
        engine, seconds, _ = fit(history, name, limit)
        timings.append(seconds)
    model = engine.models[name]
    if bundles:
        Bundle(name, _spec(name), history, model.weights(), history.cut, seconds).save(bundles / name)

    def microseconds_per_click(until: int, ask: bool) -> float:
        first, started = engine.next_seq, process_time()
        while engine.next_seq < until and process_time() - started < limit / 10:
            clicks = split.events(engine.next_seq, min(engine.next_seq + _BATCH, until))
            engine.step(clicks, np.full(clicks.size, ask))
        return (process_time() - started) / (engine.next_seq - first) * 1e6

    query = microseconds_per_click(split.first_seq + min(split.size // 2, 100_000), ask=True)
    learn = microseconds_per_click(len(split.log), ask=False)
    index_size = model.index.nbytes / engine.next_seq if hasattr(model, "index") else None
    return Costs(min(timings) + seconds_saved, memory, query, learn, index_size, seconds_saved > 0)


def _spec(name: str) -> ModelSpec:
    spec = ModelSpec.parse(name)
    return spec.changing({"epochs": 1}) if "patience" in spec.parameters else spec


def _resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _reset_peak_memory() -> None:
    """Freed memory that an allocator still holds would hide part of the next job's."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
