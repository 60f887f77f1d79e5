"""Everything that the console knows, and which part of it the operator has in front of them."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from agcon.home import Home
from agcon.model.agents import AgentInfo, Capabilities
from agcon.model.base import AgentId, ConversationId
from agcon.model.errors import AgconError
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol import frames, results
from agcon.ui.state.aim import Aim
from agcon.ui.state.board import Board
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import Link
from agcon.ui.state.opened import Opened

FIRST_CONVERSATIONS = 200
LOADING_SECONDS = 30
"""For the agents' own code. Nobody waits for this list, and a short one would stay on show."""
POLL_TICKS = 3


@dataclass(eq=False)
class Blank:
    """A conversation that will exist once its first message is sent."""

    agent: AgentId
    became: ConversationId | None = None


Target = ConversationId | Blank


class Desk:
    def __init__(self, home: Home, workspace: str | None, on_change: Callable[[], None]) -> None:
        self.host, self.read_only = "local", False
        self.workspace = workspace
        """Where new conversations work."""
        self.link = Link(home, self._receive, self._catch_up, on_change)
        self.board, self.aim = Board(), Aim()
        self.agents = Fresh(self._list_agents, on_change)
        self.evidence = Fresh(self._inspect, on_change)
        self.opened: Opened | None = None
        self.blank: Blank | None = None
        self.ready = asyncio.Event()
        self._on_change = on_change
        self._blanks: dict[AgentId, Blank] = {}
        self._ticks = 0
        self._recent = FIRST_CONVERSATIONS
        self._listing = Fresh(self._list, on_change)
        self._warming = Fresh(self._warm, lambda: None)
        self._switched = asyncio.Event()
        self._sending = asyncio.Lock()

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

    def capabilities(self, agent: AgentId | None) -> Capabilities:
        known = self.roster.get(agent) if agent else None
        return known.capabilities if known else Capabilities()

    async def keep(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for feed in (self.link, self.agents, self.evidence, self._listing, self._warming):
                tasks.create_task(feed.keep())
            tasks.create_task(self._keep_opened())

    def open(self, conversation: ConversationId, item: Item | None = None) -> None:
        if self.opened is None or self.opened.id != conversation:
            self.opened, self.blank = Opened(self.link, conversation, self._on_change), None
            self._switched.set()
        inbox = self.summary.inbox if self.summary else ()
        self.aim.point_at(item or next(iter(inbox), None))
        self.evidence.hurry()
        self._on_change()

    def begin(self, agent: AgentId) -> None:
        """Where one with this agent was begun and left, with its draft."""
        if agent not in self._blanks or self._blanks[agent].became:
            self._blanks[agent] = Blank(agent)
        self.opened, self.blank = None, self._blanks[agent]
        self._switched.set()
        self.aim.point_at(None)
        self.warm()
        self._on_change()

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

    def list_more(self) -> None:
        if len(self.board.roots) >= self._recent:
            self._recent *= 2
            self._listing.hurry()

    def warm(self) -> None:
        """Let the agent's runtime load while the operator types."""
        self._warming.touch()

    async def change(self, command: c.Returns[Summary]) -> Summary:
        with self.aim.changing():
            summary = await self.link.change(command)
            self._update([summary])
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

    def _receive(self, frame: frames.Push) -> None:
        match frame:
            case frames.Changed():
                self._note_today(frame)
                self._update(frame.conversations)
            case frames.Appended() if self.opened and frame.conversation == self.opened.id:
                self.opened.reading.receive(frame)
                self._on_change()
            case frames.FilesChanged() if self.opened and frame.conversation == self.opened.id:
                self.opened.browsing.listing.touch()

    def _update(self, summaries: tuple[Summary, ...] | list[Summary]) -> None:
        before, aimed = self.summary, self.aim.item
        self.board.put(summaries)
        if self.opened and (summary := self.summary):
            self.opened.reached(summary.cursor)
            self.aim.follow(summary.inbox)
            if before and before.state != summary.state:
                self.opened.browsing.listing.touch()
                self.agents.touch()
        if self.aim.item != aimed:
            self.evidence.hurry()
        self._on_change()

    def _note_today(self, news: frames.Changed | results.Listing) -> None:
        self.board.today_usd, self.board.today_cap_usd = news.today_usd, news.today_cap_usd

    async def _catch_up(self) -> None:
        await self.link.call(c.Watch())
        await self._list()
        self.agents.hurry()
        self.evidence.hurry()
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
            await opened.leave()

    async def _list(self) -> None:
        listing = await self.link.call(c.ListConversations(recent=self._recent))
        self._note_today(listing)
        self._update(listing.conversations)

    async def _list_agents(self) -> results.Agents:
        """At first without those that only the agents' own code can name, since it loads slowly."""
        if self.agents.value is None and self.agents.problem is None:
            self.agents.touch()
            return await self.link.call(c.ListAgents(patience_s=0))
        return await self.link.call(c.ListAgents(patience_s=LOADING_SECONDS))

    async def _inspect(self) -> results.Evidence | None:
        item = self.aim.item
        if item is None or (item.held and item.kind != "stalled"):
            return None
        return await self.link.call(c.Inspect(item=item.id))

    async def _warm(self) -> None:
        if agent := self.agent_id:
            with contextlib.suppress(AgconError):  # Sending will say what is wrong.
                await self.link.call(c.Warm(agent=agent))
