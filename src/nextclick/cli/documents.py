"""What the commands that write a document share."""

from collections.abc import Callable

from nextclick.cli.terminal import print_json, show_lines, terminal_caller
from nextclick.jobs.caller import Caller
from nextclick.jobs.documents import Document, Figures, UnsavedDocumentError


def run_and_show(
    job: Callable[[Caller], Document[Figures]], show: Callable[[Document[Figures]], None], as_json: bool
) -> Document[Figures]:
    """The figures are shown even if they cannot be saved."""

    def show_figures(document: Document[Figures]) -> None:
        if as_json:
            print_json(document.figures)
        else:
            show(document)

    try:
        with terminal_caller() as caller:
            document = job(caller)
    except UnsavedDocumentError as error:
        show_figures(error.document)
        raise
    show_figures(document)
    if not as_json:
        show_lines("", *(f"Wrote {path}" for path in document.paths))
    return document
