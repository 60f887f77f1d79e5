"""The settings of a host, which outlast an edit that breaks the file."""

import re
from dataclasses import replace
from pathlib import Path

from agcon.config.settings import Parsed, Settings, SettingsFile
from agcon.home import read_settings
from agcon.model.base import AgentId, Environment
from agcon.model.errors import SettingsError, nearest
from agcon.model.sections import Section, sections
from agcon.runtimes.registry import Registry
from agcon.runtimes.secrets import known

_NOT_ABOUT_AGENTS = ("hosts", "notify", "console", "keys")


class LastGood(SettingsFile):
    """With no good version behind it, a broken file is an error as it is anywhere."""

    def __init__(self, path: Path, runtimes: Registry) -> None:
        super().__init__(path, runtimes)
        self._good: Parsed | None = None
        self._text: str | None = None
        self._fault: str | None = None

    def read(self, environment: Environment) -> Settings:
        settings = super().read(environment)
        if not (self._fault and self._good):
            return settings
        good, text = self._good.text, self._text
        unedited = (
            agent
            for agent in settings.from_file | settings.of_demo
            if text is not None and _bearing_on(agent, text) == _bearing_on(agent, good)
        )
        return replace(settings, fault=f"{self.path}: {self._fault}", unedited=frozenset(unedited))

    def problem(self) -> str | None:
        """Why the settings in force are not those in the file."""
        if self._good is None:
            return None
        self._current()
        fault = self._fault and known.mask().text(self._fault)
        return fault and f"{self.path}: {fault} The last good settings stay in force."

    def edition(self) -> int:
        """Differs whenever the file does."""
        try:
            return hash(read_settings(self.path))
        except SettingsError as error:
            return hash(str(error))

    def _current(self) -> Parsed:
        before, self._text = self._text, None
        try:
            self._text = read_settings(self.path)
            if self._good and self._fault and self._text == before:
                return self._good
            parsed = self._parse(self._text)
        except SettingsError as error:
            if self._good is None:
                raise
            self._fault = str(error)
            return self._good
        self._fault = None
        if parsed.text.strip():  # A file is empty for a moment while some editors save it.
            self._good = parsed
        return parsed


def _bearing_on(agent: AgentId, text: str) -> list[str]:
    """All but the tables that cannot hold a setting which was meant for this agent."""
    return [one.body.strip() for one in sections(text) if not _is_apart(agent, one)]


def _is_apart(agent: AgentId, section: Section) -> bool:
    if re.search(rf"\n\s*\[+\s*(?!{'|'.join(_NOT_ABOUT_AGENTS)})\w", section.body):
        return False  # A broken header, of who knows which table.
    match section.key:
        case ("agents", other):
            return other != agent
        case ("agents", other, *_):  # The slip may be in the agent's name.
            return other != agent and not nearest(other, [agent])
        case (table, *_):
            return table in _NOT_ABOUT_AGENTS
    return False
