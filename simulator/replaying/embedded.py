"""The embedded run: one engine in this process."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.pacing import FULL_SPEED, batch_size, batches
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.run import BatchInHand, Run
from nextclick.simulator.runs.summary import Summary


def open_run(split: Split, named_models: Sequence[NamedModel], folder: Path | None = None, command: str = "") -> Run:
    split.require_test_clicks()
    vocabulary = Vocabulary.of(split.history.log, split.log.item_ids.to_list())
    return Run(Plan.of(split, command), [named_model.name for named_model in named_models], vocabulary, folder)


def replay_embedded(
    run: Run, split: Split, named_models: Sequence[NamedModel], resources: Resources, speed: float = FULL_SPEED
) -> Summary:
    """Ctrl-C ends it early with a partial summary. So does a failing model, whose error is then raised."""
    try:
        engine, fit_seconds = start_engine(split.history, named_models, resources)
    except KeyboardInterrupt:
        return run.finish()
    except Exception:
        run.abandon()
        raise
    run.fit_seconds = dict(zip(run.models, fit_seconds, strict=True))
    size = batch_size(len(named_models), split.rules.k)
    with stop_requests() as stop:
        try:
            for clicks, due in batches(split, speed, stop=stop, size=size):
                run.batch_in_hand = BatchInHand(float(due[0]), monotonic())
                step = engine.step(clicks)
                run.observe(step, monotonic() - due)
                resources.progress("Replaying", (engine.next_seq - split.first_seq) / split.size)
        finally:
            summary = run.finish()
    return summary


def replay_whole(run: Run, split: Split, named_models: Sequence[NamedModel], resources: Resources) -> Summary:
    """At full speed, as one step of an experiment: Ctrl-C ends the experiment too."""
    summary = replay_embedded(run, split, named_models, resources)
    if summary.partial:
        raise KeyboardInterrupt
    return summary


def evaluate(
    split: Split, named_models: Sequence[NamedModel], resources: Resources, folder: Path | None = None
) -> Summary:
    return replay_whole(open_run(split, named_models, folder), split, named_models, resources)
