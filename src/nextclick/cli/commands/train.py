from pathlib import Path
from typing import Annotated

from typer import Option

from nextclick.cli.options import AsJson, LogPath, OneModel
from nextclick.cli.terminal import print_json, show_lines, terminal_caller
from nextclick.options.replays import TrainOptions

BundleFolder = Annotated[Path, Option(metavar="BUNDLE", help="A new folder for the bundle.")]


def train(log: LogPath, model: OneModel, out: BundleFolder, options: TrainOptions, as_json: AsJson = False) -> None:
    """Fit a model on a log's history and save it as a bundle. With --test-days 0 the whole log is history."""
    from nextclick.jobs.train import train_bundle
    from nextclick.simulator.events.times import format_time

    with terminal_caller() as caller:
        bundle = train_bundle(log, model, out, options, caller)
    clicks = len(bundle.history.log)
    cut = format_time(bundle.history.cut)
    if as_json:
        print_json(
            {"bundle": str(out), "model": bundle.spec, "clicks": clicks, "cut": cut, "fit_seconds": bundle.fit_seconds}
        )
    else:
        fitted = f"Fitted {bundle.name} on {clicks:,} clicks before {cut} in {bundle.fit_seconds:.1f} s."
        show_lines(fitted)
        if table := bundle.history.log.item_table:
            show_lines(f"It keeps the item table {table.card.describe()}.")
        show_lines(f"The bundle is in {out}")
