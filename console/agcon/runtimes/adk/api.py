"""The routes of `adk api_server`, for one user of one app."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from agcon.model.base import JsonObject
from agcon.runtimes.adk import wire
from agcon.runtimes.refusals import words_in
from agcon.runtimes.transport.http import RefusalError, Server, segment

T = TypeVar("T")


class Api:
    """Every method may raise `ServerError`. None retries."""

    def __init__(self, server: Server, app: str, user: str) -> None:
        self.server, self.app, self.user = server, app, user
        self._sessions = f"/apps/{segment(app)}/users/{segment(user)}/sessions"

    async def apps(self) -> list[str]:
        return await self._get("/list-apps", list[str], "list of apps")

    async def tree(self) -> wire.Tree:
        return await self._get(f"/apps/{segment(self.app)}/app-info", wire.Tree, "tree of agents")

    async def sessions(self) -> list[wire.Session]:
        """They come without their events."""
        return await self._get(self._sessions, list[wire.Session], "list of sessions")

    async def session(self, name: str) -> wire.Session | None:
        """None if the server does not have it."""
        try:
            return await self._get(self.path(name), wire.Session, "session")
        except RefusalError as error:
            # A gateway's own 404 says nothing about the session.
            if error.status == 404 and "session not found" in words_in(error.body).lower():
                return None
            raise

    async def create(
        self, name: str, state: JsonObject, events: Sequence[JsonObject]
    ) -> wire.Session:
        body = {"sessionId": name, "state": state, "events": events}
        reply = await self.server.json("POST", self._sessions, body)
        return self._checked(reply, wire.Session, "session")

    @contextlib.asynccontextmanager
    async def run(
        self, session: str, message: wire.Content | None, invocation: str
    ) -> AsyncIterator[AsyncIterator[wire.Event | str]]:
        """Events, and the words of an error that ends them. Leaving the block aborts the run.

        With no message, it resumes the invocation.
        """
        body: JsonObject = {"appName": self.app, "userId": self.user, "sessionId": session}
        body |= {"newMessage": message.sendable()} if message else {"invocationId": invocation}
        async with self.server.stream("POST", "/run_sse", body | {"streaming": True}) as frames:
            yield (self._frame(one) async for one in frames)

    async def artifacts(self, session: str) -> list[str]:
        return await self._get(f"{self.path(session)}/artifacts", list[str], "list of artifacts")

    async def versions(self, session: str, name: str) -> list[int]:
        path = f"{self._artifact(session, name)}/versions"
        return await self._get(path, list[int], "list of versions")

    async def artifact(self, session: str, name: str, version: int) -> wire.Part:
        path = f"{self._artifact(session, name)}/versions/{version}"
        return await self._get(path, wire.Part, "artifact")

    async def save(self, session: str, name: str, artifact: wire.Part) -> None:
        body = {"filename": name, "artifact": artifact.sendable()}
        await self.server.json("POST", f"{self.path(session)}/artifacts", body)

    def path(self, session: str) -> str:
        return f"{self._sessions}/{segment(session)}"

    def _artifact(self, session: str, name: str) -> str:
        return f"{self.path(session)}/artifacts/{'/'.join(map(segment, name.split('/')))}"

    def _frame(self, frame: Any) -> wire.Event | str:
        if isinstance(frame, dict) and "error" in frame and "author" not in frame:
            return self.server.safe(words_in(frame))
        try:
            return wire.Event.model_validate(frame)
        except ValidationError:
            raise self.server.malformed("a frame that is no event", frame) from None

    async def _get(self, path: str, shape: type[T], what: str) -> T:
        reply = await self.server.json("GET", path)
        return await asyncio.to_thread(self._checked, reply, shape, what)  # Sessions grow long.

    def _checked(self, reply: Any, shape: type[T], what: str) -> T:
        try:
            return TypeAdapter(shape).validate_python(reply)
        except ValidationError:
            raise self.server.malformed(f"a reply that is no {what}", reply) from None
