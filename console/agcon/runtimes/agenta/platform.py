"""Agenta's platform API: what it keeps of sessions, and the two things that it does to them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from agcon.model.base import Frozen
from agcon.model.errors import SettingsError
from agcon.runtimes.agenta import wire
from agcon.runtimes.transport.http import CutError, Server, segment

REPLY_SECONDS = 30
PAGE = 100
MOST_SESSIONS = 2_000

R = TypeVar("R", bound=Frozen)


class Flags(Frozen):
    is_running: bool | None = None


class Session(Frozen):
    session_id: str
    name: str | None = None
    flags: Flags | None = None
    turn_id: str | None = None
    created_at: str | None = None
    updated_at: str | None = None

    @property
    def running(self) -> bool:
        return bool(self.flags and self.flags.is_running)

    def is_past(self, turn: str) -> bool:
        return self.turn_id not in (None, turn)


class Record(Frozen):
    record_id: str
    timestamp: str | None = None
    record_type: str | None = None
    record_source: str | None = None
    attributes: Any = None
    turn_id: str | None = None

    @property
    def event(self) -> wire.Event:
        """Raises `ValueError` if it is malformed."""
        own = self.attributes.get("type") if isinstance(self.attributes, dict) else None
        return wire.event_of({"type": self.record_type or own, "data": self.attributes})


class Interaction(Frozen):
    id: str
    session_id: str
    token: str
    status: str | None = None


class Mount(Frozen):
    id: str
    name: str | None = None
    slug: str | None = None


class File(Frozen):
    path: str
    size: int | None = Field(default=None, ge=0)
    is_folder: bool = False
    mtime: float | str | None = None
    etag: str | None = None


class Platform:
    """Methods raise `ServerError`."""

    def __init__(self, server: Server, query: dict[str, str]) -> None:
        self.address = server.address
        self._server, self._query = server, query

    async def sessions(self, page: int = PAGE) -> AsyncGenerator[Session, None]:
        """The latest first."""
        window: dict[str, Any] = {"limit": page}
        seen: set[str] = set()
        while len(seen) < MOST_SESSIONS:
            body = {"include_ended": True, "windowing": window}
            reply = await self._ask("POST", "/sessions/query", body)
            rows = self._rows(reply, "sessions", Session)
            new = {one.session_id: one for one in rows if one.session_id not in seen}
            seen.update(new)
            for one in new.values():
                yield one
            match reply:
                case {"windowing": {"next": str()} as following} if new:
                    window = {**following, "limit": page}
                case _:
                    return

    async def session(self, session: str) -> Session | None:
        reply = await self._ask("GET", "/sessions/streams/", session_id=session)
        if isinstance(reply, dict) and not reply.get("stream"):
            return None
        return self._rows({"stream": [_member(reply, "stream")]}, "stream", Session)[0]

    async def records(self, session: str) -> Sequence[Record]:
        reply = await self._ask("POST", "/sessions/records/query", {"session_id": session})
        return self._rows(reply, "records", Record)

    async def interactions(self, session: str) -> dict[str, Interaction]:
        """By token."""
        body = {"query": {"session_id": session}}
        reply = await self._ask("POST", "/sessions/interactions/query", body)
        return {one.token: one for one in self._rows(reply, "interactions", Interaction)}

    async def waiting(self) -> set[str]:
        """The sessions in which a request is open."""
        body = {"query": {"status": "pending", "actionable_only": True}}
        reply = await self._ask("POST", "/sessions/interactions/query", body)
        return {one.session_id for one in self._rows(reply, "interactions", Interaction)}

    async def respond(self, interaction: Interaction, answer: dict[str, Any]) -> None:
        """The platform then starts the next turn itself. It refuses a second answer with 409."""
        path = f"/sessions/interactions/{segment(interaction.id)}/respond"
        await self._ask("POST", path, {"answer": answer})

    async def cancel(self, session: str) -> None:
        await self._ask("POST", "/sessions/streams/", {"session_id": session})

    async def mounts(self, session: str) -> Sequence[Mount]:
        reply = await self._ask("GET", "/sessions/mounts/", session_id=session)
        return self._rows(reply, "mounts", Mount)

    async def files(self, mount: str, folder: str) -> Sequence[File]:
        query = {"path": folder} if folder else {}
        reply = await self._ask("GET", f"/mounts/{segment(mount)}/files", None, **query)
        return self._rows(reply, "files", File)

    def download(self, mount: str, path: str) -> AsyncIterator[bytes]:
        route = f"/mounts/{segment(mount)}/files/download"
        return self._server.download(route, query=self._query | {"path": path})

    async def schema(self, name: str) -> Any:
        reply = await self._ask("GET", f"/workflows/catalog/types/{segment(name)}")
        return _member(_member(reply, "type"), "json_schema")

    async def _ask(self, method: str, route: str, body: object = None, **query: str) -> Any:
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                return await self._server.json(method, route, body, query=self._query | query)
        except TimeoutError:
            raise CutError(f"{self.address} did not answer in {REPLY_SECONDS} s.") from None

    def _rows(self, reply: Any, name: str, kind: type[R]) -> list[R]:
        rows = _member(reply, name)
        if rows is None and isinstance(reply, dict) and not reply.get("count", True):
            return []
        if not isinstance(rows, list):
            raise self._server.malformed(f"a reply with no {name}", reply)
        try:
            return [kind.model_validate(row) for row in rows]
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (name, *first["loc"])))
            raise self._server.malformed(f"a reply with a fault at {where}", first["msg"]) from None


def none_for(agent: str, wish: str) -> SettingsError:
    """`wish` follows "cannot"."""
    return SettingsError(
        f"Agent {agent} cannot {wish}: that takes Agenta's platform API, and it has no "
        "platform_url. Set it to the address that ends in /api."
    )


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
