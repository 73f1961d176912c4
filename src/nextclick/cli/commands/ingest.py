from nextclick.cli.commands.worker import Bundles
from nextclick.cli.options import AsJson
from nextclick.cli.terminal import print_json, show_lines, terminal_caller
from nextclick.options.roles import IngestOptions


def ingest(bundles: Bundles, options: IngestOptions, as_json: AsJson = False) -> None:
    """Put a JSON topic of yours in order, for the workers of a run with no end. It can be killed and rerun."""
    from nextclick.jobs.ingest import ingest_topic

    with terminal_caller() as caller:
        counts = ingest_topic(bundles, options, caller)
    if as_json:
        print_json(counts)
    else:
        show_lines(counts.describe())
