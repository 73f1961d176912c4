from nextclick.cli.options import AsJson, LogPath
from nextclick.cli.terminal import print_json, show_lines, terminal_caller
from nextclick.options.roles import ProduceOptions


def produce(log: LogPath, options: ProduceOptions, as_json: AsJson = False) -> None:
    """Send a log's clicks to Kafka: a run's test period for its workers, or plain JSON for your own systems."""
    from nextclick.jobs.produce import produce_clicks

    with terminal_caller() as caller:
        produced = produce_clicks(log, options, caller)
    if as_json:
        print_json(produced)
    else:
        show_lines(f"Sent {produced.clicks:,} clicks to {produced.topic}.")
