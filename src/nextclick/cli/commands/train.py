from pathlib import Path
from typing import Annotated, Any

from typer import Option

from nextclick.cli.options import (
    LEARNING,
    LISTS,
    READING,
    SPLITTING,
    AsJson,
    Device,
    LogPath,
    OneModel,
    Threads,
    with_options,
)
from nextclick.cli.terminal import announce, print_json, show_lines, working


@with_options(READING, SPLITTING, LEARNING, LISTS)
def train(
    log: LogPath,
    model: OneModel,
    out: Annotated[Path, Option(metavar="BUNDLE", help="A new folder for the bundle.")],
    options: Any,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Fit a model on a log's history and save it as a bundle. With --test-days 0 the whole log is history."""
    from nextclick.jobs.train import train_bundle
    from nextclick.simulator.events.times import format_time

    with working(threads, device) as resources:
        bundle = train_bundle(log, model, out, options, resources)
    history = bundle.history
    for note in history.log.notes:
        announce(note)
    clicks, cut = len(history.log), format_time(history.cut)
    if as_json:
        print_json(
            {"bundle": str(out), "model": bundle.spec, "clicks": clicks, "cut": cut, "fit_seconds": bundle.fit_seconds}
        )
    else:
        fitted = f"Fitted {model} on {clicks:,} clicks before {cut} in {bundle.fit_seconds:.1f} s."
        show_lines(fitted, f"The bundle is in {out}")
