"""Markdown from a model, as Rich can draw it. Nothing in it is hidden, fetched or linked."""

from collections.abc import Iterable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import box, markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.syntax import Syntax
from rich.table import Table

from agcon.model.text import inert
from agcon.ui.paint.code import syntax_theme
from agcon.ui.paint.themes import Theme

_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["strikethrough", "table"])
    .disable(["image", "reference"])
)
_BLANK = markdown.Markdown("", hyperlinks=False)


class _Heading(markdown.Heading):
    LEVEL_ALIGN = {}


class _CodeBlock(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme=self.theme, word_wrap=True)


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.box, table.show_edge = box.SIMPLE_HEAD, False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class Markdown(markdown.Markdown):
    elements = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _CodeBlock,
        "code_block": _CodeBlock,
        "table_open": _Table,
    }

    def __init__(self, text: str, theme: Theme) -> None:
        vars(self).update(vars(_BLANK))  # Rich's own would build a parser, for each paragraph.
        # Rich hands the theme on to `Syntax`, which takes an object as well as a name.
        self.code_theme = syntax_theme(theme)  # type: ignore[assignment]
        self.parsed = _PARSER.parse(inert(text))
        _tame(self.parsed)


def _tame(tokens: Iterable[Token]) -> None:
    """Keep line breaks, and disarm what character references and escaped links decode to."""
    for token in tokens:
        token.content = inert(token.content)
        if token.type == "softbreak":
            token.type = "hardbreak"
        _tame(token.children or ())
