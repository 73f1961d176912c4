"""A page's words and tables as Markdown or LaTeX. Charts are left out."""

import re
from collections.abc import Callable, Iterator

from nextclick.simulator.reports.pages.blocks import Callout, Cell, Facts, Page, Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\ they would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def markdown(page: Page) -> str:
    parts = [f"# {_in_markdown(page.title)}", _in_markdown(page.subtitle)]
    parts += [f"> {_in_markdown(note)}" for note in page.notes]
    for section in page.sections:
        if content := [part for block in section.blocks for part in _markdown_block(block)]:
            parts += [section.title and f"## {_in_markdown(section.title)}", _in_markdown(section.text), *content]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(page: Page) -> str:
    """The tables alone, to `\\input` into a document that loads booktabs. Captions carry the page's notes."""
    tables = [
        _latex_table(block, [section.title, block.title, block.note, *page.notes])
        for section in page.sections
        for block in section.blocks
        if isinstance(block, Table)
    ]
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *tables]) + "\n"


def _in_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def _in_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _cell(cell: Cell, escape: Callable[[str], str], bold: str) -> str:
    text = bold % escape(cell.text) if cell.strong else escape(cell.text)
    detail = cell.detail if cell.detail.startswith("±") else f"({cell.detail})"
    return f"{text} {escape(detail)}" if cell.detail else text


def _markdown_block(block: object) -> Iterator[str]:
    if isinstance(block, Callout):
        yield f"**{_in_markdown(block.headline)}**"
        yield _in_markdown(" ".join(block.sentences))
    elif isinstance(block, Facts):
        yield f"### {_in_markdown(block.title)}"
        yield "\n".join(f"- {_in_markdown(name)}: {_in_markdown(fact)}" for name, fact in block.facts.items())
    elif isinstance(block, Table):
        rule = ["---" if column < block.label_columns else "---:" for column in range(len(block.headings))]
        rows = [[_cell(cell, _in_markdown, "**%s**") for cell in row] for row in block.cells]
        yield f"### {_in_markdown(block.title)}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in [list(map(_in_markdown, block.headings)), rule, *rows])
        yield _in_markdown(block.note)


def _latex_table(table: Table, caption: list[str]) -> str:
    alignment = ("l" * table.label_columns).ljust(len(table.headings), "r")
    sentences = " ".join(f"{sentence.removesuffix('.')}." for sentence in caption if sentence)
    rows = [" & ".join(_cell(cell, _in_latex, r"\textbf{%s}") for cell in row) + r" \\" for row in table.cells]
    opening = [r"\begin{table*}", r"\centering\small", rf"\caption{{{_in_latex(sentences)}}}"]
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", " & ".join(map(_in_latex, table.headings)) + r" \\"]
    return "\n".join([*opening, *head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table*}"])
