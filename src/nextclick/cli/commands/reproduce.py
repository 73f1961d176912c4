from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from nextclick.cli.options import READING, SPLITTING, AsJson, Device, LogPath, Threads, only, with_options
from nextclick.cli.terminal import print_json, stdout, table_of, working

if TYPE_CHECKING:
    from nextclick.simulator.experiments.reproduce import Reproduction


@with_options(READING, only(SPLITTING, "test", "min_item_support"))
def reproduce(
    study: Annotated[str, Argument(help="thesis-6.7, thesis-6.8, thesis-6.9, slides-1 or slides-3.")],
    log: LogPath,
    options: Any,
    models: Annotated[list[str] | None, Option("--model", "-m", help="Only this model's rows; repeatable.")] = None,
    dataset: Annotated[Literal["rsc15", "diginetica"] | None, Option(help="By default told by its dates.")] = None,
    live: Annotated[bool, Option(help="Also run the models under the live protocol.")] = True,
    threads: Threads = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Run a published table again on the dataset as distributed, and show the figures side by side."""
    from nextclick.simulator.experiments.reproduce import reproduce_study

    with working(threads, device) as resources:
        reproduction = reproduce_study(study, log, models or [], options, resources, dataset, live)
    if as_json:
        print_json(reproduction)
    else:
        _show(reproduction, live)


def _show(reproduction: "Reproduction", live: bool) -> None:
    from nextclick.simulator.reports.metrics import heading

    graded = "each session's last click" if reproduction.score == "last" else "every click"
    stdout.print(f"{reproduction.study} on {reproduction.dataset}, graded on {graded}")

    windows = [f"#{number}" for number in range(1, len(reproduction.counts) + 1)]
    counts = table_of(
        "Counts by window" if len(windows) > 1 else "Counts", "Published", *(windows if len(windows) > 1 else ["Ours"])
    )
    for count in reproduction.counts[0]:
        published = reproduction.published_counts.get(count)
        ours = (f"{window[count]:,}" for window in reproduction.counts)
        counts.add_row(count.replace("_", " "), f"{published:,}" if published else "", *ours)
    stdout.print(counts)

    figures = table_of("Model", "Metric", "Published", "Ours", "Difference", *["Live"] * live)
    for model, row in reproduction.models.items():
        for line, (metric, figure) in enumerate(row.published.items()):
            cells = [f"{figure:.4f}", f"{row.ours[metric]:.4f}", f"{row.difference[metric]:+.4f}"]
            cells += [f"{row.live[metric]:.4f}"] if row.live else []
            figures.add_row("" if line else model, heading(metric, k=20), *cells)
        figures.add_section()
    stdout.print(figures)
    if live:
        stdout.print("Live: the same days with no click filtered out, and counting and kNN models learning as they go.")
    for note in reproduction.notes:
        stdout.print(note)
