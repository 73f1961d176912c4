"""What each model costs to fit, to teach and to ask, through the engine, in CPU time on one thread."""

import ctypes
import gc
import re
import time
from pathlib import Path

import numpy as np

from nextclick.recommenders.spec import ModelSpec
from nextclick.simulator.entrants import enter
from nextclick.simulator.fitting import Resources, start_engine
from nextclick.simulator.logs.synthetic import synthetic_shop
from nextclick.simulator.rules import Rules
from nextclick.simulator.split import Split, split_log

HEADING = f"{'model':<22}{'fit s':>8}{'fit MiB':>9}{'query us':>10}{'learn us':>10}{'index B/click':>15}"
_BATCH = 2000


class OutOfTime(Exception):
    pass


def resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def reset_peak_memory() -> None:
    """Freed memory that an allocator still holds would hide part of the next job's."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    time.sleep(3)  # Polars gives its own back gradually
    Path("/proc/self/clear_refs").write_text("5")


def for_timing(name: str) -> str:
    """One epoch stands for any number."""
    return f"{name}:epochs=1" if "epochs" in ModelSpec.parse(name).parameters else name


def model_costs(split: Split, model: str, limit: float) -> str:
    """A row under HEADING. Fitting is given up after `limit` seconds, and asking after a tenth of that."""
    start_engine(split_log(synthetic_shop(5000, 200, 5), Rules()).history, enter([model]), Resources(1))  # compiles

    def watch(stage: str, fraction: float) -> None:
        if fraction < 1 and time.process_time() - started > limit:
            raise OutOfTime(f"{model:<22}stopped after {limit:g} s, at {fraction:.0%} of {stage!r}")

    history = split.history
    reset_peak_memory()
    before, started = resident_mib("VmRSS"), time.process_time()
    try:
        engine = start_engine(history, enter([model]), Resources(1, "cpu", watch)).engine
    except OutOfTime as report:
        return str(report)
    fit, memory = time.process_time() - started, resident_mib("VmHWM") - before
    for _ in range(2 * (fit < limit / 6)):  # on a virtual machine, the first touch of memory can cost more than a fit
        del engine
        started = time.process_time()
        engine = start_engine(history, enter([model]), Resources(1, "cpu")).engine
        fit = min(fit, time.process_time() - started)

    def microseconds_per_click(until: int, ask: bool) -> float:
        first, started = engine.next_seq, time.process_time()
        while engine.next_seq < until and time.process_time() - started < limit / 10:
            clicks = split.clicks(engine.next_seq, min(engine.next_seq + _BATCH, until))
            engine.step(clicks, np.full(clicks.size, ask))
        return (time.process_time() - started) / (engine.next_seq - first) * 1e6

    query = microseconds_per_click(split.first_seq + min(split.size // 2, 100_000), ask=True)
    learn = microseconds_per_click(len(split.log), ask=False)
    index = getattr(engine.models[model], "index", None)
    size = f"{index.nbytes / engine.next_seq:.1f}" if index else ""
    return f"{model:<22}{fit:8.2f}{memory:9.0f}{query:10.1f}{learn:10.2f}{size:>15}"
