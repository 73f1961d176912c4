"""The docs' examples, run as written."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

from nextclick import replay
from tests.support import nextclick

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = sorted((DOCS / "examples").glob("*.py"))
PAGES = [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.fixture
def folder(tmp_path, shop_csv, monkeypatch):
    for path in (*EXAMPLES, shop_csv):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_the_api_page_runs(folder):
    names = {}
    for block in blocks("python.md", "python"):
        exec(block, names)
    assert names["result"].table["model"].to_list() == ["pop", "stan"]
    assert (folder / "comparison.html").exists()


def test_the_plug_in_page_shows_the_example_files_and_they_pass_the_contract(folder):
    shown = blocks("plugins.md", "python")
    assert {path.read_text() for path in EXAMPLES} < set(shown)
    names = {}
    for block in shown:
        exec(block, names)
    names["nextclick"].check_recommender(names["Newest"])
    names["nextclick"].check_recommender("newest:Newest:skip=3")
    names["nextclick"].check_recommender(names["Bigrams"])


def test_the_torch_example_gains_by_learning_live(folder):
    rows = [(visit, item, 60_000 * (5 * visit + place)) for visit in range(200) for place, item in enumerate("abc")]
    clicks = pl.DataFrame(rows, schema=["session", "item", ("time", pl.Int64)], orient="row").with_columns(
        pl.col("item") + (pl.col("session") // 50).cast(pl.String), pl.col("time").cast(pl.Datetime("ms"))
    )
    live, frozen = (
        replay(clicks, "bigrams:Bigrams", cut="1970-01-01T08:20Z", k=1, frozen=frozen).table["hr"].item()
        for frozen in (False, True)
    )
    assert live > 0.5
    assert frozen == 0


def test_the_plug_in_pages_commands_run(folder):
    for line in "".join(blocks("plugins.md", "sh")).splitlines():
        done = nextclick(*shlex.split(line)[1:], cwd=folder)
        assert done.returncode == 0, done.stderr
        assert "MRR" in done.stdout


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_a_section_name_one_of_its_pages_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        (page.name, f"{target}#{anchor}")
        for page in PAGES
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text())
        if anchor not in anchors(page.parent / target if target else page)
    ]
    assert broken == []
