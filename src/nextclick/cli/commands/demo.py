import sys
from pathlib import Path

from nextclick.cli.options import AsJson, Linger
from nextclick.cli.terminal import terminal_caller
from nextclick.options.replays import DemoOptions

UNWATCHED_LINGER = "5s"


def demo(options: DemoOptions, linger: Linger = None, as_json: AsJson = False) -> None:
    """Replay a day of a synthetic shop with the live dashboard. Nothing is downloaded.

    On a terminal the dashboard stays up until Ctrl-C, unless --linger is given.
    """
    from nextclick.cli.results import end_run, show_results
    from nextclick.jobs.demo import replayed_demo
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder

    folder = Path(options["out"] or new_run_folder())
    stays_up = linger is None and sys.stdout.isatty()
    lingering = None if stays_up else parse_duration(linger or UNWATCHED_LINGER)
    with terminal_caller() as caller, replayed_demo({**options, "out": folder}, caller) as summary:
        show_results(summary, folder, as_json)
        end_run(summary, lingering)
