"""Pages as HTML that loads nothing from anywhere."""

from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

import jinja2
import msgspec

from nextclick.simulator.reports.pages.blocks import Page
from nextclick.simulator.stored import whole_file

ASSETS = Path(__file__).parent / "assets"
_MOST_FIGURES_ON_PAPER = 7  # columns across an A4 page; a wider table is printed in parts


def plotly_script() -> Path:
    """Found without importing plotly, which takes longer than a small replay."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def write_page(path: Path, page: Page) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["json"] = lambda value: msgspec.json.encode(value).decode()
    template = environment.from_string((ASSETS / "page.html").read_text(encoding="utf-8"))
    styles = (ASSETS / "page.css").read_text(encoding="utf-8")
    html = template.render(page=page, styles=styles, most_figures_on_paper=_MOST_FIGURES_ON_PAPER)
    # The scripts come last, so that the text shows while they are parsed.
    content, _, end = html.encode().rpartition(b"</body>")
    with whole_file(path) as unfinished, unfinished.open("wb") as file:
        file.writelines([content, *_inlined([plotly_script(), ASSETS / "charts.js"]), b"</body>", end])


def _inlined(scripts: Iterable[Path]) -> list[bytes]:
    return [part for script in scripts for part in (b"<script>", script.read_bytes(), b"</script>\n")]
