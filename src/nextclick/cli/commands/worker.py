from pathlib import Path
from typing import Annotated

from typer import Argument

from nextclick.cli.options import AsJson
from nextclick.cli.terminal import print_json, show_lines, terminal_caller
from nextclick.options.roles import WorkerOptions

Bundles = Annotated[list[Path], Argument(metavar="BUNDLE...", help="From train, in one order for every worker.")]


def worker(bundles: Bundles, options: WorkerOptions, as_json: AsJson = False) -> None:
    """Learn from a run's clicks on Kafka, and make and grade the lists of one shard. It can be killed and rerun."""
    from nextclick.jobs.worker import work_on_shard

    with terminal_caller() as caller:
        work = work_on_shard(bundles, options, caller)
    if as_json:
        print_json(work)
    else:
        show_lines(work.describe())
