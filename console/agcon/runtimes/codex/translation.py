"""The frames of a thread and its sub-agents, turned into agcon's events. It does no I/O."""

from collections import Counter
from typing import NamedTuple

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.base import EntryId, new_entry_id
from agcon.model.text import excerpt, one_line
from agcon.model.values import Channel, ContextFill, PlanStep
from agcon.runtimes.codex import calls, failures, wire
from agcon.runtimes.codex.ledger import Ledger
from agcon.runtimes.codex.open_calls import OpenCalls
from agcon.runtimes.progress import Text

REPORT_CHARACTERS = 4_000
_DELTAS: dict[str, Channel] = {
    "item/agentMessage/delta": "text",
    "item/plan/delta": "text",
    "item/reasoning/summaryTextDelta": "reasoning",
    "item/reasoning/textDelta": "reasoning",
}
_READ = ("turn/", "item/", "thread/tokenUsage/", "error", "warning", "configWarning", "model/re")
_MALFORMED = "Codex sent a frame that agcon cannot read. Such frames are missing from this turn."


class Heard(NamedTuple):
    """The thread has taken in the message with this id."""

    message: str


Output = Text | Heard | ev.RuntimeEvent


class Translation:
    def __init__(
        self, thread: str, open_calls: OpenCalls, ledger: Ledger | None, *, shared: bool
    ) -> None:
        self.thread, self.calls, self.ledger = thread, open_calls, ledger
        self.family = {thread}
        """It and its sub-agents. A shared server also tells of other people's."""
        self.turns: set[str] = set()
        self.working: dict[str, str | None] = {}
        """Each thread's turn in progress. None for one that is asked for and has no id yet."""
        self.ending: wire.Turn | None = None
        self.failed_agents: dict[str, wire.TurnError] = {}
        self.answer: str | None = None
        self._shared = shared
        self._blocks: dict[str, EntryId] = {}

    def is_ours(self, thread: str) -> bool:
        if not self._shared:
            self.family.add(thread)
        return thread in self.family

    def notification(self, method: str, params: object) -> list[Output]:
        if not method.startswith(_READ):
            return []
        try:
            note = wire.Notification.model_validate(params)
        except ValidationError:
            return [ev.Noted(text=_MALFORMED, level="warning", once=True)]
        if note.turn and note.thread_id and note.turn.root_turn_id in self.turns:
            self.family.add(note.thread_id)
        thread = note.thread_id or self.thread
        return self._about(thread, method, note) if self.is_ours(thread) else []

    def catch_up(self, thread: str, turn: wire.Turn, shown: Counter[str] | None) -> list[Output]:
        """A turn as Codex has it, less what is on record. With no `shown`, text is left out."""
        outputs = self._turn_started(thread, turn)
        for item in turn.items:
            words = _words(item)
            if item.status == "inProgress":
                outputs += self._item_started(thread, item) if turn.status == item.status else []
            elif words and (shown is None or shown[words] > 0):
                self._take_as_answer(thread, item)
                (shown or Counter()).subtract([words])
            else:
                outputs += self._item_completed(thread, item, turn.id, announce=shown is not None)
        if turn.status != "inProgress":
            del self.working[thread]
            self.ending = turn if thread == self.thread else self.ending
        return outputs

    def _about(self, thread: str, method: str, note: wire.Notification) -> list[Output]:
        main = thread == self.thread
        match method:
            case "turn/started" if note.turn:
                return self._turn_started(thread, note.turn)
            case "turn/completed" if note.turn:
                return self._turn_completed(thread, note.turn)
            case "item/started" if note.item:
                return [*self._metered(thread, note.item), *self._item_started(thread, note.item)]
            case "item/completed" if note.item:
                return self._item_completed(thread, note.item, note.turn_id)
            case "item/commandExecution/outputDelta":
                return [*self.calls.printed(thread, note.item_id, note.delta)]
            case "item/reasoning/summaryPartAdded" if main and note.item_id in self._blocks:
                return self._text(note.item_id, "reasoning", "\n\n")
            case _ if method in _DELTAS and main:
                return self._text(note.item_id, _DELTAS[method], note.delta)
            case "thread/tokenUsage/updated" if note.token_usage:
                return self._usage(thread, note.token_usage, note.turn_id)
            case "turn/plan/updated" if main:
                return [ev.PlanUpdated(steps=tuple(map(_step, note.plan)))]
            case "error" if note.error and note.will_retry:
                return [ev.Noted(text=failures.retrying(note.error))]
            case "model/rerouted":
                return [ev.Noted(text=one_line(f"The provider switched to {note.to_model}."))]
            # That it uses the bubblewrap that it came with is no news.
            case "warning" | "configWarning" if "bubblewrap" not in note.summary:
                text = one_line(f"Codex: {note.message or note.summary}", 600)
                return [ev.Noted(text=text, level="warning", once=True)]
        return []

    def _turn_started(self, thread: str, turn: wire.Turn) -> list[Output]:
        self.turns.add(turn.id)
        self.working[thread] = turn.id
        self.failed_agents.pop(thread, None)
        if thread == self.thread:
            self.ending = self.answer = None
        return []

    def _turn_completed(self, thread: str, turn: wire.Turn) -> list[Output]:
        if self.working.get(thread) != turn.id:
            return []
        del self.working[thread]
        if thread == self.thread:
            self.ending = turn
        elif turn.error:
            self.failed_agents[thread] = turn.error
        return [*self.ledger.closed(thread, failures.trouble(turn))] if self.ledger else []

    def _metered(self, thread: str, item: wire.Item) -> list[ev.RuntimeEvent]:
        given = item.type in ("userMessage", "hookPrompt", "subAgentActivity")
        return self.ledger.working(thread) if self.ledger and not given else []

    def _item_started(self, thread: str, item: wire.Item) -> list[Output]:
        self._blocks.pop(item.id, None)  # A retried reply begins again.
        self._meet(item)
        if thread == self.thread and calls.describe(item, ""):
            self.answer = None
        return [*self.calls.announced(thread, item)]

    def _item_completed(
        self, thread: str, item: wire.Item, turn: str | None, *, announce: bool = True
    ) -> list[Output]:
        self._meet(item)
        main = thread == self.thread
        if item.type == "userMessage":
            return [Heard(item.client_id)] if main and item.client_id else []
        if item.type == "contextCompaction":
            whose = "Codex" if main else f"Codex's {calls.sub_agent(thread)}"
            return [ev.Noted(text=f"{whose} compacted its history.")] if announce else []
        if words := _words(item):
            return self._said(thread, item, words)
        if main and calls.describe(item, "") and not self.calls.find(thread, item.id):
            self.answer = None if turn in self.turns else self.answer
        return [*self.calls.ended(thread, item, in_this_run=turn in self.turns)]

    def _said(self, thread: str, item: wire.Item, words: str) -> list[Output]:
        self._take_as_answer(thread, item)
        if thread != self.thread:
            report = f"{calls.sub_agent(thread)}: {excerpt(words, REPORT_CHARACTERS)}"
            return [] if item.type == "reasoning" else [ev.Noted(text=report)]
        if self._blocks.pop(item.id, None):
            return []
        return [Text(new_entry_id(), "reasoning" if item.type == "reasoning" else "text", words)]

    def _take_as_answer(self, thread: str, item: wire.Item) -> None:
        """The last message is the answer, unless it says otherwise or a call follows it."""
        if thread == self.thread and item.type != "reasoning":
            self.answer = None if item.phase == "commentary" else item.text.strip()

    def _meet(self, item: wire.Item) -> None:
        self.family.update(filter(None, (*item.receiver_thread_ids, item.agent_thread_id)))

    def _text(self, item: str, channel: Channel, text: str) -> list[Output]:
        if not (text.strip() or item in self._blocks):
            return []
        return [Text(self._blocks.setdefault(item, new_entry_id()), channel, text)]

    def _usage(self, thread: str, usage: wire.Usage, turn: str | None) -> list[Output]:
        outputs: list[Output] = []
        if self.ledger:
            outputs += self.ledger.counted(thread, usage, replayed=turn not in self.turns)
        if thread == self.thread and usage.last.total_tokens:
            fill = ContextFill(used=usage.last.total_tokens, size=usage.model_context_window)
            outputs.append(ev.ContextMeasured(fill=fill))
        return outputs


def _words(item: wire.Item) -> str:
    if item.type == "reasoning":
        return "\n\n".join(item.summary or ()).strip()
    return item.text.strip() if item.type in ("agentMessage", "plan") else ""


def _step(step: wire.PlanStep) -> PlanStep:
    status = step.status
    return PlanStep(text=step.step, status="in_progress" if status == "inProgress" else status)
