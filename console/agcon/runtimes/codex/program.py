"""Finding Codex, and refusing one that is too old."""

import functools
import importlib
import re
import subprocess
from pathlib import Path

from agcon.model.base import AgentId, Environment
from agcon.model.errors import SettingsError
from agcon.runtimes.codex.settings import DEFAULT_COMMAND, CodexSettings

OLDEST = (0, 167, 0)
INSTALL = "Install it with `npm install -g @openai/codex` or `pip install 'agcon[codex]'`"
VERSION_SECONDS = 3

_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)")


def find(agent: AgentId, settings: CodexSettings, caller: Environment) -> str:
    """The program on PATH, or else the one that the `codex` extra brings."""
    try:
        return settings.program(agent, caller, INSTALL)
    except SettingsError:
        if settings.command[0] == DEFAULT_COMMAND[0] and (bundled := _bundled()):
            return bundled
        raise


def require_recent(agent: AgentId, settings: CodexSettings, caller: Environment) -> None:
    """Behind a wrapper with arguments, the version shows only in the server's greeting."""
    path = find(agent, settings, caller)
    if len(settings.command) == 1:
        search = (caller | settings.env).get("PATH", "")
        require_version(agent, _version_line(path, Path(path).stat().st_mtime_ns, search))


def require_version(agent: AgentId, words: str) -> None:
    found = _VERSION.search(words)
    # A build from source calls itself 0.0.0.
    if found and (0, 0, 0) < tuple(map(int, found.groups())) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise SettingsError(
            f"Agent {agent} needs Codex {oldest} or later, and has {found[0]}. {INSTALL}."
        )


def _bundled() -> str | None:
    try:
        return str(importlib.import_module("codex_cli_bin").bundled_codex_path())
    except (ImportError, OSError):
        return None


@functools.lru_cache(maxsize=16)
def _version_line(path: str, modified: int, search: str) -> str:
    """`modified` is part of the cache's key. With this home, Codex writes in none."""
    try:
        return subprocess.run(
            [path, "--version"],
            env={"PATH": search, "CODEX_HOME": "/dev/null"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=VERSION_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
