"""Results go to standard output, and all else to standard error. Users' text is never read as markup."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from nextclick.cli.typed_command import typed_command

if TYPE_CHECKING:
    from nextclick.jobs.caller import Caller

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)

_SECONDS_BETWEEN_LINES = 5


def table_of(name_heading: str, *figure_headings: str) -> Table:
    """Names fold on a narrow terminal, so that figures are never cut."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(name_heading, overflow="fold")
    for heading in figure_headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def facts_table(facts: dict[str, str]) -> Table:
    """Each fact beside its label. Empty ones are left out."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True, min_width=10)
    table.add_column(overflow="fold")
    for label, fact in facts.items():
        if fact:
            table.add_row(label, fact)
    return table


def show_lines(*lines: str) -> None:
    for line in lines:
        stdout.print(line, soft_wrap=True)


def announce(message: str) -> None:
    stderr.print(message, soft_wrap=True)


def print_json(document: object) -> None:
    from nextclick.simulator.stored import to_json

    print(to_json(document), flush=True)


@contextmanager
def terminal_caller() -> Iterator["Caller"]:
    """For a command's job. Its progress is shown until the block ends."""
    from nextclick.jobs.caller import Caller
    from nextclick.recommenders.kernels.compiler import CompilationListener

    CompilationListener(lambda: announce("Compiling kernels for this machine; later runs skip this."))
    command = typed_command(sys.argv[1:])
    if stderr.is_terminal:
        from nextclick.cli.progress_bars import ProgressBars

        with closing(ProgressBars(stderr)) as bars:
            yield Caller(announce=announce, progress=bars, command=command)
    else:
        yield Caller(announce=announce, progress=_progress_lines(), command=command)


def _progress_lines() -> Callable[[str, float], None]:
    """A line every few seconds, for when no terminal is watching."""
    last_line = monotonic()

    def report(stage: str, fraction: float) -> None:
        nonlocal last_line
        if fraction < 1 and monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = monotonic()
            announce(f"{stage}, {fraction:.0%}")

    return report
