"""Messages and progress bars, all on standard error. Users' text is never read as markup."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from nextclick.simulator.fitting import Resources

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


def announce(message: str) -> None:
    stderr.print(message, soft_wrap=True)


def print_json(document: object) -> None:
    from nextclick.simulator.stored import to_json

    print(to_json(document), flush=True)


def typed_command() -> str:
    return shlex.join(["nextclick", *sys.argv[1:]])


class ProgressBars:
    """A bar for each stage under way, or a line every few seconds when no terminal is watching.

    A stage is named `title` or `title: detail`; it ends when it reaches 1 under its bare title.
    """

    def __init__(self) -> None:
        from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
        self.bars = Progress(*columns, TimeElapsedColumn(), console=stderr, transient=True, redirect_stdout=False)
        self._tasks: dict[str, TaskID] = {}
        self._last_line = monotonic()

    def __call__(self, stage: str, fraction: float) -> None:
        title, _, detail = stage.partition(": ")
        ended = fraction >= 1 and not detail
        if title not in self._tasks:
            self._tasks[title] = self.bars.add_task(stage, total=1)
            if stderr.is_terminal:
                self.bars.start()
        if not stderr.is_terminal and not ended and monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = monotonic()
            announce(f"{stage}, {fraction:.0%}")
        self.bars.update(self._tasks[title], description=stage, completed=fraction)
        if ended:
            self.bars.remove_task(self._tasks.pop(title))
            if not self._tasks:
                self.stop()

    def stop(self) -> None:
        if self.bars.live.is_started:
            self.bars.stop()


@contextmanager
def working(threads: int | None = None, device: str = "auto") -> Iterator["Resources"]:
    """The resources for a command's slow part, with its progress shown. SIGTERM counts as Ctrl-C."""
    from nextclick.recommenders.kernels.compiler import CompilationListener
    from nextclick.simulator.fitting import Resources

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    CompilationListener(lambda: announce("Compiling kernels for this machine; later runs skip this."))
    progress = ProgressBars()
    try:
        yield replace(Resources.of(threads, device), progress=progress)
    finally:
        progress.stop()
