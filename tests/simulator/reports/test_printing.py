import io
from collections import Counter

import pytest
from pypdf import PdfReader

from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.reports.pages.blocks import Table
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


@pytest.mark.parametrize("n_models", [4, 12])
def test_a_report_printed_on_a4_holds_every_cell(replay, n_models):
    names = [f"stan:k=100,sample_size=1000,lambda_spw=1.{n:02},lambda_inh=2.5" for n in range(n_models)]
    folder = replay(*(NamedModel(name, NamedModel.of(f"sknn:k={n + 1}").source) for n, name in enumerate(names)))
    page = report_page(build_report([folder]))
    tables = [block for section in page.sections for block in section.blocks if isinstance(block, Table)]
    cells = Counter(
        "".join(text.split())
        for table in tables
        for text in [*table.headings, *(cell.text + cell.detail for row in table.cells for cell in row)]
    )
    with chromium() as browser, watched(browser, (folder / "report.html").as_uri()) as shown:
        printed = text_on_paper(shown.pdf(format="A4"))
    assert len(cells) > 20 * n_models
    assert [text for text, count in cells.items() if printed.count(text) < count] == []
