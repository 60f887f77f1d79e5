"""All that the console knows of one host, and which of its conversations is on the screen."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from agcon.model.agents import AgentInfo, Capabilities
from agcon.model.base import AgentId, ConversationId
from agcon.model.errors import AgconError, ForbiddenError
from agcon.model.hosts import Remote
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol import frames, results
from agcon.ui.state.absence import Absence
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import Link
from agcon.ui.state.listing import Listing
from agcon.ui.state.opened import Opened
from agcon.ui.state.reading import Reading
from agcon.ui.state.seat import Seat

LOADING_SECONDS = 30
"""For the agents' own code. Nobody waits for this list, and a short one would stay on show."""
POLL_TICKS = 3


@dataclass(eq=False)
class Blank:
    """A conversation that will exist once its first message is sent."""

    agent: AgentId
    became: ConversationId | None = None
    is_written_to: bool = False
    """Only then may the agent's own program start, so that looking around starts none."""


Target = ConversationId | Blank


class Desk:
    def __init__(self, seat: Seat, remote: Remote | None, workspace: str | None) -> None:
        self.workspace = workspace
        """Where new conversations work."""
        self._seat, self._on_change = seat, seat.on_change
        self.link = Link(seat, remote, self._receive, self._catch_up)
        self.host, self.aim, self.keymap = self.link.host, seat.aim, seat.keymap
        self.listing = Listing(self.link, seat, self._updated)
        self.board = self.listing.board
        self.absence = Absence(self.link, seat.marks, seat.on_change)
        self.agents = Fresh(self._list_agents, seat.on_change)
        self.evidence = Fresh(self._inspect, seat.on_change)
        self.opened: Opened | None = None
        self.blank: Blank | None = None
        self.ready = asyncio.Event()
        self._blanks: dict[AgentId, Blank] = {}
        self._tiles: dict[ConversationId, Reading] = {}
        self._shown: Summary | None = None
        self._ticks = 0
        self._warming = Fresh(self._warm, lambda: None)
        self._switched = asyncio.Event()
        self._sending = asyncio.Lock()

    @property
    def read_only(self) -> bool:
        return self._seat.read_only or self.link.only_watches

    @property
    def on_host(self) -> str:
        """For the title of a dialog, which the watch view opens with no host in sight."""
        return f" on {self.host}" if self.link.remote else ""

    @property
    def summary(self) -> Summary | None:
        return self.board.get(self.opened.id) if self.opened else None

    @property
    def target(self) -> Target | None:
        """Whom the composer writes to."""
        return self.opened.id if self.opened else self.blank

    @property
    def agent_id(self) -> AgentId | None:
        return self.summary.agent if self.summary else self.blank.agent if self.blank else None

    @property
    def roster(self) -> dict[AgentId, AgentInfo]:
        return {one.id: one for one in self.agents.value.agents} if self.agents.value else {}

    @property
    def settings_problem(self) -> str | None:
        return self.agents.problem or (self.agents.value.problem if self.agents.value else None)

    def capabilities(self, agent: AgentId | None) -> Capabilities:
        known = self.roster.get(agent) if agent else None
        return known.capabilities if known else Capabilities()

    def require_operating(self) -> None:
        if self._seat.read_only:
            raise ForbiddenError("This console is read-only.")
        if self.read_only:
            raise ForbiddenError(f"Your token for {self.host} is only for watching.")

    async def keep(self, *, is_vital: bool) -> None:
        """If the host `is_vital`, a first connection that fails is raised."""
        feeds: list[Fresh[Any]] = [self.agents, self.evidence, self._warming]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.link.keep(is_vital=is_vital))
            for feed in (*feeds, self.listing.more, self.absence.digest):
                tasks.create_task(feed.keep())
            tasks.create_task(self._keep_opened())

    def open(self, conversation: ConversationId, item: Item | None = None) -> None:
        self._come_forward()
        if self.opened is None or self.opened.id != conversation:
            self.close()
            self.opened = Opened(self.link, conversation, self._on_change)
            self.find_unread()
            self.mark_read()
        self._shown = self.summary
        inbox = self.summary.inbox if self.summary else ()
        self.aim.point_at(item or next(iter(inbox), None))
        self.evidence.hurry()
        self._on_change()

    def begin(self, agent: AgentId) -> None:
        """Where one with this agent was begun and left, with its draft."""
        self._come_forward()
        if agent not in self._blanks or self._blanks[agent].became:
            self._blanks[agent] = Blank(agent)
        self.close()
        self.blank = self._blanks[agent]
        self._warming.touch()

    def close(self) -> None:
        self.opened = self.blank = self._shown = None
        self._switched.set()
        self.aim.point_at(None)
        self._on_change()

    def find_unread(self) -> None:
        if self.opened and (summary := self.summary):
            read_to = self._seat.marks.read_to(self.host, summary.id)
            if read_to is not None:
                read_to = max(read_to, summary.inherited_upto)
            is_behind = read_to is not None and read_to < summary.cursor
            self.opened.unread_after = read_to if is_behind else None

    def mark_read(self) -> None:
        if summary := self.summary:
            self._seat.marks.has_read(self.host, summary.id, summary.cursor)

    @contextlib.asynccontextmanager
    async def tile(self, conversation: ConversationId) -> AsyncIterator[Reading]:
        """A live transcript besides the open one."""
        reading = self._tiles[conversation] = Reading(self.link, conversation, self._on_change)
        reading.restart()
        try:
            yield reading
        finally:
            if self._tiles.get(conversation) is reading:
                del self._tiles[conversation]
            if self.opened and self.opened.id == conversation:
                self.opened.restart()  # Following it a second time may have left a gap.
            await self._unfollow(conversation)

    def tick(self) -> None:
        """Time changes ages and totals, and a process may end, with no event to say so."""
        self._ticks += 1
        if self._ticks % POLL_TICKS == 0:
            if self.opened and self.summary and self.summary.state in ("running", "waiting"):
                self.opened.spending.touch()
            if self.agents.problem:
                self.agents.touch()
            if self.evidence.value and self.evidence.value.live_pids:
                self.evidence.touch()
        self._on_change()

    def warm(self) -> None:
        """Let the agent's runtime load while the operator types."""
        if self.blank:
            self.blank.is_written_to = True
        self._warming.touch()

    async def change(self, command: c.Returns[Summary]) -> Summary:
        self.require_operating()
        with self.aim.changing():
            summary = await self.link.change(command)
            self.listing.put([summary])
        return summary

    async def send(self, target: Target, text: str) -> None:
        """In order, so that a second message finds the conversation that the first began."""
        async with self._sending:
            if not isinstance(target, Blank):
                await self.change(c.Send(conversation=target, text=text))
            elif target.became:
                await self.change(c.Send(conversation=target.became, text=text))
            else:
                start = c.Start(text=text, agent=target.agent, workspace=self.workspace)
                target.became = (await self.change(start)).id
                if self.blank is target:
                    self.open(target.became)
                    assert self.opened
                    self.opened.unread_after = None  # The operator has seen it begin.

    def _come_forward(self) -> None:
        self.link.require_wanted()
        self._seat.turn_to(self.host)

    def _receive(self, frame: frames.Push) -> None:
        match frame:
            case frames.Changed():
                self.listing.receive(frame)
                if frame.settings_changed:
                    self.agents.hurry()
            case frames.Appended():
                if self.opened and frame.conversation == self.opened.id:
                    self.opened.reading.receive(frame)
                if reading := self._tiles.get(frame.conversation):
                    reading.receive(frame)
                self._on_change()
            case frames.FilesChanged() if self.opened and frame.conversation == self.opened.id:
                self.opened.browsing.listing.touch()

    def _updated(self) -> None:
        before, self._shown, aimed = self._shown, self.summary, self.aim.item
        if self.opened and (summary := self.summary):
            self.opened.reached(summary.cursor)
            self.aim.follow(summary.inbox)
            if before and before.state != summary.state:
                self.opened.browsing.listing.touch()
                self.agents.touch()
        elif before:  # It was deleted.
            self.close()
        if self.aim.item != aimed:
            self.evidence.hurry()
        self._on_change()

    async def _catch_up(self) -> None:
        self.agents.hurry()  # A host that has just started loads their runtimes while we draw.
        await self.listing.catch_up(self.opened.id if self.opened else None)
        self.evidence.hurry()
        self.absence.catch_up()
        for reading in self._tiles.values():
            reading.restart()
        if self.opened:
            self.opened.restart()
        self.ready.set()

    async def _keep_opened(self) -> None:
        while True:
            self._switched.clear()
            if (opened := self.opened) is None:
                await self._switched.wait()
                continue
            async with asyncio.TaskGroup() as tasks:
                keeping = tasks.create_task(opened.keep())
                await self._switched.wait()
                keeping.cancel()
            await self._unfollow(opened.id)

    async def _unfollow(self, conversation: ConversationId) -> None:
        if conversation != self.target and conversation not in self._tiles:
            with contextlib.suppress(AgconError):
                await self.link.call(c.Unfollow(conversation=conversation))

    async def _list_agents(self) -> results.Agents:
        """At first without those that only the agents' own code can name, since it loads slowly."""
        if self.agents.value is None and self.agents.problem is None:
            self.agents.touch()
            return await self.link.call(c.ListAgents(patience_s=0))
        return await self.link.call(c.ListAgents(patience_s=LOADING_SECONDS))

    async def _inspect(self) -> results.Evidence | None:
        item = self.aim.item
        if not self.opened or item is None or (item.held and item.kind != "stalled"):
            return None
        return await self.link.call(c.Inspect(item=item.id))

    async def _warm(self) -> None:
        if (agent := self.agent_id) and not self.read_only:
            is_first = self.blank and self.blank.is_written_to and not self._sending.locked()
            with contextlib.suppress(AgconError):  # Sending will say what is wrong.
                workspace = self.workspace if is_first else None
                await self.link.call(c.Warm(agent=agent, workspace=workspace))
