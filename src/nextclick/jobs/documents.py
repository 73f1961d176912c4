"""What the jobs that write a document share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from nextclick.simulator.reports.export import export
from nextclick.simulator.reports.pages.blocks import Page
from nextclick.simulator.stored import WriteError

Figures = TypeVar("Figures")


@dataclass(frozen=True)
class Document(Generic[Figures]):
    figures: Figures
    page: Page
    table: pl.DataFrame
    paths: list[Path]

    def save(self) -> None:
        try:
            export(self.paths, self.page, self.table)
        except WriteError as error:
            unsaved = UnsavedDocumentError(error.errno, error.strerror, error.filename)
            unsaved.document = self
            raise unsaved from error


class UnsavedDocumentError(WriteError):
    """The work is done, but its files could not be written. Its figures are in `document`."""

    document: Document
