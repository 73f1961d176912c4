"""The program's commands, and what all of them do alike."""

import sys
from collections import Counter
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from nextclick.cli.commands.demo import demo
from nextclick.cli.commands.experiment import experiment
from nextclick.cli.commands.ingest import ingest
from nextclick.cli.commands.inspect import inspect
from nextclick.cli.commands.monitor import monitor
from nextclick.cli.commands.produce import produce
from nextclick.cli.commands.replay import replay
from nextclick.cli.commands.report import report
from nextclick.cli.commands.reproduce import reproduce
from nextclick.cli.commands.serve import serve
from nextclick.cli.commands.shadow import shadow
from nextclick.cli.commands.staleness import staleness
from nextclick.cli.commands.stress import stress
from nextclick.cli.commands.train import train
from nextclick.cli.commands.tune import tune
from nextclick.cli.commands.worker import worker
from nextclick.cli.options import with_flags
from nextclick.errors import InputError

_HELP = "Replay a click log as live traffic, and measure session-based recommenders as production would meet them."

COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Replay": (demo, inspect, replay, train),
    "Experiments": (report, experiment, staleness, tune, reproduce),
    "Live traffic and load": (shadow, serve, stress),
    "Kafka roles, run apart": (produce, ingest, worker, monitor),
}


def _with_bare_switches(options: list[Any]) -> list[Any]:
    """Typer's help would show `--json <bool>`, as if a switch took a value."""
    for option in options:
        if getattr(option, "is_flag", False):
            option.metavar = ""
    return options


class _Program(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a second value for an option that takes one. Typer would drop the first in silence."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise InputError(f"{'/'.join(option.opts)} takes one value, but is given {times} times")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Shows the figures of a run whose folder could not be written, since they are nowhere else."""
        try:
            return super().invoke(ctx)
        except OSError as error:
            from nextclick.cli.results import show_summary
            from nextclick.simulator.replaying.folder import UnsavedRunError

            if isinstance(error, UnsavedRunError):
                show_summary(error.summary, ctx.params["as_json"])
            raise


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("nextclick", version("nextclick"))
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def build_app(typed: Collection[str] | None = None) -> typer.Typer:
    """With `typed`, the words of a command line, any other command is only listed: making its flags takes time."""
    app = typer.Typer(
        cls=_Program,
        help=_HELP,
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, commands in COMMANDS.items():
        for command in commands:
            register = app.command(command.__name__, cls=_Command, help=command.__doc__, rich_help_panel=panel)
            register(with_flags(command) if typed is None or command.__name__ in typed else lambda: None)
    return app


def run_command() -> int | None:
    """Runs the one that the command line names, and gives its exit code."""
    words = sys.argv[1:] or ["--help"]
    try:
        return build_app(words)(words, prog_name="nextclick", standalone_mode=False)
    except typer.Abort as abort:
        # Typer takes any EOFError for Ctrl-D at a prompt. No command prompts, so it is a fault like any other.
        raise abort.__cause__ or abort from None
    except typer.TyperException as error:
        raise InputError(error.format_message()) from error
