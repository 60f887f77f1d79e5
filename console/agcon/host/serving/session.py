"""One client's connection. Whatever it sends or fails to read harms only itself."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from pydantic import ValidationError
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from agcon.host.commands.understanding import command_from
from agcon.host.recording.abridging import unabridged
from agcon.host.recording.journal import Caller, Live
from agcon.host.service import Service
from agcon.host.serving.premises import Premises
from agcon.model.base import ConversationId, Frozen, encoded
from agcon.model.errors import AgconError, ForbiddenError
from agcon.model.hosts import HEARTBEAT_SECONDS, Role
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol import frames, results
from agcon.protocol.elsewhere import ListElsewhere
from agcon.protocol.files import FileQuery, ReadOutput, SearchOutput
from agcon.protocol.folders import FindInFolder
from agcon.protocol.heartbeat import Heeding
from agcon.protocol.hosting import HostingCommand
from agcon.protocol.rights import may_watch
from agcon.protocol.setup import SetupCommand
from agcon.protocol.spending import SpendingQuery
from agcon.protocol.tasks import TaskCommand
from agcon.protocol.tokens import Token
from agcon.protocol.traces import TraceQuery
from agcon.runtimes.secrets import known
from agcon.store import log as event_log

BACKLOG_BYTES = 64 * 2**20
MOST_REQUESTS = 256
CATCH_UP_RECORDS = 500
HELLO_SECONDS = 30
ACKNOWLEDGE_SECONDS = 10

log = logging.getLogger(__name__)


class Peer(Heeding, ServerConnection):
    pass


@dataclass(frozen=True)
class Pass:
    """What let a client in over TCP. On the Unix socket, being the host's user is enough."""

    token: Token
    still_holds: Callable[[], bool]


