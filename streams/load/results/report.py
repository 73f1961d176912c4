"""A load test's folder: its result as JSON, and as a page."""

from nextclick.simulator.reports.pages.html import write_page
from nextclick.simulator.stored import FolderDraft, WriteError, write_json
from nextclick.streams.load.results.page import stress_page
from nextclick.streams.load.results.trial import StressResult

RESULT_FILE = "stress.json"
REPORT_FILE = "report.html"


class UnsavedStressError(WriteError):
    """A load test has ended, but its folder could not be written. Its figures are in `result`."""

    result: StressResult


def write_results(draft: FolderDraft, result: StressResult) -> None:
    try:
        with draft:
            with draft.file(REPORT_FILE) as path:
                write_page(path, stress_page(result))
            with draft.file(RESULT_FILE) as path:
                write_json(path, result)
    except WriteError as error:
        unsaved = UnsavedStressError(error.errno, error.strerror, error.filename)
        unsaved.result = result
        raise unsaved from error
