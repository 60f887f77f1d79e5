"""Putting what AX says on a turn's record, and keeping track of its open calls."""

from collections.abc import Collection
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId, new_entry_id
from agcon.model.text import one_line
from agcon.model.values import ToolCall, ToolResult
from agcon.runtimes.attachments import saved, saver
from agcon.runtimes.ax import translation as t
from agcon.runtimes.ax.checkpoint import Checkpoint, Question
from agcon.runtimes.ax.wire import Step
from agcon.runtimes.interface import Turn
from agcon.runtimes.transport.memory import Checkpointing

_UNDELIVERED = ToolResult(outcome="cancelled", output="Not run. No approval reached AX.")


class Scribe:
    def __init__(self, turn: Turn, memory: Checkpointing[Checkpoint]) -> None:
        job = turn.assignment
        self.calls = {one.id: one.call for one in job.open_calls}
        self.approved = {one.id for one in job.open_calls if one.cleared}
        self.closing_words: list[str] | None = None
        """The text since the last call. None until AX has said anything in this run."""
        self.model_call: EntryId | None = None
        self._turn, self._memory, self._save = turn, memory, saver(Path(job.output_dir))
        self._declined = {q.id for q in memory.known.questions if q.call not in self.calls}

    def take(self, step: Step) -> None:
        """With no `await` here, a step and its number are one commit."""
        for message in step.messages:
            self._take(t.meaning_of(message))
        if step.number > 0:
            self._memory.keep(step=step.number)

    def hold(self, calls: Collection[EntryId], *, held: bool = True) -> None:
        """While AX waits for an answer, a call starts only on agcon's word, as its own do."""
        for entry in list(calls):
            if (call := self.calls[entry]).owned != held:
                self.calls[entry] = call = call.model_copy(update={"owned": held})
                self._turn.report(ev.ToolRevised(id=entry, call=call))

    def answered(self, question: Question, *, approved: bool) -> None:
        """AX has the answer. An approval covers this one start."""
        self.approved.discard(question.call)
        self._memory.keep(questions=tuple(q for q in self._memory.known.questions if q != question))
        if (call := self.calls.get(question.call)) is None:
            return
        self.hold([question.call], held=False)
        if not approved:
            self._declined.add(question.id)
            self._end(question.call, t.DECLINED)
            return
        if call.name == t.CONFIRM:
            self._end(question.call, t.APPROVED)

    def release(self) -> None:
        """Before answers go out. From then on, any open call may have begun."""
        self.hold(self.calls, held=False)
        self._turn.report(*(ev.ToolStarted(id=one) for one in self.calls if one in self.approved))

    def recall(self) -> None:
        """The answers were turned away. A start cannot be unsaid, so each is asked about anew."""
        for question in self._memory.known.questions:
            if question.call in self.approved:
                call = self.calls[question.call]
                self._end(question.call, _UNDELIVERED)
                self._expect(question.id, self._propose(call))
        self.hold(self.calls)

    def give_up_calls(self) -> None:
        """Only calls that wait for an answer stay open between runs, and these will get none."""
        self.approved.clear()
        for entry in list(self.calls):
            self._end(entry, _UNDELIVERED)

    def warn(self, text: str) -> None:
        self._turn.report(ev.Noted(text=text, level="warning"))

    def _take(self, meaning: t.Meaning) -> None:
        match meaning:
            case t.Attached():
                self._say(t.Said(saved(meaning.encoded, meaning.media_type, self._save)))
            case t.Said():
                self._say(meaning)
            case t.Called():
                self._propose(meaning.call)
            case t.Returned():
                self._return(meaning)
            case t.Asked():
                self._ask(meaning)
            case t.Answered():
                verb = "approved" if meaning.approved else "declined"
                self.warn(f"Another client has {verb} what AX asked about.")
                for question in self._memory.known.questions:
                    if question.id == meaning.id:
                        self.answered(question, approved=meaning.approved)
            case t.Prompted():
                self.closing_words = []
                said = one_line(meaning.text, 2_000)
                self._turn.report(ev.Noted(text=f"AX has a message from another client: {said}"))
            case t.Unknown():
                self.warn(meaning.text)

    def _say(self, said: t.Said) -> None:
        if said.text.strip():
            self._turn.write(new_entry_id(), said.channel, said.text, self.model_call)
            if said.channel == "text":
                self.closing_words = [*(self.closing_words or ()), said.text]

    def _propose(self, call: ToolCall) -> EntryId:
        """A turn that is run again may make an open call once more."""
        self.closing_words = []
        self._declined.discard(call.provider_id or "")
        if call.provider_id and (entry := self._open(call.provider_id)):
            self._turn.report(ev.ToolRevised(id=entry, call=call))
        else:
            self._turn.report(ev.ToolProposed(id=(entry := new_entry_id()), call=call))
        self.calls[entry] = call
        return entry

    def _return(self, returned: t.Returned) -> None:
        self.closing_words = []
        if entry := self._open(returned.id, returned.name):
            self._end(entry, returned.result)
        elif returned.id not in self._declined:  # The denial is that call's result already.
            self._end(self._propose(returned.call), returned.result)

    def _ask(self, asked: t.Asked) -> None:
        entry = self._open(asked.id) if asked.id else None
        if entry and asked.question:
            self._turn.report(ev.Noted(text=asked.in_words()))
        self._expect(asked.id, entry or self._propose(asked.call))

    def _expect(self, confirmation: str, entry: EntryId) -> None:
        self.approved.discard(entry)
        self.hold([entry])
        others = (one for one in self._memory.known.questions if one.call != entry)
        self._memory.keep(questions=(*others, Question(id=confirmation, call=entry)))

    def _open(self, name: str, tool: str = "") -> EntryId | None:
        """Calls that have no id are told apart by their tool and their order."""
        for entry, call in self.calls.items():
            if call.provider_id == name and (name or call.name == tool):
                return entry
        return None

    def _end(self, entry: EntryId, result: ToolResult) -> None:
        del self.calls[entry]
        self._turn.report(ev.ToolEnded(id=entry, result=result))
        self._memory.keep(
            questions=tuple(q for q in self._memory.known.questions if q.call != entry)
        )