class Session:
    def __init__(
        self, service: Service, premises: Premises, socket: Peer, pass_: Pass | None
    ) -> None:
        self._service, self._premises, self._socket, self._pass = service, premises, socket, pass_
        self._role: Role = "watch"
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._backlog = 0
        self._following: dict[ConversationId, Callable[[frames.Appended], None]] = {}
        self._leave_files: dict[ConversationId, Callable[[], None]] = {}
        self._room = asyncio.Semaphore(MOST_REQUESTS)

    async def serve(self) -> None:
        self._service.clients += 1
        try:
            await self._converse()
        except* ConnectionClosed:
            pass
        except* (ValidationError, TimeoutError):
            await self._socket.hang_up(CloseCode.PROTOCOL_ERROR, "That is not an agcon frame.")
        finally:
            self._service.clients -= 1
            self._service.used()
            self._service.feed.watchers.discard(self)
            for conversation in list(self._following):
                self._unfollow(conversation)

    def push(self, frame: Frozen) -> None:
        """Queue a frame. A client that falls too far behind is dropped, and catches up later."""
        if self._has_room():
            data = encoded(frame)
            self._backlog += len(data)
            self._outbox.put_nowait(data)

    async def flush(self) -> None:
        await self._outbox.join()

    async def acknowledge(self) -> bool:
        if self._role == "operate":
            with contextlib.suppress(ConnectionClosed, TimeoutError):
                async with asyncio.timeout(ACKNOWLEDGE_SECONDS):
                    await self.flush()
                    await (await self._socket.ping())
                    return True
        return False

    async def hang_up(self, code: int, reason: str) -> None:
        await self._socket.hang_up(code, reason)

    def _has_room(self) -> bool:
        if self._backlog > BACKLOG_BYTES:
            self._socket.transport.abort()
        return self._backlog <= BACKLOG_BYTES

    async def _converse(self) -> None:
        async with asyncio.timeout(HELLO_SECONDS):
            if (hello := await self._greet()) is None:
                return
        if self._pass:
            caller = Caller(self._pass.token.name, dict(os.environ))
        else:
            environment = dict(os.environ) if hello.environment is None else hello.environment
            caller = Caller(hello.operator, environment)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_forever())
            tasks.create_task(self._until_gone(hello.heartbeat_s))
            while True:
                request = frames.Envelope.model_validate_json(await self._socket.recv())
                await self._room.acquire()
                tasks.create_task(self._reply(request, caller))

    async def _greet(self) -> frames.Hello | None:
        """None if no version suits both. The welcome then tells the client which would."""
        text = await self._socket.recv()
        agreed = frames.Greeting.model_validate_json(text).agreed()
        hello = frames.Hello.model_validate_json(text) if agreed else None
        if hello and not hello.watch_only:
            self._role = self._pass.token.role if self._pass else "operate"
        terms = {"protocol": agreed or frames.PROTOCOL, "oldest_protocol": frames.OLDEST_PROTOCOL}
        standing = {"role": self._role, "settings_problem": self._service.settings_problem()}
        welcome = self._service.welcome.model_copy(update=terms | standing)
        await self._socket.send(welcome.model_dump_json())
        return hello

    async def _until_gone(self, heartbeat: float | None) -> NoReturn:
        """Reading would not notice while the client has as many requests open as it may."""
        if heartbeat or self._pass:
            await self._socket.beat(heartbeat or HEARTBEAT_SECONDS)
        await self._socket.wait_closed()
        raise ConnectionClosed(None, None)

    async def _send_forever(self) -> None:
        while True:
            data = await self._outbox.get()
            self._backlog -= len(data)  # One long frame on a slow link is not falling behind.
            await self._socket.send(data, text=True)
            self._outbox.task_done()

    async def _reply(self, request: frames.Envelope, caller: Caller) -> None:
        try:
            self._require_right(command := command_from(request.command))
            async with self._service.answering(command):
                command = await self._service.in_full(command)
                result = await self._carry_out(command, caller, request.request_id)
            if isinstance(result, Summary) and result.answer_in:
                result = await self._service.journal.reader.run(unabridged, result)
            self.push(frames.Reply(id=request.id, result=result))
        except Exception as error:
            if not isinstance(error, AgconError):
                log.exception("Could not carry out a command")
                error = AgconError(f"The host hit a fault ({error}). See `agcon host logs`.")
            fault = frames.Fault(code=error.code, message=known.mask().text(str(error)))
            self.push(frames.Reply(id=request.id, error=fault))
        finally:
            self._room.release()

    def _require_right(self, command: c.Command) -> None:
        if self._pass and not self._pass.still_holds():
            raise ForbiddenError("The token was revoked or changed.")
        if self._role != "operate" and not may_watch(command):
            by_token = self._pass and self._pass.token.role == "watch"
            who = (
                f"The token '{self._pass.token.name}'" if self._pass and by_token else "This client"
            )
            raise ForbiddenError(f"{who} may only watch, so the host refused `{command.type}`.")

    async def _carry_out(self, command: c.Command, caller: Caller, request: str | None) -> Frozen:
        service = self._service
        if isinstance(command, c.Change):
            if not service.changes.is_under_way(request):
                service.require_open_for(command)
            return await service.changes.make(command, caller, request)
        if isinstance(command, c.KeepingCommand):
            return await service.keeper.answer(command, caller)
        if isinstance(command, TaskCommand):
            return await service.tasks(command, caller)
        if isinstance(command, HostingCommand):
            return await self._premises.answer(command)
        if isinstance(command, SetupCommand):
            by_token = self._pass is not None
            return await service.setup.answer(command, caller.environment, by_token=by_token)
        if isinstance(command, TraceQuery):
            live = await service.journal.load(command.conversation, caller)
            return await service.traces.answer(live, command)
        if isinstance(command, FileQuery | FindInFolder | ReadOutput | SearchOutput | c.Follow):
            service.notice(caller.environment)
        if isinstance(command, FindInFolder):
            return await service.workspaces.find_in_folder(command)
        if isinstance(command, FileQuery):
            live = await service.journal.load(command.conversation, caller)
            return await service.workspaces.answer(live, command)
        if isinstance(command, SpendingQuery):
            return await service.accounts.answer(command, caller)
        if isinstance(command, c.Show | c.Wait):
            await service.elsewhere.mirrors.attend(
                await service.journal.load(command.conversation, caller)
            )
        match command:
            case ListElsewhere():
                return await service.elsewhere.listing(command, caller)
            case c.Watch():
                service.feed.watch(self)
            case c.Follow():
                return await self._follow(command, caller)
            case c.Unfollow():
                self._unfollow(command.conversation)
            case c.DescribeAgent():
                return await service.describe(command, caller.environment)
            case c.Status():
                return service.status()
            case c.Shutdown():
                service.shut_down(command)
            case _:
                return await service.queries.answer(command, caller)
        return results.Done()

    async def _follow(self, command: c.Follow, caller: Caller) -> results.Cursor:
        """Send what the client missed, then what was held back meanwhile, then all as it comes."""
        service, conversation = self._service, command.conversation
        live = await service.journal.load(conversation, caller)
        held: list[frames.Appended] = []
        held_bytes = 0

        def hold(frame: frames.Appended) -> None:
            nonlocal held_bytes
            if self._has_room():
                held.append(frame)
                held_bytes += (size := len(encoded(frame)))
                self._backlog += size

        self._listen(conversation, hold)
        try:
            cursor = await self._catch_up(live, command.after)
        except (AgconError, asyncio.CancelledError):  # Its time may run out, in an outage.
            if self._following.get(conversation) is hold:
                self._unfollow(conversation)
            raise
        finally:
            self._backlog -= held_bytes
        for frame in held:
            fresh = tuple(r for r in frame.records if not frame.stored or r.seq > cursor)
            if fresh:
                self.push(frame.model_copy(update={"records": fresh}))
        if self._following.get(conversation) is hold:
            self._listen(conversation, self.push)
            if command.files:
                self._leave_files[conversation] = service.workspaces.follow(live.state, self.push)
        return results.Cursor(seq=cursor)

    async def _catch_up(self, live: Live, after: int | None) -> int:
        service = self._service
        await service.elsewhere.mirrors.attend(live)
        cursor = await service.queries.save_text(live)
        after = cursor if after is None else after
        while missed := await service.journal.reader.run(
            event_log.records, live.id, after, cursor, CATCH_UP_RECORDS
        ):
            self.push(frames.Appended(conversation=live.id, records=tuple(missed), stored=True))
            await self.flush()
            after = missed[-1].seq
        return cursor

    def _listen(
        self, conversation: ConversationId, deliver: Callable[[frames.Appended], None]
    ) -> None:
        self._unfollow(conversation)
        self._following[conversation] = deliver
        self._service.feed.followers.setdefault(conversation, set()).add(deliver)

    def _unfollow(self, conversation: ConversationId) -> None:
        if leave := self._leave_files.pop(conversation, None):
            leave()
        followers = self._service.feed.followers
        with contextlib.suppress(KeyError):
            followers[conversation].remove(self._following.pop(conversation))
            if not followers[conversation]:
                del followers[conversation]
