"""The tasks that other clients began on an A2A server."""

import contextlib
import datetime
import time
from collections.abc import Sequence

from agcon.model import events as ev
from agcon.model.base import JsonObject
from agcon.model.elsewhere import Sighting, Standing
from agcon.model.errors import AgconError
from agcon.model.text import one_line
from agcon.model.values import Ending
from agcon.runtimes.a2a import endings, wire
from agcon.runtimes.a2a.checkpoint import Checkpoint, Pause
from agcon.runtimes.a2a.files import Saver, folder_for
from agcon.runtimes.a2a.link import NO_METHOD, Link, RpcError
from agcon.runtimes.a2a.settings import A2aSettings
from agcon.runtimes.a2a.translation import Progress, Said, TooLargeError
from agcon.runtimes.elsewhere import Archive, Happening, News, Trail
from agcon.runtimes.ids import OURS, entry_id
from agcon.runtimes.interface import Question
from agcon.runtimes.transport.http import Server

_STANDINGS: dict[str, tuple[Standing, Ending | None, str]] = {
    "submitted": ("live", None, "The server has it in its queue."),
    "working": ("live", None, "The server is working on it."),
    "input-required": ("waiting", None, "It waits for an answer."),
    "auth-required": ("waiting", None, "It waits for an authorization."),
    "completed": ("finished", "completed", "It has completed."),
    "failed": ("finished", "failed", "It has failed."),
    "rejected": ("finished", "failed", "The agent rejected it."),
    "canceled": ("finished", "cancelled", "It was cancelled."),
}


class Tasks(Archive):
    def __init__(self, agent: str, server: Server, settings: A2aSettings) -> None:
        self.agent, self.server, self._settings = agent, server, settings
        self.place = server.address
        self._link: Link | None = None

    async def link(self) -> Link:
        self._link = self._link or await Link.open(self.server, self._settings)
        return self._link

    async def recent(self, limit: int | None) -> Sequence[Sighting]:
        """An open task of agcon's is kept: another host may have begun it, and be gone."""
        found = []
        async with contextlib.aclosing((await self.link()).tasks()) as tasks:
            async for task in tasks:
                ours = task.history and task.history[0].message_id.startswith(OURS)
                if not (ours and task.status.has_ended):
                    found.append(sighting_of(task, self.place))
                if len(found) == limit:
                    break
        return found

    async def matching(self, start: str) -> Sequence[str]:
        link = await self.link()
        with contextlib.suppress(RpcError):  # A server may refuse an id for its shape.
            if await link.get(start):
                return [start]
        try:
            return [task.id async for task in link.tasks() if task.id.startswith(start)]
        except RpcError as error:
            if error.number == NO_METHOD:
                raise AgconError(f"{error} Give the task's whole id.") from None
            raise

    def trail(self, key: str) -> Trail:
        return _Trail(self, key)


class _Trail(Trail):
    def __init__(self, tasks: Tasks, key: str) -> None:
        self._tasks, self._key = tasks, key
        self._progress = Progress(key)
        self._question: ev.ToolProposed | None = None

    async def read(self) -> News:
        if (task := await (await self._tasks.link()).get(self._key)) is None:
            raise AgconError(endings.GONE)
        status, turn = task.status, entry_id(task.id)
        # An entry is copied once, so an artifact waits until it has stopped growing.
        whole = (
            task if status.has_ended or status.waits else task.model_copy(update={"artifacts": ()})
        )
        self._progress = progress = Progress(self._key)
        try:
            events = [_event(said) for said in progress.take(whole) if said.text]
        except TooLargeError as error:
            raise AgconError(str(error)) from None
        self._question, asks = None, []
        if status.state == "input-required":
            call = entry_id(task.id, Pause.of(status).model_dump_json())
            self._question = ev.ToolProposed(id=call, call=endings.question_call(progress))
            events.append(self._question)
            asks.append(Question(text=endings.question(progress), call=call))
        sighting = sighting_of(task, self._tasks.place)
        last = ev.LastTurn(
            id=turn,
            ending=sighting.ending,
            answer=progress.answer if sighting.ending == "completed" else None,
            error=endings.failure(progress, None) if sighting.ending == "failed" else None,
            calls=(self._question,) if self._question else (),
        )
        happenings = [Happening(sighting.updated_at, turn, event) for event in events]
        return News(sighting, happenings, last, asks)

    async def checkpoint(self, output_dir: str) -> JsonObject:
        progress, folder = self._progress, folder_for(output_dir, self._tasks.agent)
        await Saver(folder, self._tasks.server).save(progress.files)
        return Checkpoint(
            folder=folder,
            context=progress.context,
            task=self._key,
            is_open=not progress.status.has_ended,
            question=self._question and self._question.id,
            pause=Pause.of(progress.status) if progress.status.waits else None,
        ).data


def sighting_of(task: wire.Task, source: str) -> Sighting:
    unknown = ("unknown", None, f"The server calls it '{one_line(task.status.state, 40)}'.")
    standing, ending, reason = _STANDINGS.get(task.status.state, unknown)
    prompts = (one.text for one in task.history or () if one.role == "user")
    return Sighting(
        key=task.id,
        title=one_line(next(prompts, "")) or one_line(task.id),
        source=source,
        directory=None,
        updated_at=_moment(task.status.timestamp),
        standing=standing,
        ending=ending,
        reason=reason,
    )


def _moment(timestamp: str | None) -> float:
    """With no time from the server it is the present hour, which does not change at each look."""
    with contextlib.suppress(ValueError, OverflowError):
        moment = datetime.datetime.fromisoformat(timestamp or "")
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    return time.time() // 3600 * 3600


def _event(said: Said) -> ev.Event:
    if said.by_user:
        return ev.MessageDelivered(id=said.block, text=said.text, origin="operator")
    return ev.TextStarted(id=said.block, channel="text", text=said.text)
