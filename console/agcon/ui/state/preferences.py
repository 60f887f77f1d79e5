"""What the operator's own files say of the console. A broken edit leaves what was there."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from agcon.home import Home
from agcon.model.errors import SettingsError, suggest
from agcon.model.hosts import Remote
from agcon.model.preferences import ConsoleKeys, NotifyKeys
from agcon.model.tables import Table
from agcon.protocol.hosts import configured_hosts
from agcon.protocol.settings import client_settings
from agcon.ui.paint.theme_files import read_theme
from agcon.ui.paint.themes import themes
from agcon.ui.state.keymap import Keymap


class _Tables(Table):
    console: ConsoleKeys = Field(default_factory=ConsoleKeys)
    notify: NotifyKeys = Field(default_factory=NotifyKeys)
    keys: dict[str, Any] = Field(default_factory=dict)


class Preferences:
    def __init__(self, home: Home, keymap: Keymap) -> None:
        self.keymap = keymap
        self.console, self.notify = ConsoleKeys(), NotifyKeys()
        self.hosts: tuple[Remote, ...] = ()
        self.themes = dict(themes())
        self.problems: list[str] = []
        self._home = home
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Read the files again if any has been saved. Returns whether one had."""
        before, self._stamps = self._stamps, dict(self._stamp_all())
        if self._stamps == before:
            return False
        self.problems = []
        self._read_themes()
        with self._forgiving():
            self.hosts = configured_hosts(self._home)
        with self._forgiving():
            tables = client_settings(self._home, _Tables)
            self.console, self.notify = tables.console, tables.notify
            problems = [*self.keymap.rebind(tables.keys), *self._missing_themes()]
            self.problems += (f"{self._home.settings}: {problem}" for problem in problems)
        return True

    def _stamp_all(self) -> Iterator[tuple[Path, tuple[int, ...]]]:
        paths = [self._home.settings]
        with contextlib.suppress(OSError):
            paths += sorted((self._home.config_dir / "themes").glob("[!.]*.toml"))
        for path in paths:
            with contextlib.suppress(OSError):
                status = path.stat()
                yield path, (status.st_ctime_ns, status.st_size, status.st_ino)

    def _read_themes(self) -> None:
        before, self.themes = self.themes, dict(themes())
        for path in (path for path in self._stamps if path != self._home.settings):
            if path.stem in before:
                self.themes[path.stem] = before[path.stem]
            with self._forgiving():
                self.themes[path.stem] = read_theme(path)

    def _missing_themes(self) -> Iterator[str]:
        named = {"console": self.console.theme} | {f"hosts.{h.name}": h.theme for h in self.hosts}
        for table, name in named.items():
            if name is not None and name not in self.themes:
                yield f"{table}.theme: there is no theme '{name}'. {suggest(name, self.themes)}"

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except SettingsError as error:
            if str(error) not in self.problems:
                self.problems.append(str(error))
