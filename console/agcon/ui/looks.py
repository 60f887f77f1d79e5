"""Which theme is on the screen: the host's own, or else the operator's."""

import contextlib
import itertools
from typing import Any

from textual.app import App

from agcon.home import Home
from agcon.ui.paint.themes import DEFAULT_THEME, PLAINEST_THEME, Theme, Worn, themes

_FEW_COLOURS = (None, "standard", "windows")


class Looks:
    def __init__(self, app: App[Any], home: Home) -> None:
        self._app, self._file = app, home.data_dir / "theme"
        self._chosen: str | None = None
        self._remembered: str | None = None
        with contextlib.suppress(OSError, ValueError):
            self._remembered = self._file.read_text().strip()
        self._worn: Theme | None = None
        self._numbers = itertools.count()
        self._is_plain = app.no_color or app.console.color_system in _FEW_COLOURS
        for theme in themes().values():
            app.register_theme(Worn(theme, theme.name))

    def choose(self, name: str) -> None:
        self._chosen = name
        with contextlib.suppress(OSError):  # A home that cannot be written says so elsewhere.
            self._file.write_text(name)

    def wear(self, known: dict[str, Theme], configured: str | None, of_host: str | None) -> None:
        names = (of_host, self._chosen, configured, self._remembered, DEFAULT_THEME)
        theme = next(known[name] for name in names if name in known)
        if self._is_plain and not theme.is_transparent:  # Its shades would merge.
            theme = themes()[PLAINEST_THEME]
        if theme is self._worn:
            return
        self._worn, name = theme, theme.name
        if theme is not themes().get(name):
            # Textual makes a CSS class of the name, and notices only a new one.
            name = f"own-{next(self._numbers) % 2}"
            self._app.register_theme(Worn(theme, name))
        if self._app.is_running or theme.is_transparent or not theme.dark:
            self._app.theme = name
        else:  # As dark as Textual's first, so this spares styling and drawing the screen twice.
            self._app.set_reactive(App.theme, name)
            self._app.stylesheet.set_variables(self._app.get_css_variables())
