"""What only a thread's file tells: its world state, and commands that got no item."""

import asyncio
import base64
import json
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from agcon.model.values import ToolResult
from agcon.model.world import Files, Network, Place, World
from agcon.runtimes.codex import calls, wire
from agcon.runtimes.codex.connection import Connection
from agcon.runtimes.transport.jsonrpc import RpcError

LARGEST_FETCH = 16 * 2**20
"""A server sends a file only whole, so a larger one is not asked for again."""

_WANTED = re.compile(rb'"type": ?"(world_state|task_started|token_count|function_call\w*)"')
_CUT_SHORT = ToolResult(outcome="cancelled", output=calls.RAN_IN_PART)


class Unannounced(NamedTuple):
    """A command that the sandbox, a rule or an interrupt stopped before Codex had told of it."""

    call: str
    command: str
    result: ToolResult


class Rollout:
    """A pure fold over the file's lines."""

    def __init__(self, opened: wire.Opened, world: World | None) -> None:
        self.world = world
        self.usage: list[wire.Usage] = []
        self._network, self._files = _permissions(opened)
        self._turn: str | None = None
        self._commands: dict[str, str] = {}

    def feed(self, data: bytes, turns: Container[str]) -> Iterator[Unannounced]:
        """Commands and usage are taken only from `turns`. Lines that make no sense are passed."""
        for line in filter(_WANTED.search, data.split(b"\n")):
            try:
                record = json.loads(line)
                if self._turn in turns and (command := self._work(record)):
                    yield command
                self._context(record)
            except (ValueError, ValidationError, RecursionError):
                continue

    def cut_short(self) -> Iterator[Unannounced]:
        """After a stop: the commands for which the file has no result."""
        commands, self._commands = self._commands, {}
        return (Unannounced(call, command, _CUT_SHORT) for call, command in commands.items())

    def _context(self, record: Any) -> None:
        match record:
            case {"type": "event_msg", "payload": {"type": "task_started", "turn_id": str(turn)}}:
                self._turn = turn
            case {"type": "world_state", "payload": {"state": {"environments": dict(told)}} as one}:
                self.world = self._advanced(None if one.get("full") else self.world, told)
            case {"type": "world_state"} if self.world:  # The permissions may be what changed.
                self.world = self._advanced(self.world, {})

    def _work(self, record: Any) -> Unannounced | None:
        match record.get("payload") if isinstance(record, dict) else None:
            case {"name": "exec_command", "call_id": str(call), "arguments": str(arguments)}:
                match json.loads(arguments):
                    case {"cmd": str(command)}:
                        self._commands[call] = command
            case {"call_id": str(call), "output": str(output)} if call in self._commands:
                command = self._commands.pop(call)
                return Unannounced(call, command, result) if (result := _failure(output)) else None
            case {"type": "token_count", "info": dict(info)}:
                counts = {
                    "total": info.get("total_token_usage"),
                    "last": info.get("last_token_usage"),
                }
                self.usage.append(wire.Usage.model_validate(counts))
        return None

    def _advanced(self, before: World | None, told: dict[str, Any]) -> World:
        """After the first, a state holds only what changed, with null for what is gone."""
        places = dict(before.environments) if before else {}
        changed = told.get("environments")
        for name, place in changed.items() if isinstance(changed, dict) else ():
            old = places.pop(name, Place(directory="", shell="", status="ready"))
            if isinstance(place, dict):
                ready = place.get("status", old.status) in ("available", "ready")
                places[name] = Place(
                    directory=place.get("cwd") or old.directory,
                    shell=place.get("shell") or old.shell,
                    status="ready" if ready else "starting",
                )
        return World(
            environments=places,
            date=told.get("current_date") or (before.date if before else "unknown"),
            time_zone=told.get("timezone") or (before.time_zone if before else "unknown"),
            network=self._network,
            files=self._files,
        )


class Tail:
    """The lines that are new, from the disk or from the server. The file is only ever read."""

    def __init__(self, connection: Connection, path: str | None, *, from_start: bool) -> None:
        self.too_long = False
        self._connection, self._path, self._offset = connection, path, 0
        if path and not from_start and not connection.shared and Path(path).exists():
            self._offset = Path(path).stat().st_size

    async def read(self) -> bytes:
        if self._path is None:
            return b""
        try:
            data = await (self._fetch() if self._connection.shared else self._from_disk())
        except (OSError, RpcError):  # Codex makes it with the first turn.
            return b""
        whole = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole)
        return whole

    async def _fetch(self) -> bytes:
        match await self._connection.request("fs/readFile", path=self._path):
            case {"dataBase64": str(encoded)}:
                data = base64.b64decode(encoded)
                self.too_long = len(data) > LARGEST_FETCH
                return data[self._offset :]
        return b""

    async def _from_disk(self) -> bytes:
        def rest() -> bytes:
            with Path(self._path or "").open("rb") as file:
                file.seek(self._offset)
                return file.read()

        return await asyncio.to_thread(rest)


def _permissions(opened: wire.Opened) -> tuple[Network, Files]:
    sandbox = opened.sandbox
    if sandbox.type not in ("readOnly", "workspaceWrite"):
        return ("ask", "each") if opened.approval_policy == "untrusted" else ("auto", "auto")
    network: Network = "auto" if sandbox.network_access is True else "closed"
    return network, "read" if sandbox.type == "readOnly" else "workspace"


def _failure(output: str) -> ToolResult | None:
    if exited := calls.exit_in(output):
        return exited if exited.outcome == "error" else None
    if "Process running" in output or "Success." in output:
        return None
    return _CUT_SHORT if "aborted" in output else ToolResult(outcome="error", output=output)
