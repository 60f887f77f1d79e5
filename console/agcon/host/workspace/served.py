"""When the copy of a conversation's served files is brought up to date."""

import asyncio
import contextlib
import hashlib
import logging
import math
import time
from collections.abc import Callable

from agcon.home import Home
from agcon.host.agents import secrecy
from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.host.workspace.copies import Copy
from agcon.model.agents import root_of
from agcon.model.base import AgentId, ConversationId
from agcon.model.deadlines import within
from agcon.model.errors import AgconError
from agcon.model.text import duration
from agcon.runtimes.secrets import known

FRESH_SECONDS = 3
"""No two updates begin closer together than this, unless a run needs one."""
RUNNING_SECONDS = 5
RESTING_SECONDS = 30
UPDATE_SECONDS = 300
KEPT_IN_MEMORY = 64

log = logging.getLogger(__name__)


class Mirror:
    """The files of one agent in one conversation."""

    def __init__(
        self, copy: Copy, roster: Roster, agent: AgentId, tell: Callable[[], None]
    ) -> None:
        self.copy = copy
        self._roster, self._agent, self._tell = roster, agent, tell
        self._problem: str | None = None
        self._began_at = -math.inf
        self._next: tuple[Live, asyncio.Event] | None = None
        self._hurry = asyncio.Event()
        self._updated = asyncio.Event()
        self.worker: asyncio.Task[None] | None = None

    @property
    def problem(self) -> str | None:
        if self.is_busy and not self._updated.is_set():
            return "The files are still being fetched from the server."
        return self._problem

    @property
    def is_busy(self) -> bool:
        return self.worker is not None and not self.worker.done()

    @property
    def age(self) -> float:
        return time.monotonic() - self._began_at

    def update(self, live: Live, *, at_once: bool = False) -> asyncio.Event:
        """All who ask before an update begins share it. The event is set once it is over."""
        self._next = live, self._next[1] if self._next else asyncio.Event()
        if at_once:
            self._hurry.set()
        if not self.is_busy:
            self.worker = asyncio.create_task(self._work())
        return self._next[1]

    async def _work(self) -> None:
        while self._next:
            with contextlib.suppress(TimeoutError):
                await within(self._hurry.wait(), max(FRESH_SECONDS - self.age, 0))
            self._hurry.clear()
            (live, done), self._next, before = self._next, None, self.problem
            self._began_at = time.monotonic()
            self._problem = await self._attempt(live)
            self._updated.set()
            if self.copy.changed or self._problem != before:
                self.copy.changed = False
                self._tell()
            done.set()

    async def _attempt(self, live: Live) -> str | None:
        if (checkpoint := live.state.checkpoints.get(self._agent)) is None:
            return None
        try:
            async with asyncio.timeout(UPDATE_SECONDS):
                binding = self._roster.of(live, self._agent)
                secrecy.notice(self._roster, binding.environment)
                environment = await self._roster.access(binding)
                shelf = binding.runtime.shelf(binding.agent, environment, checkpoint)
                return await self.copy.update(shelf)
        except TimeoutError:
            why = f"Fetching them took over {duration(UPDATE_SECONDS)}."
        except AgconError as error:
            why = str(error)
        except Exception as error:  # A turn goes on without its files.
            log.warning("Cannot copy the files of %s: %r", live.id, error)
            why = f"{type(error).__name__}: {error}"
        copied = self.copy.ledger.copied_at
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(copied or 0))
        what = f"These are the files as of {when}" if copied else "The files could not be fetched"
        return known.mask().text(f"{what}. {why}")


class Served:
    def __init__(self, home: Home, roster: Roster, tell: Callable[[ConversationId], None]) -> None:
        self._home, self._roster, self._tell = home, roster, tell
        self._mirrors: dict[tuple[ConversationId, AgentId], Mirror] = {}
        self._polls: dict[ConversationId, asyncio.Task[None]] = {}

    def of(self, live: Live) -> Mirror | None:
        """None unless the agent that has the conversation serves its files."""
        state, agent = live.state, root_of(live.state.agent)
        folder = self._home.conversation_dir(live.id) / "served" / _folder_name(agent)
        try:
            serves = self._roster.of(live, agent).can.workspace == "served"
        except AgconError:
            serves = folder.is_dir()
        if state.followed or not serves:
            return None
        key = conversation, _ = live.id, agent
        mirror = self._mirrors.pop(key, None) or Mirror(
            Copy(folder.resolve()), self._roster, agent, lambda: self._tell(conversation)
        )
        for old in list(self._mirrors)[:-KEPT_IN_MEMORY]:
            if not (self._mirrors[old].is_busy or old[0] in self._polls):
                del self._mirrors[old]
        self._mirrors[key] = mirror
        return mirror

    def poll(self, live: Live) -> None:
        """Keep it up to date until `rest`. The server may change files at any time."""
        if live.id not in self._polls:
            self._polls[live.id] = asyncio.create_task(self._poll(live))

    def rest(self, conversation: ConversationId) -> None:
        if poll := self._polls.pop(conversation, None):
            poll.cancel()

    async def close(self) -> None:
        workers = (mirror.worker for mirror in self._mirrors.values() if mirror.worker)
        tasks = [*self._polls.values(), *workers]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _poll(self, live: Live) -> None:
        while True:
            await asyncio.sleep(RUNNING_SECONDS)
            period = RUNNING_SECONDS if live.state.phase == "running" else RESTING_SECONDS
            if (mirror := self.of(live)) and mirror.age >= period:
                await mirror.update(live).wait()


def _folder_name(agent: AgentId) -> str:
    return hashlib.sha256(agent.encode()).hexdigest()[:12]
