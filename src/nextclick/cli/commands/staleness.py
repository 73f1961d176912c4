from typing import Annotated, Any

from typer import Option

from nextclick.cli.options import (
    LEARNING,
    LISTS,
    READING,
    SCORING,
    SPLITTING,
    AsJson,
    DecidingMetric,
    Device,
    Documents,
    LogPath,
    Models,
    Threads,
    only,
    with_options,
)
from nextclick.cli.terminal import print_json, show_lines, typed_command, working


@with_options(
    READING, only(SPLITTING, "test", "cut", "test_days", "until", "gap"), only(LEARNING, "tick", "keep"), LISTS, SCORING
)
def staleness(
    log: LogPath,
    models: Models,
    options: Any,
    ages: Annotated[
        str, Option(metavar="DURATIONS", help="How long before the cut to fit, with commas.")
    ] = "0,1d,3d,7d",
    max_loss: Annotated[str, Option(metavar="SHARE", help="How much of the live figure may be lost.")] = "5%",
    metric: DecidingMetric = "mrr",
    out: Documents = None,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Grade models of several ages, and live ones, on the same clicks, and say how often to retrain."""
    from nextclick.cli.results import show_blocks
    from nextclick.simulator.experiments.staleness import measure_staleness
    from nextclick.simulator.replaying.run import new_run_folder
    from nextclick.simulator.reports.export import export, export_paths
    from nextclick.simulator.reports.staleness_page import advice, age_table, staleness_page

    paths = export_paths(out or new_run_folder("reports"), "staleness")
    with working(threads, device) as resources:
        result = measure_staleness(log, models, options, resources, ages, max_loss, metric, typed_command())
    page = staleness_page(result)
    try:
        export(paths, page, result.table())
    finally:  # the figures are shown even if they cannot be saved
        if as_json:
            print_json(result)
        else:
            show_lines(*page.notes, page.subtitle)
            show_blocks([age_table(result), advice(result)])
    if not as_json:
        show_lines("", *(f"Wrote {path}" for path in paths))
