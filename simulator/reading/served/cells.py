"""Lists that were saved as text, in one cell each."""

import ast
import csv
import re
from collections.abc import Callable, Sequence
from functools import partial

import msgspec
import polars as pl

from nextclick.simulator.reading.labels import read_labels

Splitter = Callable[[str], list[str]]

_NUMPY_TEXT = re.compile(r"'([^']*)'|\"([^\"]*)\"")


def id_texts(column: pl.Series) -> pl.Series:
    """Ids as a log's are written: as text, less spaces and a needless `.0`. A missing one is empty."""
    numbers, texts = read_labels(column)
    return texts.gather(numbers)


def best_splitter(cells: Sequence[str], known_ids: pl.Series) -> Splitter | None:
    """The way to split these cells that finds the most known ids. None if it is best to take each as one id.

    Only the ids can tell, since an id may itself hold spaces, commas or bars.
    """

    def n_known(splitter: Splitter | None) -> int:
        found = cells if splitter is None else [part for cell in cells for part in splitter(cell)]
        return int(id_texts(pl.Series(found, dtype=pl.String)).is_in(known_ids.implode()).sum())

    return max((None, _literal, _quoted_parts, *(partial(_separated, mark) for mark in ",|;\t ")), key=n_known)


def _literal(cell: str) -> list[str]:
    """As JSON, or as Python and pandas write a list. Anything else is left to the other splitters."""
    if not cell.startswith(("[", "(")):
        return [cell]
    try:
        values = msgspec.json.decode(cell)
    except (msgspec.DecodeError, RecursionError):
        try:
            values = ast.literal_eval(cell)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return [cell]
    return list(map(str, values)) if isinstance(values, list | tuple) else [cell]


def _quoted_parts(cell: str) -> list[str]:
    """As NumPy writes an array of text, with no commas."""
    return [single or double for single, double in _NUMPY_TEXT.findall(cell)]


def _separated(mark: str, cell: str) -> list[str]:
    """Also inside the brackets of Spark and NumPy, or the braces of PostgreSQL."""
    inside = cell[1:-1] if cell[:1] + cell[-1:] in ("[]", "{}") else cell
    line = " ".join(inside.splitlines())
    try:
        return list(filter(None, next(csv.reader([line], delimiter=mark, skipinitialspace=mark != " "))))
    except csv.Error:
        return [cell]
