from pathlib import Path
from typing import Annotated

from typer import Argument

from nextclick.cli.commands.serve import AddressAsJson
from nextclick.cli.terminal import announce, print_json, terminal_caller
from nextclick.options.roles import ShadowOptions

Bundles = Annotated[list[Path], Argument(metavar="BUNDLE...", help="From train, all with one log and cut.")]


def shadow(bundles: Bundles, options: ShadowOptions, as_json: AddressAsJson = False) -> None:
    """Grade models on a live Kafka topic of JSON events, until stopped. Run again, it goes on where it was."""
    from nextclick.jobs.shadow import shadow_topic

    with terminal_caller() as caller:
        counts = shadow_topic(bundles, options, caller, print_json if as_json else lambda shadowing: None)
    announce(counts.describe())
