"""`NAME=MODEL`: the name that a model goes by in every output."""

import os

from nextclick.errors import InputError
from nextclick.simulator.wording import quoted

LONGEST_LABEL = 100


def split_label(text: str) -> tuple[str | None, str]:
    """The label, if there is one, and the MODEL.

    A parameter's `=` comes after a colon, and so does any in a URL. A folder whose name has one is taken whole.

    >>> split_label("Wide STAN=stan:k=500")
    ('Wide STAN', 'stan:k=500')
    >>> split_label("stan:k=500")
    (None, 'stan:k=500')
    """
    label, equals, model = text.partition("=")
    if not equals or ":" in label or is_folder(text):
        return None, text
    if not model.strip():
        raise InputError(f"the label {quoted(label)} has no model after it: write NAME=MODEL")
    return checked_label(label), model.strip()


def checked_label(label: object) -> str:
    """Without the spaces around it."""
    name = label.strip() if isinstance(label, str) else ""
    if not name or not name.isprintable() or len(name) > LONGEST_LABEL:
        raise InputError(f"a model's label is one line of 1 to {LONGEST_LABEL} characters, not {quoted(label)}")
    return name


def is_folder(text: str) -> bool:
    """Unlike `Path.is_dir`, this does not raise on a MODEL string that is too long for a file name."""
    return os.path.isdir(text)  # noqa: PTH112
