"""The embedded run: one engine in this process."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

import msgspec

from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.interrupts import stop_requests
from nextclick.simulator.models.fitting import Resources, start_engine
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.protocol.pacing import FULL_SPEED, batch_size, batches
from nextclick.simulator.protocol.plan import Plan
from nextclick.simulator.protocol.split import Split
from nextclick.simulator.replaying.outside.contestant import Contestant, ContestantError, ItemNumbers
from nextclick.simulator.replaying.outside.lineup import Lineup
from nextclick.simulator.replaying.run import BatchInHand, Run
from nextclick.simulator.runs.summary import Summary


def open_run(
    split: Split,
    named_models: Sequence[NamedModel],
    folder: Path | None = None,
    command: str = "",
    notes: Sequence[str] = (),
) -> Run:
    """`notes` follow the log's own."""
    split.require_test_clicks()
    vocabulary = Vocabulary.of(split.history.log, split.log.item_ids.to_list())
    plan = msgspec.structs.replace(Plan.of(split, command), notes=(*split.log.notes, *notes))
    return Run(plan, [model.name for model in named_models], vocabulary, folder)


def replay_embedded(
    run: Run,
    split: Split,
    named_models: Sequence[NamedModel],
    resources: Resources,
    speed: float = FULL_SPEED,
    contestants: Sequence[Contestant] = (),
) -> Summary:
    """Ctrl-C ends it early with a partial summary. So does a failing model, whose error is then raised.

    `contestants` give the lists of those models that are outside.
    """
    ours = [model for model in named_models if not model.is_outside]
    try:
        engine, fit_seconds = start_engine(split.history, ours, resources)
    except KeyboardInterrupt:
        return run.finish()
    except Exception:
        run.abandon()
        raise
    run.fit_seconds = dict(zip(engine.models, fit_seconds, strict=True))
    run.learns = {name: model.learns for name, model in engine.models.items()}
    size = batch_size(len(named_models), split.rules.k)
    if contestants:
        lineup = Lineup(run.models, contestants, ItemNumbers(run.vocabulary.ids), run.plan)
        engine.add_outside_lists(lineup.size, lineup.complete)
        run.terms = replace(run.terms, outside=lineup.records, unlogged_clicks=int(lineup.lacks_list.sum()))
        size = lineup.clicks_at_once(size)
    with stop_requests() as stop:
        try:
            for clicks, due in batches(split, speed, stop=stop, size=size):
                run.batch_in_hand = BatchInHand(float(due[0]), monotonic())
                step = engine.step(clicks)
                run.observe(step, monotonic() - due)
                resources.progress("Replaying", (engine.next_seq - split.first_seq) / split.size)
        except ContestantError:
            run.abandon()
            raise
        except BaseException:
            run.finish()
            raise
        del engine  # the models make room for the run's figures
        summary = run.finish()
    run.was_asked_to_stop = stop.is_set()
    return summary


def replay_whole(run: Run, split: Split, named_models: Sequence[NamedModel], resources: Resources) -> Summary:
    """At full speed, as one step of an experiment: Ctrl-C ends the experiment too."""
    summary = replay_embedded(run, split, named_models, resources)
    if summary.partial or run.was_asked_to_stop:
        raise KeyboardInterrupt
    return summary


def evaluate(
    split: Split, named_models: Sequence[NamedModel], resources: Resources, folder: Path | None = None
) -> Summary:
    return replay_whole(open_run(split, named_models, folder), split, named_models, resources)
