"""What a page is made of. Every string is plain text, and stays so in every format."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field, structs


class Cell(Struct, frozen=True):
    text: str
    detail: str = ""
    """Shown smaller, such as an interval."""
    strong: bool = False
    series: int | None = None
    """Puts that series' marker before the text."""

    @property
    def inline_detail(self) -> str:
        """For formats that have no smaller type."""
        return self.detail if not self.detail or self.detail.startswith("±") else f"({self.detail})"


class Table(Struct, frozen=True, tag=True):
    """The first `label_columns` are text, and the others figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    label_columns: int = 1

    @property
    def cells(self) -> list[list[Cell]]:
        return [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]

    def panels(self, most_figures: int) -> list["Table"]:
        """The table cut into narrower ones of about equal width. Each repeats the label columns."""
        labels = self.label_columns
        figures = max(1, len(self.headings) - labels)
        width = math.ceil(figures / math.ceil(figures / most_figures))
        return [
            structs.replace(
                self,
                headings=[*self.headings[:labels], *self.headings[start : start + width]],
                rows=[[*row[:labels], *row[start : start + width]] for row in self.rows],
            )
            for start in range(labels, labels + figures, width)
        ]


class Axis(Struct, frozen=True):
    title: str = ""
    scale: Literal["linear", "log", "time", "category"] = "linear"
    """Times are milliseconds since 1970, and are shown in UTC."""
    format: str = ""
    """A d3-format specifier for the values, such as `.3f`, `.0%` or `~s`."""
    from_zero: bool = False


class Series(Struct, frozen=True):
    """Values are plain Python ones. None or NaN leaves a gap."""

    name: str
    x: Sequence[float | str]
    y: Sequence[float | None]
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()
    """The ends of each point's interval."""
    style: int | None = None
    """Picks the colour and the marker; by default the series' place in its chart."""
    chosen: int | None = None
    """The place of a point to draw larger, with a rim."""


class Chart(Struct, frozen=True, tag=True):
    """Neighbouring charts sit side by side where there is room."""

    title: str
    series: Sequence[Series]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    kind: Literal["lines", "steps", "points", "bars"] = "lines"
    """In `steps`, each value holds from the point before to its own."""
    note: str = ""
    limit: float | None = None
    """Draws a dashed line across at this value of y."""


class Callout(Struct, frozen=True, tag=True):
    """A conclusion, and the sentences that qualify it."""

    headline: str
    sentences: Sequence[str] = ()


class Facts(Struct, frozen=True, tag=True):
    title: str
    facts: dict[str, str]


Block = Table | Chart | Callout | Facts


class Section(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]
    text: str = ""


class Page(Struct, frozen=True):
    title: str
    subtitle: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()
    """Shown above the results: what the reader must know about the data."""
    opening: Callout | None = None
    """A decision, which comes even before the notes."""
