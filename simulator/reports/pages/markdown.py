"""A page's words and tables as Markdown. Charts are left out."""

import re
from collections.abc import Iterator

from nextclick.simulator.reports.pages.blocks import Callout, Cell, Facts, Page, Table


def markdown(page: Page) -> str:
    parts = [f"# {_in_markdown(page.title)}", _in_markdown(page.subtitle)]
    parts += _markdown_block(page.opening)
    parts += [f"> {_in_markdown(note)}" for note in page.notes]
    for section in page.sections:
        if content := [part for block in section.blocks for part in _markdown_block(block)]:
            parts += [section.title and f"## {_in_markdown(section.title)}", _in_markdown(section.text), *content]
    return "\n\n".join(filter(None, parts)) + "\n"


def _in_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def _cell(cell: Cell) -> str:
    text = f"**{_in_markdown(cell.text)}**" if cell.strong else _in_markdown(cell.text)
    return f"{text} {_in_markdown(cell.inline_detail)}" if cell.detail else text


def _markdown_block(block: object) -> Iterator[str]:
    if isinstance(block, Callout):
        yield f"**{_in_markdown(block.headline)}**"
        yield _in_markdown(" ".join(block.sentences))
    elif isinstance(block, Facts):
        yield f"### {_in_markdown(block.title)}"
        yield "\n".join(f"- {_in_markdown(name)}: {_in_markdown(fact)}" for name, fact in block.facts.items())
    elif isinstance(block, Table):
        rule = ["---" if column < block.label_columns else "---:" for column in range(len(block.headings))]
        rows = [[_cell(cell) for cell in row] for row in block.cells]
        yield f"### {_in_markdown(block.title)}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in [list(map(_in_markdown, block.headings)), rule, *rows])
        yield _in_markdown(block.note)
