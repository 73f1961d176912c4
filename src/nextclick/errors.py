"""The errors that users are meant to see, and the codes with which a command exits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

EXIT_REQUIREMENT_NOT_MET = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130


class InputError(ValueError):
    """Something the user gave us is wrong. The message is one line that names the cause; commands exit with 2."""


class ModelError(InputError):
    """A model raised, or answered with something that is not a list of known items."""


@contextmanager
def closing_on_failure(resource: Any) -> Iterator[None]:
    """For something half made, which its caller will never get to close."""
    try:
        yield
    except BaseException:
        resource.close()
        raise
