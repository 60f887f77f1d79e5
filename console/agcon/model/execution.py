"""The state of a conversation's latest execution: what is in flight, and what came of it."""

import hashlib
import json
from typing import Literal, Self

from pydantic import Field

from agcon.model import events as ev
from agcon.model.agents import root_of
from agcon.model.base import ConversationId, EntryId, Folded
from agcon.model.inbox import Item
from agcon.model.text import one_line
from agcon.model.values import Process, ToolCall, ToolResult

Phase = Literal["running", "paused", "pending", "unknown", "completed", "failed", "cancelled"]

LOOP_REPEATS = 4
LONGEST_CYCLE = 6
PROCESSES_KEPT = 100
FINISHED_KEPT = 6

_CANONICAL = json.JSONEncoder(sort_keys=True)


class OpenCall(Folded):
    """A tool call with no result yet. `call` holds the arguments that it would run with."""

    id: EntryId
    call: ToolCall
    cleared: bool = False
    started_at: float | None = None
    process: Process | None = None
    output_file: str | None = None
    child: ConversationId | None = None
    posted: bool = False
    """A server runs it, and waits for the answer to an item that outlives the run."""

    @property
    def is_parked(self) -> bool:
        """Whether it cannot begin until a later run says so."""
        return self.posted and self.started_at is None

    def name(self, limit: int = 200) -> str:
        return one_line(f"{self.call.name} {self.call.title}", limit)


class Execution(Folded):
    id: EntryId
    phase: Phase = "running"
    answer: str | None = None
    answer_in: EntryId | None = None
    error: str | None = None
    resume_at: float | None = None
    calls: dict[EntryId, OpenCall] = Field(default_factory=dict)
    model_calls: dict[EntryId, ev.ModelCallStarted] = Field(default_factory=dict)
    processes: list[Process] = Field(default_factory=list)
    """Of the latest commands, ended or not: any of them may have left children behind."""
    bound_to: str | None = None
    """The fingerprint of the agent that this execution was handed to."""
    rounds: int = 0
    """Model replies that called tools, since the start or since the operator let it go on."""
    last_round: EntryId | None = None
    signatures: list[str] = Field(default_factory=list)
    """A digest of the calls and results of each of the latest rounds."""
    finished: dict[EntryId, str] = Field(default_factory=dict)
    """The names of the latest calls that ran, and that may have changed something."""
    cut_short: dict[EntryId, str] = Field(default_factory=dict)
    """Likewise those that the turn broke off in, until the work has moved past them."""

    @classmethod
    def adopted(cls, turn: ev.LastTurn) -> Self:
        """With several calls open, there is no telling whose a surviving command is."""
        process = turn.survivor if len(turn.calls) == 1 else None
        return cls(
            id=turn.id,
            phase=turn.ending or "pending",
            answer=turn.answer,
            error=turn.error,
            calls={c.id: OpenCall(id=c.id, call=c.call, process=process) for c in turn.calls},
            processes=[turn.survivor] if turn.survivor else [],
        )

    @property
    def ended(self) -> bool:
        return self.phase in ("completed", "failed", "cancelled")

    @property
    def is_looping(self) -> bool:
        """Whether the latest rounds are one short cycle, over and over, results included."""
        seen = self.signatures
        return any(
            seen[-length * LOOP_REPEATS :] == seen[-length:] * LOOP_REPEATS
            for length in range(1, len(seen) // LOOP_REPEATS + 1)
        )

    def apply(self, record: ev.Record) -> None:
        match event := record.event:  # The commonest first.
            case ev.Update() if event.id in self.calls:
                self._update_call(self.calls[event.id], record)
            case ev.TextStarted():
                self.cut_short.clear()
            case ev.ToolProposed():
                self.calls[event.id] = OpenCall(id=event.id, call=event.call)
                self.cut_short.clear()
            case ev.ExecutionPaused():
                self.phase, self.resume_at = "paused", event.resume_at
            case ev.ExecutionLost():
                self.phase, self.error = event.state, event.reason
            case ev.ExecutionResumed():
                self.phase, self.error, self.resume_at = "running", None, None
            case ev.ExecutionEnded():
                self.phase, self.answer, self.error = event.state, event.answer, event.error
                self.answer_in, self.resume_at = event.answer_in, None
            case ev.HandedOff():
                self.bound_to = event.fingerprint
                if root_of(event.source) != root_of(event.target):
                    self.finished, self.cut_short = {}, {}
            # Not on a note, or two agents could hand the work back and forth unnoticed.
            case ev.MessageDelivered(origin="operator"):
                self.signatures = []
            case ev.ItemOpened() if event.item.kind == "loop":
                self.rounds, self.signatures = 0, []
            case ev.ItemOpened(item=Item(call=str(call)) as item) if call in self.calls:
                if item.kind == "unknown_outcome":
                    self.cut_short[call] = self.calls[call].name()
                elif item.kind in ("approval", "question") and not item.held:
                    self.calls[call].posted = not self.calls[call].call.owned
            case ev.ModelCallStarted():
                self.model_calls[event.id] = event
            case ev.ModelCallEnded():
                self.model_calls.pop(event.id, None)

    def _update_call(self, open_call: OpenCall, record: ev.Record) -> None:
        match event := record.event:
            case ev.ToolRevised():
                if event.call.owned and event.call.arguments != open_call.call.arguments:
                    open_call.cleared = False
                open_call.call = event.call
            case ev.ToolCleared():
                open_call.cleared = True
                if event.arguments is not None:
                    edit = {"arguments": event.arguments}
                    open_call.call = open_call.call.model_copy(update=edit)
            case ev.ToolStarted():
                open_call.cleared, open_call.started_at = False, record.at
                open_call.process, open_call.child = event.process, event.child
                open_call.output_file = event.output_file
                if event.process:
                    self.processes = [*self.processes[1 - PROCESSES_KEPT :], event.process]
            case ev.ToolEnded():
                del self.calls[event.id]
                self._sign(open_call.call, event.result)
                if not open_call.call.read_only:
                    self._note_effect(open_call, event.result)

    def _note_effect(self, ended: OpenCall, result: ToolResult) -> None:
        if result.outcome == "unknown" or (result.outcome == "cancelled" and ended.started_at):
            self.cut_short[ended.id] = ended.name()
        elif result.outcome in ("ok", "error") and not result.by_operator:
            latest = list(self.finished.items())[1 - FINISHED_KEPT :]
            self.finished = dict([*latest, (ended.id, ended.name())])

    def _sign(self, call: ToolCall, result: ToolResult) -> None:
        # A spilled result names its own file, which differs on every call.
        output = result.output.replace(result.output_file or "\0", "")
        text = _CANONICAL.encode([call.name, call.arguments, result.outcome, output])
        digest = int(hashlib.sha256(text.encode()).hexdigest()[:12], 16)
        if call.model_call and call.model_call == self.last_round and self.signatures:
            # A sum, since the calls of one round end in any order.
            self.signatures[-1] = f"{int(self.signatures[-1], 16) + digest:x}"
            return
        self.rounds, self.last_round = self.rounds + 1, call.model_call
        self.signatures = [*self.signatures[1 - LOOP_REPEATS * LONGEST_CYCLE :], f"{digest:x}"]
