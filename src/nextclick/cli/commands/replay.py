from pathlib import Path

from nextclick.cli.options import AsJson, Linger, LogPath, Models
from nextclick.cli.terminal import terminal_caller
from nextclick.errors import InputError
from nextclick.options.replays import ReplayOptions


def replay(
    log: LogPath, models: Models, options: ReplayOptions, linger: Linger = None, as_json: AsJson = False
) -> None:
    """Fit models on a log's history, replay the rest as live traffic, and grade every list."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.jobs.replay import replayed
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder

    for flag, value in {"--host": options["host"], "--linger": linger}.items():
        if options["port"] is None and value is not None:
            raise InputError(f"{flag} needs --port")
    folder = Path(options["out"] or new_run_folder())
    lingering = parse_duration(linger or "0")
    with terminal_caller() as caller, replayed(log, models, {**options, "out": folder}, caller) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
