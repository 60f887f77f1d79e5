"""Observing the world in which the built-in agent's tools will run."""

import contextlib
import datetime
import os
import re
import shutil
import zoneinfo
from collections.abc import Mapping
from pathlib import Path

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.values import Workspace
from agcon.model.world import Confinement, Place, World
from agcon.runtimes.builtin.settings import WORKSPACE
from agcon.runtimes.sandbox.settings import SandboxSettings

_FIXED_ZONE = re.compile(r"<?([A-Za-z]{3,}|(?<=<)[-+\w]+)>?([-+]?)(\d\d?)(?::(\d\d))?")


def observe(
    agent: Agent, workspace: Workspace, environment: Environment, extra: Mapping[str, str]
) -> World:
    # Never $SHELL: models write POSIX commands, which fish and its kind would misread.
    settings = SandboxSettings.of(agent)
    sandbox = _confinement(settings)
    programs = os.defpath if sandbox else environment.get("PATH", os.defpath)
    shell = shutil.which("bash", path=programs) or "/bin/sh"
    root = Path(workspace.path or "/")
    folders = {name: root / expand_home(path, environment) for name, path in extra.items()}
    now = datetime.datetime.now(_zone(environment.get("TZ")))
    return World(
        environments={
            name: Place(
                directory=str(folder),
                shell=shell,
                status="ready" if _is_ready(folder) else "starting",
            )
            for name, folder in ({WORKSPACE: root} | folders).items()
        },
        date=now.date().isoformat(),
        time_zone=now.strftime("%Z (UTC%z)"),
        network="closed" if sandbox and not settings.network else agent.approval,
        files=agent.approval,
        sandbox=sandbox,
    )


def expand_home(path: str, environment: Environment) -> Path:
    """`~` is the caller's home, which need not be the worker's."""
    if path.partition("/")[0] == "~" and environment.get("HOME"):
        return Path(environment["HOME"] + path[1:])
    with contextlib.suppress(RuntimeError):  # No such user: a shell leaves that as it is too.
        return Path(path).expanduser()
    return Path(path)


def _confinement(settings: SandboxSettings) -> Confinement | None:
    if not settings.sandbox:
        return None
    return Confinement(
        writes=settings.sandbox == "workspace",
        readable_roots=settings.readable_roots,
        writable_roots=settings.writable_roots,
    )


def _is_ready(folder: Path) -> bool:
    try:
        return folder.is_dir()
    except OSError:
        return False


def _zone(name: str | None) -> datetime.tzinfo:
    """As the caller's commands see it. This process's own `TZ` is that of whoever started it."""
    with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        name = "/etc/localtime" if name is None else name.removeprefix(":")
        if fixed := _FIXED_ZONE.fullmatch(name):  # POSIX counts westwards, as in JST-9.
            label, sign, hours, minutes = fixed.groups()
            west = datetime.timedelta(hours=int(hours), minutes=int(minutes or 0))
            return datetime.timezone(west if sign == "-" else -west, label)
        if not name.startswith("/"):
            return zoneinfo.ZoneInfo(name)
        with Path(name).open("rb") as file:
            return zoneinfo.ZoneInfo.from_file(file)
    return datetime.UTC
