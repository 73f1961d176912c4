"""A page's tables as LaTeX that pdfLaTeX, XeLaTeX and LuaLaTeX all compile, whatever text they hold."""

import re
import unicodedata
from collections import Counter
from importlib.resources import files

from nextclick.simulator.reports.pages.blocks import Cell, Page, Table

_MOST_FIGURES_ON_ONE_LINE = 4
"""In a wider table, the cells' details go on a line of their own."""

_ESCAPES = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ they would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\texttt{\char18}",
        "±": r"$\pm$",
        "\N{UPWARDS ARROW}": r"$\uparrow$",
        "\N{DOWNWARDS ARROW}": r"$\downarrow$",
    }
)


def latex(page: Page) -> str:
    """The tables alone, to `\\input` into a document that loads booktabs. Captions carry the page's notes."""
    parts = [files(__package__).joinpath("assets", "preamble.tex").read_text(encoding="utf-8").strip()]
    uses: Counter[str] = Counter()
    for section in page.sections:
        for block in section.blocks:
            if isinstance(block, Table):
                label = "-".join(re.findall(r"[a-z0-9]+", f"{page.title} {section.title} {block.title}".lower()))
                uses[label] += 1
                label = label if uses[label] == 1 else f"{label}:{uses[label]}"
                parts.append(_table(block, [section.title, block.title, block.note, *page.notes], label))
    return "\n\n".join(parts) + "\n"


def _table(table: Table, caption: list[str], label: str) -> str:
    alignment = ("l" * table.label_columns).ljust(len(table.headings), "r")
    sentences = " ".join(f"{sentence.removesuffix('.')}." for sentence in caption if sentence)
    # The short caption is for a list of tables, which is set before our macros are known.
    short_caption = _escaped(table.title.encode("ascii", "replace").decode())
    is_wide = len(table.headings) - table.label_columns > _MOST_FIGURES_ON_ONE_LINE
    lines = [
        r"\begin{table*}",
        r"\centering\small\setlength{\belowcaptionskip}{4pt}",
        rf"\caption[{{{short_caption}}}]{{{_escaped(sentences)}}}",
        rf"\label{{tab:{label}}}",
        rf"\nextclickfit{{\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line([_escaped(heading) for heading in table.headings]),
        r"\midrule",
        *(line for row in table.cells for line in _row(row, is_wide)),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _row(cells: list[Cell], is_wide: bool) -> list[str]:
    texts = [rf"\textbf{{{_escaped(cell.text)}}}" if cell.strong else _escaped(cell.text) for cell in cells]
    details = [_escaped(cell.inline_detail) for cell in cells]
    if is_wide and any(details):
        small = [detail and rf"{{\scriptsize {detail}}}" for detail in details]
        return [f"{_line(texts)}[-2pt]", f"{_line(small)}[3pt]"]  # so that a detail is nearest to its own figure
    return [_line([f"{text} {detail}".strip() for text, detail in zip(texts, details, strict=True)])]


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    """An accent is joined to its letter first, since pdfLaTeX knows no combining marks."""
    one_line = " ".join(unicodedata.normalize("NFC", text).split())
    escaped = "".join(map(_escaped_character, one_line))
    return re.sub(r"([-',])(?=\1)", r"\1\\kern0pt", escaped)  # TeX would join them into a dash or a quotation mark


def _escaped_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    code = f"{ord(character):04X}"
    if not character.isprintable():
        return f"{{[}}U+{code}]"
    return character if character.isascii() else rf"\nextclickchar{{{character}}}{{{code}}}"
