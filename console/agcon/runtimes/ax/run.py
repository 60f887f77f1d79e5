"""One run: send AX what it is owed, and say how that ended.

Any `Exec` first runs an unfinished turn again. So one goes to such a conversation only when the
operator resumes it, and new words go to a new conversation.
"""

import base64
import json
from typing import TYPE_CHECKING, Any

from agcon.model import events as ev
from agcon.model.brief import before_messages, write_brief
from agcon.model.entries import MessageEntry, TextEntry, ToolEntry
from agcon.model.inbox import BARE_DENIAL
from agcon.runtimes.ax import failures, wire
from agcon.runtimes.ax.backlog import Backlog
from agcon.runtimes.ax.checkpoint import Checkpoint, new_conversation
from agcon.runtimes.ax.dialler import Dialler
from agcon.runtimes.ax.failures import CallError
from agcon.runtimes.ax.log import EventLog
from agcon.runtimes.ax.scribe import Scribe
from agcon.runtimes.ax.settings import AxSettings
from agcon.runtimes.interface import Approval, Completed, Failed, Outcome, Paused, Turn
from agcon.runtimes.transport.memory import Checkpointing

if TYPE_CHECKING:
    from agcon.runtimes.ax.transport import Connection


class Run:
    def __init__(self, turn: Turn, dialler: Dialler) -> None:
        job = turn.assignment
        self._turn, self._dialler, self._settings = turn, dialler, AxSettings.of(job.agent)
        self._memory = Checkpointing(turn, Checkpoint, sparse=True)
        self._scribe = Scribe(turn, self._memory)
        path = self._settings.log_path(job.environment)
        log = EventLog(path) if path else None
        self._backlog = Backlog(turn, log, self._memory, self._scribe, self._arrived)
        self._frames = self._unread = 0
        """Of the latest call: the frames that came, and those of them whose content is lost."""

    @property
    def _known(self) -> Checkpoint:
        return self._memory.known

    async def to_its_end(self) -> Outcome:
        was_pending = self._known.pending
        is_logged = await self._backlog.catch_up()
        if self._known.pending and not was_pending:  # The operator has asked for no rerun.
            return Failed(message=failures.TAKEN_UP)
        await self._prepare(is_logged=is_logged)
        while True:
            if not self._known.pending:
                if await self._waits_for_the_operator():
                    return Paused()
                if not (self._known.unsent or self._known.questions):
                    return Completed(answer=await self._answer())
            if outcome := await self._call():
                return outcome

    # Before a call

    async def _prepare(self, *, is_logged: bool) -> None:
        # Messages that were queued behind an approval are for the next turn.
        approves = any(one.call in self._scribe.approved for one in self._known.questions)
        messages = () if approves and not self._known.pending else await self._turn.take_messages()
        known, harness = self._known, self._settings.harness
        if known.conversation and known.server != self._settings.url and not is_logged:
            self._start_afresh(f"This conversation was on {known.server}")
        elif known.conversation and harness and harness != known.harness:
            self._start_afresh(f"AX cannot move a conversation to the harness {harness}")
        elif known.pending and messages:
            self._start_afresh("AX would run the unfinished turn again before it read anything new")
        elif known.untraced and messages:
            self._start_afresh("AX may or may not have carried out the last message")
        self._memory.keep(unsent=(*self._known.unsent, *(one.text for one in messages)))
        if self._known.owes_brief and not self._known.unsent:
            self._memory.keep(unsent=("Go on with the work.",))

    def _start_afresh(self, why: str) -> None:
        known = self._known
        self._scribe.warn(
            f"{why}. The work goes on in a new conversation there, with a brief in place of "
            f"the history of {known.conversation}."
        )
        self._scribe.give_up_calls()
        unsent = () if known.in_doubt or known.untraced else known.unsent
        self._memory.keep(**dict(Checkpoint(unsent=unsent, owes_brief=True)))

    async def _waits_for_the_operator(self) -> bool:
        scribe, waits = self._scribe, False
        if self._known.questions:
            scribe.hold(scribe.calls)
        for question in self._known.questions:
            if question.call in scribe.calls and question.call not in scribe.approved:
                if await self._turn.post(Approval(call=question.call)):
                    scribe.approved.add(question.call)
                else:
                    waits = True
        return waits

    async def _inputs(self) -> list[wire.Message]:
        """A call that was closed without an approval, in whatever way, is declined."""
        known, approved = self._known, self._scribe.approved
        declined = {one.call for one in known.questions} - approved
        history = await self._turn.history() if declined or known.owes_brief else ()
        texts = [
            entry.result.output
            for entry in history
            if entry.id in declined and isinstance(entry, ToolEntry) and entry.result
            if entry.result.outcome == "denied" and entry.result.output != BARE_DENIAL
        ]
        if known.owes_brief and (brief := write_brief(before_messages(history, known.unsent))):
            texts.append(f"This conversation continues an earlier one.\n\n{brief}")
        inputs = [wire.answer(one.id, approved=one.call in approved) for one in known.questions]
        # As one message, since a harness may take only the last for its prompt.
        text = "\n\n".join([*texts, *known.unsent])
        return [*inputs, wire.words(text)] if text else inputs

    def _request(self, inputs: list[wire.Message]) -> dict[str, Any]:
        config = self._settings.harness_config
        return {
            "conversation_id": self._known.conversation,
            "inputs": [one.model_dump(mode="json", exclude_defaults=True) for one in inputs],
            "harness_id": self._settings.harness,
            "harness_config": base64.b64encode(json.dumps(config).encode() if config else b""),
        }

    # A call

    async def _call(self) -> Outcome | None:
        """None if AX's turn has ended."""
        job, scribe = self._turn.assignment, self._scribe
        inputs = [] if self._known.pending else await self._inputs()
        async with self._dialler.connect(job.agent, job.environment | job.secrets) as connection:
            name = self._settings.harness or self._known.harness or "ax"
            scribe.model_call = await self._turn.begin_model_call(name, inferred=True)
            if scribe.model_call is None:
                return Paused()
            before = self._known
            if inputs:
                self._about_to_send()
            await self._turn.record()
            try:
                await self._exec(connection, inputs)
            except CallError as error:
                return await self._broke_off(error, before)
        self._turn.report(ev.ModelCallEnded(id=scribe.model_call))
        return await self._ended(resumed=not inputs)

    def _about_to_send(self) -> None:
        if self._known.conversation is None:
            self._memory.keep(conversation=new_conversation(), harness=self._settings.harness)
        self._memory.keep(server=self._settings.url, pending=True, in_doubt=True)
        self._scribe.release()
        self._scribe.closing_words = []

    async def _exec(self, connection: "Connection", inputs: list[wire.Message]) -> None:
        self._frames = self._unread = gap = 0
        is_first = True
        try:
            async with connection.stream("ax.ExecutionService.Exec", self._request(inputs)) as data:
                async for frame in data:
                    self._turn.pulse()
                    self._frames += 1
                    try:
                        step = wire.Step.model_validate(connection.decode("ax.ExecResponse", frame))
                    except ValueError:
                        gap += 1
                        continue
                    if is_first:
                        self._began(step)
                    if gap:
                        await self._fill(gap, step.number)
                    self._arrived()
                    self._scribe.take(step)
                    gap, is_first = 0, False
        except CallError:
            await self._fill(gap)
            raise
        await self._fill(gap)

    def _began(self, first: wire.Step) -> None:
        if not self._known.in_doubt:  # The turn runs again, so its earlier questions are void.
            self._memory.keep(questions=())
        if 0 < first.number <= self._known.step:
            self._scribe.warn("AX no longer had this conversation, so it answers with no history.")

    async def _fill(self, gap: int, before: int | None = None) -> None:
        if gap and not await self._backlog.catch_up(before):
            self._unread += gap
            self._scribe.warn(failures.unreadable(gap))

    def _arrived(self) -> None:
        if self._known.in_doubt:
            for question in self._known.questions:
                self._scribe.answered(question, approved=question.call in self._scribe.approved)
            self._memory.keep(in_doubt=False, untraced=False, unsent=(), owes_brief=False)

    # After a call

    async def _ended(self, *, resumed: bool) -> Outcome | None:
        is_logged = not self._frames and await self._backlog.catch_up()
        if self._frames or not resumed:
            self._arrived()
        was_in_doubt = self._known.in_doubt
        self._memory.keep(pending=False, in_doubt=False)
        if self._unread:
            return Failed(message=f"{failures.unreadable(self._unread)} AX has ended its turn.")
        if resumed and not (self._frames or is_logged):
            if was_in_doubt:
                self._memory.keep(untraced=True)
                return Failed(message=failures.NO_TRACE)
            self._scribe.closing_words = []
            self._scribe.warn(failures.ENDED_UNSEEN)
        return None

    async def _broke_off(self, error: CallError, before: Checkpoint) -> Outcome | None:
        assert self._scribe.model_call
        self._turn.report(ev.ModelCallEnded(id=self._scribe.model_call, error=str(error)))
        if error.turned_away and not self._frames:
            self._memory.keep(**dict(before))
            if not before.pending:
                self._scribe.recall()
            return Failed(message=str(error))
        await self._backlog.catch_up()
        if error.is_a_cut and not self._known.pending:
            return None
        return failures.outcome_of(error, refused_resume=before.pending and not self._frames)

    async def _answer(self) -> str | None:
        if (words := self._scribe.closing_words) is not None:
            return "\n\n".join(words) or None
        for entry in reversed(await self._turn.history()):
            if isinstance(entry, TextEntry) and entry.channel == "text":
                return entry.text
            if isinstance(entry, MessageEntry | ToolEntry):
                break
        return None
