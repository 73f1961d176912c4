"""The `nextclick` program: its commands, and how it ends."""

import pkgutil
import sys

import typer

from nextclick.cli import commands
from nextclick.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130

app = typer.Typer(
    help="Replay a click log as live traffic, and measure session-based recommenders as production would meet them.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command()(pkgutil.resolve_name(f"{commands.__name__}.{module.name}:{module.name}"))


def main() -> None:
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="nextclick", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message())
    except (InputError, OSError) as error:
        _fail(str(error))
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(INTERRUPTED)


def _fail(message: str) -> None:
    print("error:", *message.split(), file=sys.stderr)
    sys.exit(BAD_INPUT)
