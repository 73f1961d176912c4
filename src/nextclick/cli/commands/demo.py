from pathlib import Path

from nextclick.cli.options import AsJson, Linger
from nextclick.cli.terminal import terminal_caller
from nextclick.options.replays import DemoOptions


def demo(options: DemoOptions, linger: Linger = "5s", as_json: AsJson = False) -> None:
    """Replay a day of a synthetic shop with the live dashboard. Nothing is downloaded."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.jobs.demo import replayed_demo
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder

    folder = Path(options["out"] or new_run_folder())
    lingering = parse_duration(linger or "0")
    with terminal_caller() as caller, replayed_demo({**options, "out": folder}, caller) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
