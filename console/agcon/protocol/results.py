"""What the host replies with, besides summaries."""

from typing import Literal

from agcon.model.agents import AgentInfo
from agcon.model.base import AgentId, EntryId, Frozen
from agcon.model.entries import Entry
from agcon.model.events import Record
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.model.text import as_a_terminal_leaves_it
from agcon.model.usage import Money

MOST_FILES_NAMED = 20


class Done(Frozen):
    pass


class Listing(Frozen):
    conversations: tuple[Summary, ...]
    today_usd: Money
    today_cap_usd: Money | None = None


class Agents(Frozen):
    agents: tuple[AgentInfo, ...]
    settings_file: str
    problem: str | None = None
    """Why these are the agents of the last good settings, and not those of the file."""


class Cursor(Frozen):
    seq: int


class Page(Frozen):
    entries: tuple[Entry, ...]
    more: bool
    """Whether further entries lie in the direction that was asked for."""


class Records(Frozen):
    records: tuple[Record, ...]


class Window(Frozen):
    """A stretch of a file, in bytes, that never splits a character."""

    text: str
    start: int
    end: int
    size: int
    binary: bool = False


class Evidence(Frozen):
    """What is known about a call with no result, or about the world since a pause."""

    item: Item
    output: str | None
    """The end of what the call printed."""
    live_pids: tuple[int, ...] | None
    """None if no process is on record."""
    changed_files: tuple[str, ...]
    """Since the call started, or else since the item opened."""
    world_changes: str | None

    def findings(self) -> list[tuple[str, str]]:
        found = []
        if self.live_pids is not None:
            pids = ", ".join(map(str, self.live_pids))
            found.append(("Process", f"still alive (pid {pids})" if pids else "has ended"))
        if self.output is not None:
            found.append(("Output so far", as_a_terminal_leaves_it(self.output).rstrip() or "none"))
        more = len(self.changed_files) - MOST_FILES_NAMED
        names = ", ".join(self.changed_files[:MOST_FILES_NAMED]) + f" and {more} more" * (more > 0)
        found.append(("Files changed since", names or "none"))
        if self.world_changes:
            found.append(("Surroundings changed", self.world_changes))
        return found


class WorldReport(Frozen):
    now: str | None
    """None where agcon does not tell the agent about its surroundings."""
    changes: str | None
    """Since the agent was last told. None if it never was."""
    by_runtime: bool = False
    """The agent's runtime is the teller, and `now` is what it last said."""

    def in_words(self) -> str:
        if self.now is None:
            return "This agent's runtime tells it about its surroundings itself."
        if self.by_runtime:
            return f"{self.now}\n\nThis is what the agent's runtime last told it."
        if self.changes is None:
            return f"{self.now}\n\nThe agent will be told this before its next model call."
        return f"{self.now}\n\nSince the agent was last told:\n{self.changes or 'no change'}"


class HistoryLine(Frozen):
    entry: EntryId
    role: Literal["operator", "note", "agent", "reasoning", "tool", "world"]
    label: str
    text: str
    left_out: int = 0
    """The characters that were cut from `text` for this reply."""


class HistoryView(Frozen):
    """What the model will see."""

    lines: tuple[HistoryLine, ...]
    characters: int
    characters_before: int
    undoable: EntryId | None
    """The latest repair in force."""
    earlier: int = 0
    """The lines that were left out of this reply."""


class HandoffOption(Frozen):
    agent: AgentInfo
    declared: bool
    """Whether it is one of the current agent's `handoffs`."""
    left_behind: tuple[str, ...]
    needs_brief: bool


class HandoffPlan(Frozen):
    source: AgentId
    options: tuple[HandoffOption, ...]
    brief: str


class HostStatus(Frozen):
    pid: int
    version: str
    started_at: float
    running: int
    """Executions with a live owner, or a timer."""
    clients: int
    draining: bool
    socket: str
    data_dir: str
    log_format: int
    store_problem: str | None = None
    """Why the log cannot be written just now."""
    otlp_problem: str | None = None
    """Why the configured collector did not get the latest spans."""
    notify_problem: str | None = None
    """Why a hook did not deliver the latest notice."""
    settings_problem: str | None = None
    """Why the host goes by its last good settings, and not by its file."""
