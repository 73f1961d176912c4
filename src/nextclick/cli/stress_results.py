"""A load test's result in the terminal."""

from pathlib import Path

from nextclick.cli.terminal import announce, facts_table, print_json, show_lines, stdout, table_of
from nextclick.streams.load.results import wording
from nextclick.streams.load.results.report import REPORT_FILE
from nextclick.streams.load.results.trial import StressResult

EXIT_CODES = {"passed": 0, "failed": 1, "generator_behind": 3}


def show_stress(result: StressResult, folder: Path | None, as_json: bool) -> None:
    """`folder` is None if it could not be written."""
    if as_json:
        print_json(result)
        if result.verdict != "passed":
            announce(wording.headline(result))
        return
    headings, rows = wording.breakdown(result)
    breakdown = table_of(*headings)
    for row in rows:
        breakdown.add_row(*row)
    stdout.print(breakdown)

    stdout.print(wording.setting(result), style="bold", soft_wrap=True)
    stdout.print(facts_table(wording.figures(result)), "")
    stdout.print(wording.headline(result), style="bold", soft_wrap=True)
    show_lines(*wording.remarks(result))
    if folder:
        show_lines(f"The report is {folder / REPORT_FILE}")
