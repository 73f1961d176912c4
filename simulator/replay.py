"""The embedded run: one engine in this process."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from nextclick.simulator.entrants import Entrant
from nextclick.simulator.fitting import Resources, start_engine
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.pacing import FULL_SPEED, batch_size, batches
from nextclick.simulator.runs.plan import Catalogue, Plan
from nextclick.simulator.runs.run import Run
from nextclick.simulator.runs.summary import Summary
from nextclick.simulator.split import Split


def open_run(split: Split, entrants: Sequence[Entrant], folder: Path | None = None, command: str = "") -> Run:
    split.require_test_clicks()
    catalogue = Catalogue.of(split.history, split.log.item_ids.to_list())
    return Run(Plan.of(split, command), [entrant.name for entrant in entrants], catalogue, folder)


def replay_embedded(
    run: Run, split: Split, entrants: Sequence[Entrant], resources: Resources, speed: float = FULL_SPEED
) -> Summary:
    """Ctrl-C ends it early with a partial summary. So does a failing model, whose error is then raised."""
    try:
        engine, fit_seconds = start_engine(split.history, entrants, resources)
    except KeyboardInterrupt:
        return run.finish()
    except Exception:
        run.abandon()
        raise
    run.fit_seconds = dict(zip(run.models, fit_seconds, strict=True))
    size = batch_size(len(entrants), split.rules.k)
    with stop_requests() as stop:
        try:
            for clicks, due in batches(split, speed, stop=stop, size=size):
                step = engine.step(clicks)
                run.observe(step, monotonic() - due)
                resources.progress("Replaying", (engine.next_seq - split.first_seq) / split.size)
        finally:
            summary = run.finish()
    return summary


def replay_whole(run: Run, split: Split, entrants: Sequence[Entrant], resources: Resources) -> Summary:
    """At full speed, as one step of an experiment: Ctrl-C ends the experiment too."""
    summary = replay_embedded(run, split, entrants, resources)
    if summary.partial:
        raise KeyboardInterrupt
    return summary


def evaluate(split: Split, entrants: Sequence[Entrant], resources: Resources, folder: Path | None = None) -> Summary:
    return replay_whole(open_run(split, entrants, folder), split, entrants, resources)
