from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nextclick.cli.options import EVERY_GROUP, AsJson, DecidingMetric, Device, LogPath, OneModel, Threads, with_options
from nextclick.cli.terminal import print_json, show_lines, stdout, table_of, working

if TYPE_CHECKING:
    from nextclick.simulator.experiments.tune import Tuning

SHOWN_TRIALS = 5


@with_options(*EVERY_GROUP)
def tune(
    log: LogPath,
    model: OneModel,
    options: Any,
    trials: Annotated[int | None, Option(help="How many settings to try; by default 30.")] = None,
    budget: Annotated[str | None, Option(metavar="DURATION", help="Start no trial after this long.")] = None,
    metric: DecidingMetric = "mrr",
    validation_days: Annotated[float, Option(help="The last days of the history, on which trials are graded.")] = 1,
    seed: Annotated[int, Option(help="Seeds the search.")] = 0,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Search a model's parameters on days before the cut. Those that MODEL sets stay fixed."""
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.experiments.tune import Search, tune_model
    from nextclick.simulator.replaying.options import load_split

    limit = None if budget is None else parse_duration(budget)
    search = Search(
        metric=metric,
        trials=trials,
        budget=limit,
        validation_days=validation_days,
        seed=seed,
        max_session_clicks=options["max_session_clicks"],
    )
    with working(threads, device) as resources:
        tuning = tune_model(load_split(log, options).history, model, search, resources)
    if as_json:
        print_json(tuning)
    else:
        _show(tuning, model)


def _show(tuning: "Tuning", model: str) -> None:
    given, *others = tuning.trials
    shown = sorted(others, key=lambda trial: -getattr(trial, tuning.metric))[:SHOWN_TRIALS]
    table = table_of("Model", "HR", "MRR", "NDCG", "Seconds")
    for trial in [*shown, given]:
        name = f"{model} (as given)" if trial is given else trial.model
        table.add_row(name, f"{trial.hr:.4f}", f"{trial.mrr:.4f}", f"{trial.ndcg:.4f}", f"{trial.seconds:.1f}")
    stdout.print(table)
    failed = f", {tuning.failed_trials} more failed" if tuning.failed_trials else ""
    interrupted = ", interrupted" if tuning.interrupted else ""
    show_lines(
        f"{len(tuning.trials)} trials on {tuning.validation_start} to {tuning.validation_end}{failed}{interrupted}.",
        "The best of many trials flatters itself: replay it to get a fair figure.",
        f"-m {tuning.model}",
    )
