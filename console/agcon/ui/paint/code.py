"""Highlighting. Pygments is slow to import, so the painter asks for this on first use."""

import functools

from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from agcon.ui.paint.themes import Theme


@functools.lru_cache(4)
def syntax_theme(theme: Theme) -> ANSISyntaxTheme:
    return ANSISyntaxTheme(theme.for_code())


def highlighted(source: str, language: str, theme: Theme) -> Text:
    return Syntax("", language, theme=syntax_theme(theme)).highlight(source)
