import csv

import polars as pl
import pytest
from markdown_it import MarkdownIt

from nextclick.errors import InputError
from nextclick.simulator.reports.export import export, export_paths
from nextclick.simulator.reports.pages.blocks import Cell, Page, Section, Table
from nextclick.simulator.reports.pages.latex import latex
from nextclick.simulator.reports.pages.markdown import markdown
from nextclick.simulator.reports.report_page import report_page
from nextclick.simulator.runs.comparison import build_report
from nextclick.simulator.runs.summary import Summary
from tests.simulator.hostile_ids import FORMULA, SCRIPT
from tests.simulator.reports.browser import chromium, overflows, watched


def page_with(cell):
    return Page("Title", "", [Section("", [Table("Table", ["Name", "Figure"], [[cell, Cell("0.5", "±0.1", True)]])])])


def test_the_csv_has_no_formula_and_keeps_negative_numbers(run, tmp_path):
    report = build_report([run])
    export(export_paths(tmp_path / "report.csv", "report"), report_page(report), report.table())
    with (tmp_path / "report.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {SCRIPT, f"'{FORMULA}"} <= {row["group"] for row in rows}
    assert float(rows[1]["hr_difference"]) == Summary.read(run).models[SCRIPT].differences["hr"].value < 0


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1"])
def test_text_that_a_spreadsheet_would_run_is_quoted(tmp_path, text):
    export([tmp_path / "table.csv"], page_with(""), pl.DataFrame({"item": [text, "a=b"]}))
    assert pl.read_csv(tmp_path / "table.csv")["item"].to_list() == [f"'{text}", "a=b"]


@pytest.mark.parametrize("text", [SCRIPT, "a|b", "![x](y)", "`*_a_*`", r"a\|b", "&amp;"])
def test_markdown_keeps_text_as_text(text):
    tokens = MarkdownIt().enable("table").parse(markdown(page_with(text)))
    cells = [tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "td_open"]
    assert [(part.type, part.content) for part in cells[0]] == [("text", text)]
    assert len(cells) == 2


@pytest.mark.parametrize("name", ["x.pdf", "x.json", "x.HTML"])
def test_a_format_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"\.html, \.md, \.csv, \.tex"):
        export_paths(tmp_path / name, "report")


def test_a_folder_may_have_a_dot_in_its_name(tmp_path):
    (tmp_path / "shop.com").mkdir()
    assert [len(export_paths(tmp_path / name, "report")) for name in ("v1.2", "shop.com")] == [4, 4]


def test_latex_keeps_text_as_text():
    row = r"\textbackslash{}input\{a\_b\} \& 5\% & \textbf{0.5} $\pm$0.1 \\"
    assert row in latex(page_with("\\input{a_b}\n& 5%")).splitlines()


def test_the_report_draws_its_charts_keeps_ids_as_text_and_fits_a_phone(run):
    summary, phone = Summary.read(run), {"width": 390, "height": 800}
    with chromium() as browser, watched(browser, (run / "report.html").as_uri(), viewport=phone) as page:
        page.wait_for_function("() => [...document.querySelectorAll('figure')].every(f => f.querySelector('.point'))")
        assert page.locator("figure").count() == 10
        assert {SCRIPT, FORMULA} <= set(page.locator("td:first-child").all_text_contents())
        text = page.inner_text("body")
        for fact in (summary.verdict.headline, summary.log_digest, summary.command, "synthetic", "not predict revenue"):
            assert fact in text
        assert not overflows(page)

        page.locator(".plot").nth(2).hover()
        assert SCRIPT in page.wait_for_selector(".hoverlayer .legend").text_content()
        page.get_by_role("button", name="sr", exact=True).first.click()
        assert page.locator("figure").first.locator(".point").count() == 1
