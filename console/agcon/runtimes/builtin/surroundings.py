"""Observing the world in which the built-in agent's tools will run."""

import contextlib
import datetime
import shutil
import zoneinfo
from collections.abc import Mapping
from pathlib import Path

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.values import Workspace
from agcon.model.world import Place, World
from agcon.runtimes.builtin.settings import WORKSPACE


def observe(
    agent: Agent, workspace: Workspace, environment: Environment, extra: Mapping[str, str]
) -> World:
    # Never $SHELL: models write POSIX commands, which fish and its kind would misread.
    shell = shutil.which("bash", path=environment.get("PATH")) or "/bin/sh"
    root = Path(workspace.path or "/")
    folders = {WORKSPACE: root} | {k: root / Path(v).expanduser() for k, v in extra.items()}
    now = _now(environment.get("TZ"))
    asks = agent.approval == "ask"
    return World(
        environments={
            name: Place(
                directory=str(folder),
                shell=shell,
                status="ready" if folder.is_dir() else "starting",
            )
            for name, folder in folders.items()
        },
        date=now.date().isoformat(),
        time_zone=now.strftime("%Z (UTC%z)"),
        network="open",
        files="read the workspace freely; all else needs approval" if asks else "read and write",
    )


def _now(zone: str | None) -> datetime.datetime:
    with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        if zone:
            return datetime.datetime.now(zoneinfo.ZoneInfo(zone.removeprefix(":")))
    return datetime.datetime.now().astimezone()
