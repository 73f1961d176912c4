"""Writes a run folder: all of its files, or none."""

from pathlib import Path

import msgspec

from nextclick.simulator.events.vocabulary import Vocabulary
from nextclick.simulator.runs.predictions import PREDICTIONS_FILE, FurtherColumns, PredictionWriter
from nextclick.simulator.runs.stored_run import StoredGrades, StoredRun
from nextclick.simulator.runs.summary import SUMMARY_FILE, Summary
from nextclick.simulator.scoring.steps import Grades
from nextclick.simulator.stored import FolderDraft, WriteError, write_json, writing

REPORT_FILE = "report.html"


class UnsavedRunError(WriteError):
    """A run has ended, but its folder could not be written. Its figures are in `summary`."""

    summary: Summary


class RunFolderWriter:
    def __init__(self, folder: Path, models: list[str], k: int, vocabulary: Vocabulary) -> None:
        self._draft = FolderDraft(folder)
        self._predictions = PredictionWriter(self._draft.scratch, models, k, vocabulary)
        self._failure: WriteError | None = None

    def add(self, grades: Grades) -> None:
        """A full disk does not stop the run, whose figures are still worth having. `write` reports it."""
        if self._failure:
            return
        try:
            with writing(self._draft.folder / PREDICTIONS_FILE):
                self._predictions.add(grades)
        except WriteError as failure:
            self._failure = failure
            self.discard()  # the space may be needed by others

    def write(self, summary: Summary, further: FurtherColumns) -> Summary:
        """Gives the summary as it is stored, with the digest of the predictions."""
        try:
            if self._failure:
                raise self._failure
            return self._write_files(summary, further)
        except WriteError as failure:
            error = UnsavedRunError(failure.errno, failure.strerror, failure.filename)
            error.summary = summary
            raise error from failure

    def discard(self) -> None:
        self._draft.discard()

    def _write_files(self, summary: Summary, further: FurtherColumns) -> Summary:
        with self._draft as draft:
            with draft.file(PREDICTIONS_FILE) as path:
                self._predictions.write(path, further)
                grades = StoredGrades.read(path, list(summary.models))
            summary = msgspec.structs.replace(summary, predictions_digest=grades.digest())
            with draft.file(REPORT_FILE) as path:
                _write_report(path, StoredRun(draft.folder.resolve().name, summary, grades))
            with draft.file(SUMMARY_FILE) as path:  # last, since it is what makes the folder a run
                write_json(path, summary)
        return summary


def _write_report(path: Path, run: StoredRun) -> None:
    # Imported here, so that workers and experiments, which have no folder, start without the templates.
    from nextclick.simulator.reports.pages.html import write_page
    from nextclick.simulator.reports.report_page import report_page
    from nextclick.simulator.runs.comparison import report_of

    write_page(path, report_page(report_of([run])))
