from pathlib import Path

from typer import Exit

from nextclick.cli.options import AsJson, LogPath
from nextclick.cli.terminal import terminal_caller
from nextclick.errors import InputError
from nextclick.options.stress import LoadOptions, StressOptions, TargetOptions


def stress(
    log: LogPath, target: TargetOptions, load: LoadOptions, options: StressOptions, as_json: AsJson = False
) -> None:
    """Load-test a model or your own service with a log's clicks, and measure accuracy beside latency."""
    from nextclick.cli.stress_results import EXIT_CODES, show_stress
    from nextclick.jobs.stress import stress_target
    from nextclick.simulator.replaying.run import new_run_folder
    from nextclick.streams.load.options import Load, Target
    from nextclick.streams.load.results.report import UnsavedStressError

    if target.url is not None and (options["threads"] is not None or options["device"] != "auto"):
        raise InputError("--threads and --device need -m: with --url, no model runs here")
    folder = Path(options["out"] or new_run_folder())
    try:
        with terminal_caller() as caller:
            result = stress_target(log, Target(**vars(target)), Load(**vars(load)), {**options, "out": folder}, caller)
    except UnsavedStressError as error:
        show_stress(error.result, None, as_json)
        raise
    show_stress(result, folder, as_json)
    raise Exit(EXIT_CODES[result.verdict])
