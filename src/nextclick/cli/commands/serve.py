from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nextclick.cli.terminal import announce, print_json, terminal_caller
from nextclick.options.serve import ServeOptions

Bundles = Annotated[
    list[Path], Argument(metavar="BUNDLE...", help="From train. All are graded; the first answers by default.")
]
AddressAsJson = Annotated[bool, Option("--json", help="Once ready, print the address as a JSON object.")]


def serve(bundles: Bundles, options: ServeOptions, as_json: AddressAsJson = False) -> None:
    """Answer next-item queries over HTTP. The rules that a bundle was trained under are the defaults."""
    from nextclick.jobs.serve import Serving, serve_bundles

    def report_ready(serving: Serving) -> None:
        models = ", ".join(serving.models)
        state = f"state in {serving.state}" if serving.state else "no state"
        announce(f"Serving {models} at {serving.url}; {state}; {serving.clock} clock, {serving.rules.describe()}.")
        if serving.item_table:
            announce(f"Item table: {serving.item_table.describe()}.")
        if as_json:
            print_json(serving)

    with terminal_caller() as caller:
        serve_bundles(bundles, options, caller, report_ready)
