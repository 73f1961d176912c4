"""How the `nextclick` program starts and ends. It imports next to nothing until it can handle Ctrl-C."""

import atexit
import gc
import sys
from threading import Timer

from nextclick.errors import EXIT_BAD_INPUT, EXIT_INTERRUPTED, InputError
from nextclick.simulator.interrupts import signals_as_interrupts


def main() -> None:
    try:
        with signals_as_interrupts():
            _spare_short_runs_the_collector()
            from nextclick.cli.program import run_command

            sys.exit(run_command())
    except (InputError, OSError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)


def _spare_short_runs_the_collector() -> None:
    """Imports make many objects and no garbage. Searching them, on the way in and out, is much of a small run."""
    gc.disable()
    timer = Timer(1, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)
