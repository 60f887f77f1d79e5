"""One pi process: its commands, its events, and the dialogs through which extensions ask."""

import asyncio
import contextlib
import json
import logging
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from agcon.model.base import JsonObject
from agcon.model.deadlines import within
from agcon.model.errors import SettingsError
from agcon.model.outside_json import read_json
from agcon.runtimes.pi import version, wire
from agcon.runtimes.pi.settings import Launch
from agcon.runtimes.transport.child import Child
from agcon.runtimes.transport.jsonrpc import INTERNAL_ERROR, Peer
from agcon.runtimes.transport.program import start_program

VERSION_SECONDS = 30
_WAITING_DIALOGS = ("select", "confirm", "input", "editor")

log = logging.getLogger(__name__)


class Listener(Protocol):
    def event(self, event: wire.Event | None) -> None:
        """None stands for an event that is only a sign of life."""

    async def request(self, request: wire.Request) -> JsonObject | None:
        """Answer our extension. At None, or an exception, it aborts the turn."""

    async def dialog(self, dialog: wire.Dialog) -> JsonObject | None:
        """Answer another extension."""


class Dialect(Peer):
    """pi's commands, responses, dialogs and events, as the four messages of JSON-RPC."""

    def outgoing(self, fields: dict[str, Any]) -> dict[str, Any]:
        if "method" in fields:
            return {"id": fields.get("id"), "type": fields["method"], **fields["params"]}
        answer = fields.get("result") or {"cancelled": True}
        return {"id": fields["id"], "type": "extension_ui_response", **answer}

    def incoming(self, message: Any) -> Any:
        match message:
            case {"type": "response", "success": True}:
                return {"id": message.get("id"), "result": message.get("data")}
            case {"type": "response"}:
                error = {"code": INTERNAL_ERROR, "message": str(message.get("error"))}
                return {"id": message.get("id"), "error": error}
            case {"type": "extension_ui_request", "method": method} if method in _WAITING_DIALOGS:
                return {"id": message.get("id"), "method": method, "params": message}
            case {"type": str(kind)}:
                return {"method": kind, "params": message}
        return None


class Connection:
    can_restore = True
    child: Child

    def __init__(self, launch: Launch, session: Path) -> None:
        self.launch, self.session = launch, session
        self.listener: Listener | None = None
        self._setup: JsonObject = {}
        self._is_ready = False
        self._complaint = ""

    async def spawn(self) -> None:
        launch = self.launch
        command = [*launch.program, *launch.options, "--session", str(self.session)]
        self.child = await start_program(
            command, launch.cwd, launch.environment, self._answer, self._hear, Dialect
        )

    async def command(self, kind: str, **fields: object) -> Any:
        return await self.child.peer.request(kind, fields)

    async def set_up(self, agent: str, setup: JsonObject) -> None:
        """Raises `SettingsError` unless our extension answers. Without it, pi asks nobody."""
        if not self._is_ready:
            listed = (await self.command("get_commands"))["commands"]
            ours = [one for one in listed if one.get("name") == wire.NAME]
            if not ours:  # Then the command below would go to the model as a prompt.
                raise SettingsError(_unguarded(agent, "it did not load agcon's extension"))
            version.require_recent(agent, version.version_in(ours[0].get("description", "")))
        self._setup, self._is_ready, self._complaint = setup, False, "it gave no answer"
        await self.command("prompt", message=f"/{wire.NAME}")
        if not self._is_ready:
            raise SettingsError(_unguarded(agent, f"agcon's extension failed ({self._complaint})"))

    async def reported_version(self) -> str | None:
        """For a pi that would not start, as an old one does not with our extension."""
        with contextlib.suppress(OSError, TimeoutError):
            process = await asyncio.create_subprocess_exec(
                *(*self.launch.program, "--version"),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                cwd=self.launch.cwd,
                env=self.launch.environment,
            )
            try:
                printed, _ = await within(process.communicate(), VERSION_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
            if process.returncode == 0:
                return version.version_in(printed.decode(errors="replace"))
        return None

    async def close(self) -> None:
        await self.child.close()

    def _hear(self, kind: str, frame: object) -> None:
        event = parse_event(frame)
        if isinstance(event, wire.ExtensionFailed) and not self._is_ready:
            self._complaint = event.error
        if self.listener:
            self.listener.event(event)

    async def _answer(self, _method: str, frame: object) -> JsonObject | None:
        dialog = wire.Dialog.model_validate(frame)
        if (dialog.method, dialog.title) != ("input", wire.NAME):
            return await self.listener.dialog(dialog) if self.listener else None
        request = wire.AnyRequest.model_validate(read_json(dialog.placeholder or "null")).root
        if request.kind in ("setup", "ready"):
            self._is_ready = request.kind == "ready"
            return {"value": json.dumps(self._setup)}
        answer = await self.listener.request(request) if self.listener else None
        return None if answer is None else {"value": json.dumps(answer)}


def parse_event(frame: object) -> wire.Event | None:
    try:
        return wire.AnyEvent.model_validate(frame).root
    except ValidationError as error:
        if (fault := error.errors()[0])["type"] != "union_tag_invalid":
            log.warning("Ignored an event of pi's: %s at %s", fault["msg"], fault["loc"])
        return None


def _unguarded(agent: str, why: str) -> str:
    return (
        f"Agent {agent} was not started, because pi would run tools without asking: {why}. "
        f"Check agents.{agent}.command. agcon is tested with pi {version.OLDEST}."
    )
