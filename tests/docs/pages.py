"""The manual's pages, parsed."""

import functools
import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md")), *sorted(ROOT.glob("examples/*/*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


@functools.cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, kind):
    return [one for token in tokens(page) for one in token.children or () if one.type == kind]


def blocks(page, *languages):
    return [one.content for one in tokens(page) if one.type == "fence" and one.info in languages]


def anchors(page):
    """As GitHub makes them."""
    titles = (
        title
        for mark, title in zip(tokens(page), tokens(page)[1:], strict=False)
        if mark.type == "heading_open"
    )
    return {re.sub(r"[^\w\- ]", "", title.content.lower()).replace(" ", "-") for title in titles}


def first_cells(page, heading):
    """The code in the first column of each table whose first heading is this."""
    found, current = [], None
    for row, cell, text in zip(*(tokens(page)[skip:] for skip in range(3)), strict=False):
        if row.type == "tr_open" and cell.type == "th_open":
            current = text.content
        elif row.type == "tr_open" and current == heading:
            found += [one.content for one in text.children if one.type == "code_inline"]
    return found
