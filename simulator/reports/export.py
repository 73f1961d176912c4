"""Writes a result in the formats that people send on."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from nextclick.errors import InputError
from nextclick.simulator.reports.pages.blocks import Page
from nextclick.simulator.reports.pages.html import write_page
from nextclick.simulator.reports.pages.latex import latex
from nextclick.simulator.reports.pages.markdown import markdown
from nextclick.simulator.stored import FolderDraft, require_vacant, whole_file

_WRITERS: dict[str, Callable[[Path, Page, pl.DataFrame], object]] = {
    ".html": lambda path, page, table: write_page(path, page),
    ".md": lambda path, page, table: path.write_text(markdown(page), encoding="utf-8"),
    ".csv": lambda path, page, table: _without_formulas(table).write_csv(path),
    ".tex": lambda path, page, table: path.write_text(latex(page), encoding="utf-8"),
}


def export_paths(out: Path, stem: str) -> list[Path]:
    """`out` is one file, by its suffix, or else a folder for every format. Nothing may be there yet."""
    if out.suffix in _WRITERS:
        if out.exists():
            raise InputError(f"{out} already exists: give --out a new name")
        return [out]
    if out.suffix[1:].isalpha() and not out.is_dir():  # a name such as v1.2 is still a folder's
        raise InputError(f"--out takes a folder, or a file ending in one of {', '.join(_WRITERS)}; not {out.suffix}")
    require_vacant(out)
    return [out / f"{stem}{suffix}" for suffix in _WRITERS]


def export(paths: list[Path], page: Page, table: pl.DataFrame) -> None:
    """Writes all of `export_paths`, or none."""
    if len(paths) == 1:
        with whole_file(paths[0]) as file:
            _WRITERS[file.suffix](file, page, table)
    elif paths:
        with FolderDraft(paths[0].parent) as draft:
            for path in paths:
                with draft.file(path.name) as file:
                    _WRITERS[file.suffix](file, page, table)


def _without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^\s*[=+\-@]", "'$0"))
