"""Running a command inside a layout."""

import asyncio
import os
import re
import shutil
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterable, Iterator
from pathlib import Path

from agcon.model.base import Environment
from agcon.model.deadlines import within
from agcon.model.errors import SettingsError
from agcon.model.text import one_line
from agcon.runtimes.sandbox import installation
from agcon.runtimes.sandbox.layout import Layout
from agcon.runtimes.sandbox.settings import SandboxSettings

TRIAL_SECONDS = 20

# Credentials come under any name, so it is the harmless variables that are listed.
_INHERITED = re.compile(r"HOME|USER|LOGNAME|PATH|TERM|TZ|LANG|LANGUAGE|LC_\w+|AGCON_HOME")
_FOR_NETWORK = re.compile(r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)", re.IGNORECASE)


def find(agent: str, environment: Environment, layout: Layout | None = None) -> str:
    """Never one that the agent could have put there."""
    if sys.platform != "linux":
        raise SettingsError(f"Agent {agent} asks for a sandbox, which agcon has only on Linux.")
    for folder in filter(os.path.isabs, os.get_exec_path(environment)):
        found = shutil.which("bwrap", path=folder)
        if found and not (layout and layout.can_change(Path(found))):
            return found
    raise SettingsError(
        f"Agent {agent} asks for a sandbox, and bwrap is not on PATH. Install bubblewrap."
    )


class Sandbox:
    def __init__(
        self, agent: str, settings: SandboxSettings, layout: Layout, environment: Environment
    ) -> None:
        """Raises `SettingsError` if there is no bubblewrap, or the layout offers a way out."""
        installation.require_beyond(agent, layout, " Or name its folder in readable_roots.")
        self.layout = layout
        self._agent, self._settings = agent, settings
        self._program = find(agent, environment, layout)
        self._home = environment.get("HOME", "")

    def inherited(self, environment: Environment) -> Environment:
        return {
            name: value
            for name, value in environment.items()
            if _INHERITED.fullmatch(name)
            or name in self._settings.sandbox_env
            or (self._settings.network and _FOR_NETWORK.fullmatch(name))
        }

    def around(self, command: Iterable[str], directory: str) -> list[str]:
        """It does not die with its parent, since a command outlives a crash of agcon's."""
        return [
            self._program,
            *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
            *(["--share-net"] if self._settings.network else []),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
            *self._mounts(),
            *("--remount-ro", "/", "--chdir", os.path.realpath(directory), "--"),
            *command,
        ]

    async def try_out(self, shell: str = "/bin/sh", directory: str = "/") -> None:
        """Raise `SettingsError` unless a command runs in it. A system may forbid namespaces."""
        try:
            trial = await asyncio.create_subprocess_exec(
                *self.around([shell, "-c", ":"], directory),
                stdin=DEVNULL,
                stdout=DEVNULL,
                stderr=PIPE,
                env={},
            )
        except OSError as error:
            raise self._refusal(str(error)) from None
        try:
            _, said = await within(trial.communicate(), TRIAL_SECONDS)
        except TimeoutError:
            raise self._refusal(f"no answer in {TRIAL_SECONDS} s") from None
        finally:
            if trial.returncode is None:
                trial.kill()
        if trial.returncode:
            raise self._refusal(said.decode(errors="replace") or f"status {trial.returncode}")

    def _refusal(self, why: str) -> SettingsError:
        return SettingsError(
            f"Agent {self._agent} asks for a sandbox, and bubblewrap cannot make one here "
            f"({one_line(why, 300)}). It needs unprivileged user namespaces."
        )

    def _mounts(self) -> Iterator[str]:
        layout, emptied = self.layout, []
        home = Path(os.path.realpath(self._home or "/"))
        if home != home.parent and layout.access(home) == "hidden":
            yield from ("--tmpfs", str(home))  # Programs expect to keep their caches somewhere.
        for path in sorted(layout.mounts, key=lambda path: len(path.parts)):
            match layout.mounts[path]:
                case "hidden" if path.is_dir():
                    emptied.append(path)
                    yield from ("--tmpfs", str(path))
                case "hidden":
                    yield from ("--ro-bind", os.devnull, str(path))
                case access:
                    yield from ("--bind" if access == "write" else "--ro-bind", *[str(path)] * 2)
        for name, target in layout.links.items():
            if not any(folder in layout.links for folder in name.parents):
                yield from ("--symlink", str(target), str(name))
        for path in emptied:
            yield from ("--remount-ro", str(path))
