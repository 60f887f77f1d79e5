"""Where the tour stands, read from the history alone. So resumes, forks and repairs just work."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from agcon.model.base import AgentId, JsonObject, new_entry_id
from agcon.model.demo import DEMO_MODEL
from agcon.model.entries import Entry, MessageEntry, ModelCallEntry, ToolEntry
from agcon.model.values import ToolResult
from agcon.runtimes.interface import Target

RETRY = "retry"
"""The message that starts the investigation afresh."""

MOST_READS = 3
"""A result that a repair has trimmed is fetched again, but one may be too long every time."""

_PARTIAL = re.compile(r"^\[[^\]\n]*(left out|[Cc]ut here)", re.MULTILINE)


class Step(StrEnum):
    """What a call is for. It is part of the call's id, so an operator's edit cannot hide it."""

    METRICS = "metrics"
    DEPLOYS = "deploys"
    ZONE = "zone"
    CORRELATE = "correlate"
    CONFIG = "config"
    FIX = "fix"
    HANDOFF = "handoff"
    COUNT = "count"
    REQUEUE = "requeue"
    RECOUNT = "recount"
    RECHECK = "recheck"
    REPORT = "report"
    SEARCH = "search"

    def call(self, tool: str, **arguments: str) -> "Call":
        return Call(self, tool, dict(arguments))


_OUTDATES = {
    Step.FIX: (Step.RECHECK, Step.REPORT),
    Step.REQUEUE: (Step.RECOUNT, Step.REPORT),
}


@dataclass(frozen=True)
class Call:
    step: Step
    tool: str
    arguments: JsonObject

    def new_id(self) -> str:
        return f"demo-{self.step}-{new_entry_id()}"


@dataclass(frozen=True)
class Reply:
    """With no calls, it ends the turn."""

    text: str
    calls: Sequence[Call] = ()
    reasoning: str = ""


def step_of(entry: Entry) -> Step | None:
    """None for anything but a call that the scripted model made."""
    given = entry.call.provider_id or "" if isinstance(entry, ToolEntry) else ""
    return next((step for step in Step if given.startswith(f"demo-{step}-")), None)


class Notebook:
    def __init__(self, history: Sequence[Entry], agent: AgentId, targets: Sequence[Target]) -> None:
        self.calls: dict[Step, ToolEntry] = {}
        """The latest call for each step, since the last `retry`."""
        self.just_called: set[Step] = set()
        """The steps of the latest reply, whose results nobody has commented on yet."""
        self.unanswered: list[str] = []
        """What the operator has written since the latest reply."""
        self.has_spoken = False
        self.concluded = False
        """Whether a turn has ended since the last step of the investigation."""
        self.successor = targets[0] if targets else None
        """Whom to offer the conversation to. Nobody, once it has moved or the offer is settled."""
        self._agent = agent
        self._attempts: Counter[Step] = Counter()
        for entry in history:
            self._note(entry)

    def result(self, step: Step) -> ToolResult | None:
        """None if the step is still to be done, or has to be done again."""
        entry = self.calls.get(step)
        if entry is None or entry.result is None:
            return None
        if step is Step.REQUEUE and entry.started_at:  # It has effects: never twice unasked.
            return entry.result
        if entry.result.outcome in ("cancelled", "unknown"):
            return None
        has_read = entry.result.outcome == "ok" and step not in (Step.FIX, Step.REPORT)
        if has_read and self._attempts[step] < MOST_READS and _PARTIAL.search(entry.result.output):
            return None
        return entry.result

    def output(self, step: Step) -> str:
        """What the step gave, if it succeeded and is whole. Figures from a part would be wrong."""
        result = self.result(step)
        if result is None or result.outcome != "ok" or _PARTIAL.search(result.output):
            return ""
        return result.output

    def propose(self, text: str, *calls: Call, reasoning: str = "") -> Reply | None:
        """A reply with those of the calls that are still needed, or None if none is."""
        needed = [call for call in calls if self.result(call.step) is None]
        if not needed:
            return None
        if any(call.step in self.calls for call in needed):
            return Reply("I have no usable result from that step, so I am trying it again.", needed)
        return Reply(text, needed, reasoning)

    def _note(self, entry: Entry) -> None:
        match entry:
            case MessageEntry(origin="operator") if _word(entry.text) == RETRY:
                self.calls, self.just_called, self.concluded = {}, set(), False
                self._attempts.clear()
            case MessageEntry(origin="operator"):
                self.unanswered.append(entry.text)
            case ModelCallEntry():
                self.unanswered, self.just_called, self.has_spoken = [], set(), True
                self.concluded = self.concluded or entry.model == DEMO_MODEL
                if entry.agent != self._agent:
                    self.successor = None
            case ToolEntry() if step := step_of(entry):
                self.calls[step] = entry
                self._attempts[step] += 1
                self.just_called.add(step)
                self.concluded = self.concluded and step is Step.SEARCH
                for outdated in _OUTDATES.get(step, ()):
                    self.calls.pop(outdated, None)
                if step is Step.HANDOFF and self.result(step):
                    self.successor = None


def _word(message: str) -> str:
    return message.strip(" \n`'\".!").lower()
