from typing import TYPE_CHECKING, Annotated

from rich.table import Table
from typer import Argument, Option

from nextclick.cli.options import AsJson, LogPath
from nextclick.cli.terminal import print_json, show_lines, stdout, table_of, terminal_caller
from nextclick.options.experiments import ReproduceOptions

if TYPE_CHECKING:
    from nextclick.simulator.experiments.reproduce import Reproduction


def reproduce(
    study: Annotated[str, Argument(help="thesis-6.7, thesis-6.8, thesis-6.9, slides-1 or slides-3.")],
    log: LogPath,
    options: ReproduceOptions,
    models: Annotated[list[str] | None, Option("--model", "-m", help="Only this model's rows; repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a published table again on the dataset as distributed, and show the figures side by side."""
    from nextclick.jobs.reproduce import reproduce_table

    with terminal_caller() as caller:
        reproduction = reproduce_table(study, log, models or [], options, caller)
    if as_json:
        print_json(reproduction)
    else:
        _show(reproduction, options["live"])


def _show(reproduction: "Reproduction", live: bool) -> None:
    graded = "each session's last click" if reproduction.score == "last" else "every click"
    show_lines(f"{reproduction.study} on {reproduction.dataset}, graded on {graded}")
    stdout.print(_counts(reproduction), _figures(reproduction, live))
    if live:
        show_lines("Live: the same days with no click filtered out, and the models that can learn doing so as they go.")
        show_lines("As in the papers, lists may hold the item just clicked (--exclude none).")
    show_lines(*reproduction.notes)


def _counts(reproduction: "Reproduction") -> Table:
    windows = reproduction.counts
    if len(windows) > 1:
        table = table_of("Counts by window", "Published", *(f"#{number}" for number, _ in enumerate(windows, 1)))
    else:
        table = table_of("Counts", "Published", "Ours")
    for count in windows[0]:
        published = reproduction.published_counts.get(count)
        ours = (f"{window[count]:,}" for window in windows)
        table.add_row(count.replace("_", " "), f"{published:,}" if published else "", *ours)
    return table


def _figures(reproduction: "Reproduction", live: bool) -> Table:
    from nextclick.simulator.scoring.metrics import heading

    table = table_of("Model", "Metric", "Published", "Ours", "Difference", *(["Live"] if live else []))
    for model, row in reproduction.models.items():
        for line, (metric, figure) in enumerate(row.published.items()):
            cells = [f"{figure:.4f}", f"{row.ours[metric]:.4f}", f"{row.difference[metric]:+.4f}"]
            cells += [f"{row.live[metric]:.4f}"] if row.live else []
            table.add_row("" if line else model, heading(metric, k=20), *cells)
        table.add_section()
    return table
