import shlex
from typing import TYPE_CHECKING

from nextclick.cli.options import AsJson, LogPath, OneModel
from nextclick.cli.terminal import print_json, show_lines, stdout, table_of, terminal_caller
from nextclick.options.experiments import TuneOptions

if TYPE_CHECKING:
    from nextclick.simulator.experiments.tune import Tuning

SHOWN_TRIALS = 5


def tune(log: LogPath, model: OneModel, options: TuneOptions, as_json: AsJson = False) -> None:
    """Search a model's parameters on days before the cut. Those that MODEL sets stay fixed."""
    from nextclick.jobs.tune import tune_on_log

    with terminal_caller() as caller:
        tuning = tune_on_log(log, model, options, caller)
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
        f"-m {shlex.quote(tuning.model)}",
    )
