import io
from collections import Counter

import pytest
from pypdf import PdfReader

from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.reports.pages.blocks import Page, Section, Table
from nextclick.simulator.reports.pages.html import write_page
from nextclick.simulator.reports.report_page import report_page
from nextclick.simulator.runs.comparison import build_report
from tests.simulator.reports.browser import chromium, watched


def text_on_paper(pdf):
    """Without white space, and without what starts beyond the right margin."""
    parts = []
    for sheet in PdfReader(io.BytesIO(pdf)).pages:
        assert float(sheet.mediabox.width) == pytest.approx(595, abs=2)

        def keep(text, page_matrix, text_matrix, font, size):
            if text_matrix[4] * page_matrix[0] + page_matrix[4] < 595 - 40:
                parts.append(text)

        sheet.extract_text(visitor_text=keep)
    return "".join("".join(parts).split())


def cells_lost_in_print(browser, page, path):
    write_page(path, page)
    with watched(browser, path.as_uri()) as shown:
        printed = text_on_paper(shown.pdf(format="A4"))
    tables = [block for section in page.sections for block in section.blocks if isinstance(block, Table)]
    cells = Counter(
        "".join(text.split())
        for table in tables
        for text in [*table.headings, *(cell.text + cell.detail for row in table.cells for cell in row)]
    )
    assert len(cells) > 80
    return [text for text, count in cells.items() if printed.count(text) < count]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.parametrize("n_models", [4, 12])
def test_a_report_printed_on_a4_holds_every_cell(browser, replay, tmp_path, n_models):
    names = [f"stan:k=100,sample_size=1000,lambda_spw=1.{n:02},lambda_inh=2.5" for n in range(n_models)]
    folder = replay(*(NamedModel(name, NamedModel.of(f"sknn:k={n + 1}").source) for n, name in enumerate(names)))
    assert cells_lost_in_print(browser, report_page(build_report([folder])), tmp_path / "report.html") == []


def test_a_table_that_is_several_sheets_wide_is_printed_whole(browser, tmp_path):
    headings = ["Model", *(f"Day {column:02}" for column in range(40))]
    rows = [[f"model {row}", *(f"0.{row}{column:03}" for column in range(40))] for row in range(2)]
    page = Page("Wide", "", [Section("", [Table("Days", headings, rows)])])
    assert cells_lost_in_print(browser, page, tmp_path / "wide.html") == []
