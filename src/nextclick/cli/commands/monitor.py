from pathlib import Path

from nextclick.cli.options import AsJson, Linger
from nextclick.cli.terminal import terminal_caller
from nextclick.options.roles import MonitorOptions


def monitor(options: MonitorOptions, linger: Linger = None, as_json: AsJson = False) -> None:
    """Add up a run's results from Kafka: /metrics, the dashboard and the run folder. It can be killed and rerun."""
    from nextclick.cli.results import end_run, show_results
    from nextclick.jobs.monitor import monitored_run
    from nextclick.simulator.events.times import parse_duration
    from nextclick.simulator.replaying.run import new_run_folder

    folder = Path(options["out"] or new_run_folder())
    lingering = parse_duration(linger or "0")
    with terminal_caller() as caller, monitored_run(folder, options, caller) as summary:
        if summary:
            show_results(summary, folder, as_json)
            end_run(summary, lingering)
