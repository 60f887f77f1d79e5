"""What the scenarios of one subject share: a private home, its host, and the scripted models."""

import asyncio
import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from agcon.sdk import Client, Home, HostUnreachableError, commands
from agcon_conformance.server import ModelServer
from agcon_conformance.steps import Json
from agcon_conformance.subject import Subject
from agcon_conformance.waiting import PATIENCE_SECONDS, is_alive, until

PRICE = {"input": 2.0, "cached_input": 0.5, "output": 8.0}
_INHERITED = ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH")


class Stage:
    def __init__(self, folder: Path, subject: type[Subject]) -> None:
        self.folder = folder.resolve()
        self.home = Home.under(self.folder / "home")
        self.home.prepare()
        for name in ("user", "subject"):
            (self.folder / name).mkdir()
        self._variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._variables |= {"HOME": str(self.folder / "user")}
        self._variables |= {"AGCON_HOME": str(self.home.data_dir)}
        with contextlib.ExitStack() as undo, self.environment():
            self.model = undo.enter_context(contextlib.closing(ModelServer()))
            self.peer_model = undo.enter_context(contextlib.closing(ModelServer()))
            undo.callback(self._end_processes)
            self.subject = subject(self.folder / "subject", self.model)
            undo.callback(self.subject.close)
            undo.callback(self._stop_host)
            self.model.aside = self.subject.aside
            self.table = self.subject.agent()
            self._variables |= self.subject.environment()
            self._undo = undo.pop_all()

    def environment(self) -> contextlib.AbstractContextManager[object]:
        """A client sends its process's variables, and the user's keys must not be among them."""
        scope: contextlib.AbstractContextManager[object]
        scope = mock.patch.dict(os.environ, self._variables, clear=True)
        return scope

    def configure(self, agents: Mapping[str, Json]) -> None:
        tables = {"prices": {self.subject.model_name: PRICE}, "agents": agents}
        lines = [f"{name} = {_toml(table)}" for name, table in tables.items()]
        self.home.settings.write_text("\n".join(lines), encoding="utf-8")

    def call(self, command: Any, *, start: bool = True) -> Any:
        """Send one command on a connection of its own, as the command line does."""

        async def call() -> Any:
            async with await Client.connect(self.home, start=start) as client:
                return await asyncio.wait_for(client.call(command), PATIENCE_SECONDS)

        with self.environment():
            return asyncio.run(call())

    def host(self) -> psutil.Process:
        return psutil.Process(self.call(commands.Status()).pid)

    def host_log(self) -> str:
        log = self.home.host_log
        return log.read_text(errors="replace") if log.exists() else ""

    def close(self) -> None:
        self._undo.close()

    def _stop_host(self) -> None:
        with contextlib.suppress(HostUnreachableError, TimeoutError, psutil.Error):
            host = psutil.Process(self.call(commands.Status(), start=False).pid)
            self.call(commands.Shutdown(mode="force"), start=False)
            with contextlib.suppress(AssertionError):  # What is left is killed next.
                until(lambda: not is_alive(host), "the host to exit", seconds=5)

    def _end_processes(self) -> None:
        """Only what was started on this stage has its home in the environment."""
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                ours = process.environ().get("AGCON_HOME") == str(self.home.data_dir)
                if ours and process.pid != os.getpid():
                    process.kill()


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(os.fspath(value) if isinstance(value, Path) else value, ensure_ascii=False)
