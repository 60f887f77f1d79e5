"""One run: send what is due, and follow its task until that ends or waits."""

import asyncio
import contextlib
import itertools
import uuid
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from agcon.model import events as ev
from agcon.model.brief import before_messages, write_brief
from agcon.model.entries import Entry, ModelCallEntry, ToolEntry
from agcon.model.values import ToolResult
from agcon.runtimes.a2a import endings, wire
from agcon.runtimes.a2a.checkpoint import Checkpoint, Letter, Pause
from agcon.runtimes.a2a.files import Saver, folder_for
from agcon.runtimes.a2a.link import Link, RpcError
from agcon.runtimes.a2a.settings import A2aSettings
from agcon.runtimes.a2a.transcript import Transcript
from agcon.runtimes.a2a.translation import Progress, TooLargeError
from agcon.runtimes.ids import OURS
from agcon.runtimes.interface import Completed, Failed, Lost, Outcome, Paused, Question, Turn
from agcon.runtimes.transport.http import (
    RefusalError,
    Server,
    ServerError,
    outcome_of,
)

FIRST_POLL_SECONDS, BUSY_POLL_SECONDS, LAST_POLL_SECONDS = 0.1, 0.5, 5
RECONNECT_SECONDS = (0.25, 1)
"""The rests between attempts to read a task again. Reading has no effect, so it needs no leave."""

GO_ON = "Your last task broke off. Go on with it, and do not repeat what you have already done."
FORGOTTEN = "This conversation began earlier, and you may have no record of it."
SIGNED_IN = "The authorization has been given. Go on."


class Run:
    _link: Link
    _transcript: Transcript
    _was_away: bool

    def __init__(self, turn: Turn, server: Server) -> None:
        self._turn, self._job, self._server = turn, turn.assignment, server
        self._known = self._recorded = Checkpoint.model_validate(self._job.checkpoint or {})
        self._folder = self._known.folder or folder_for(self._job.output_dir, self._job.agent.id)
        self._saver, self._progress = Saver(self._folder, server), Progress()
        self._fault: str | None = None
        """The server's last error, for a task that then fails with no words of its own."""

    async def to_its_end(self) -> Outcome:
        if self._job.reason == "start":
            await self._leave_the_last_turn()
        outcome: Outcome
        try:
            outcome = await self._work()
        except ServerError as error:
            outcome = self._broken(error)
        except TooLargeError as error:
            outcome = Lost(reason=str(error), running=True)
        finally:
            self._turn.report(*await self._saver.save(self._progress.files, fetch=False))
        if prompt := self._known.prompt:
            await self._note(ev.ModelCallEnded(id=prompt), prompt=None)
        return outcome

    async def _leave_the_last_turn(self) -> None:
        """A message that was refused goes with the new one. One in doubt is never sent unasked."""
        known = self._known
        refused = known.letter if known.letter and not known.letter.in_doubt else None
        self._known = Checkpoint(context=known.context, task=known.task, letter=refused)
        await self._note()

    def _broken(self, error: ServerError) -> Outcome:
        known = self._known
        at_work = known.is_open and (known.pause is None or known.answered)
        if at_work or (known.may_be_running and self._job.reason == "reattach"):
            return Lost(reason=str(error), running=True)
        return outcome_of(error, running=bool(known.letter and known.letter.in_doubt))

    async def _work(self) -> Outcome:
        settings = A2aSettings.of(self._job.agent)
        self._link = await Link.open(self._server, settings)
        history = await self._turn.history()
        self._transcript = Transcript(self._turn, history)
        self._was_away = _was_away(self._job.agent.id, history)
        if task := await self._open_task():
            await self._take(task)
            if self._job.reason == "reattach" or not self._is_spent():
                return await self._go_on()
        elif self._job.reason == "reattach":
            is_gone = self._known.is_open
            return Lost(reason=endings.GONE if is_gone else endings.UNSEEN, running=not is_gone)
        return await self._begin(forgotten=self._known.is_open and task is None)

    async def _open_task(self) -> wire.Task | None:
        task, letter = await self._known.open_task(self._link), self._known.letter
        if task and letter and any(one.message_id == letter.id for one in task.history or ()):
            await self._note(letter=None, answered=True)
        return task

    def _is_spent(self) -> bool:
        """A task that was stopped, or that failed unseen, is no news to one who resumes it."""
        status = self._progress.status
        return status.has_ended and status.state != "completed"

    async def _begin(self, *, forgotten: bool) -> Outcome:
        if not await self._open_prompt():
            return Paused()
        new = [message.text for message in await self._turn.take_messages()]
        letter = self._known.letter
        if letter and letter.in_doubt and self._was_away:
            letter = None  # A handoff back is no leave to repeat it. The brief tells of it.
        texts = [*([letter.text] if letter else []), *new]
        if forgotten or not texts or (self._job.reason == "resume" and self._progress.task):
            brief = write_brief(before_messages(await self._turn.history(), new))
            texts = [FORGOTTEN if forgotten else GO_ON, brief, *texts]
            reply = forgotten and await self._reply()
            texts += [reply] if reply and not self._known.letter else []
        self._progress = Progress()
        await self._note(is_open=False, question=None, pause=None, answered=False)
        await self._send("\n\n".join(filter(None, texts)), task=None)
        return await self._follow()

    async def _go_on(self) -> Outcome:
        """With a task that an earlier run left open."""
        known, status = self._known, self._progress.status
        still = known.pause is not None and known.pause.is_shown_by(status)
        reply = None if known.answered else await self._reply()
        if reply and not still:
            self._turn.report(ev.Noted(text=endings.OVERTAKEN, level="warning"))
            await self._note(letter=None, question=None, pause=None)
        elif still and not known.answered:
            if self._job.reason == "reattach" and known.letter and known.letter.in_doubt:
                return Lost(reason=endings.UNSEEN, running=True)
            if status.state == "auth-required" and self._job.reason == "resume":
                notes = [message.text for message in await self._turn.take_messages()]
                reply = "\n\n".join(notes) or (known.letter.text if known.letter else SIGNED_IN)
            if reply:
                if not await self._open_prompt():
                    return Paused()
                await self._send(reply, task=known.task)
        return await self._follow()

    async def _reply(self) -> str | None:
        for entry in await self._turn.history():
            match entry:
                case ToolEntry(result=ToolResult(outcome="ok", output=reply)):
                    if entry.id == self._known.question:
                        return reply
        return None

    async def _open_prompt(self) -> bool:
        prompt = await self._turn.begin_model_call(self._job.agent.id, inferred=True)
        self._known = self._known.model_copy(update={"prompt": prompt})
        return prompt is not None

    async def _send(self, text: str, task: str | None) -> None:
        """A message that is sent again keeps its id, by which a server can tell."""
        before = self._known.letter
        name = before.id if before and before.text == text else f"{OURS}{uuid.uuid4()}"
        await self._note(letter=Letter(id=name, text=text, in_doubt=True))
        try:
            await self._read_reply(self._link.send(name, text, self._known.context, task))
            if self._known.letter:
                raise self._server.cut()
        except ServerError as error:
            if self._known.letter is None:
                self._note_fault(error)
                return
            if isinstance(error, RefusalError) and error.harmless:
                await self._note(letter=Letter(id=name, text=text))
            raise

    async def _follow(self) -> Outcome:
        rest, failures = FIRST_POLL_SECONDS, 0
        while not self._is_at_rest():
            assert self._progress.task
            try:
                if (task := await self._link.get(self._progress.task)) is None:
                    return Lost(reason=endings.GONE)
                await self._take(task)
                failures = 0
            except ServerError as error:
                passing = not isinstance(error, RefusalError) or error.status not in (401, 403)
                if not passing or failures == len(RECONNECT_SECONDS):
                    raise
                await asyncio.sleep(RECONNECT_SECONDS[failures])
                failures += 1
                continue
            if self._link.streams and not self._is_at_rest() and await self._await_news(task.id):
                rest = min(rest, BUSY_POLL_SECONDS)
            if not self._is_at_rest():
                await asyncio.sleep(rest)
                rest = min(rest * 1.5, LAST_POLL_SECONDS)
        return await self._conclude()

    async def _await_news(self, task: str) -> bool:
        """True once there is a reason to read the task again.

        Chunks carry no offset, and the SDK's server may repeat one that its snapshot already
        holds. So after a rejoining, artifacts are taken from snapshots alone.
        """
        try:
            async with contextlib.aclosing(self._link.subscribe(task)) as events:
                async for event in events:
                    ends = isinstance(event, wire.StatusUpdate) and event.status.has_ended
                    if ends or isinstance(event, wire.ArtifactUpdate):
                        return True
                    await self._take(event)
                    if self._is_at_rest():
                        break
        except ServerError as error:
            self._note_fault(error)
        return False

    def _note_fault(self, error: ServerError) -> None:
        if isinstance(error, RpcError):
            self._fault = self._fault or (None if error.harmless else str(error))
        else:
            text = f"{error} agcon asks the server how the task stands."
            self._turn.report(ev.Noted(text=text, level="warning", once=True))

    async def _read_reply(self, events: AsyncGenerator[wire.Event, None]) -> None:
        """A stream stays open on a task that waits, so this leaves it."""
        async with contextlib.aclosing(events):
            async for event in events:
                if self._known.letter:
                    # A bare message in reply leaves the task as it was, waiting.
                    moved = not isinstance(event, wire.Message)
                    self._known = self._known.model_copy(update={"letter": None, "answered": moved})
                await self._take(event)
                if self._is_at_rest():
                    return

    async def _take(self, event: wire.Event) -> None:
        progress, before = self._progress, self._progress.status
        self._transcript.show(progress.take(event))
        if not isinstance(event, wire.Task) or progress.status != before:
            self._turn.pulse()
        await self._note(
            context=progress.context or self._known.context,
            task=progress.task or self._known.task,
            is_open=progress.task is not None,
        )
        if not (isinstance(event, wire.ArtifactUpdate) and event.append and not event.last_chunk):
            self._turn.report(*await self._saver.save(progress.files))

    def _is_at_rest(self) -> bool:
        known, status = self._known, self._progress.status
        outdated = known.answered and known.pause and known.pause.is_shown_by(status)
        return status.has_ended or (status.waits and not outdated)

    async def _conclude(self) -> Outcome:
        progress, status = self._progress, self._progress.status
        if status.has_ended:
            await self._note(is_open=False, question=None, pause=None, answered=False)
        if status.state == "completed":
            return Completed(answer=progress.answer)
        waiting = {"pause": Pause.of(status), "answered": False, "letter": None}
        if status.state == "input-required":
            call = ev.ToolProposed(call=endings.question_call(progress))
            await self._note(call, question=call.id, **waiting)
            await self._turn.post(Question(text=endings.question(progress), call=call.id))
            return Paused()
        if status.waits:
            await self._note(question=None, **waiting)
        return Failed(message=endings.failure(progress, self._fault))

    async def _note(self, *events: ev.RuntimeEvent, **changes: Any) -> None:
        """Record the checkpoint, if it has changed."""
        self._known = self._known.model_copy(update=changes | {"folder": self._folder})
        if events or self._known != self._recorded:
            self._recorded = self._known
            await self._turn.record(*events, ev.Checkpointed(data=self._known.data))


def _was_away(agent: str, history: Sequence[Entry]) -> bool:
    """Whether another agent has had the conversation since this one's last prompt."""
    marks = (one for one in history[::-1] if one.agent != agent or isinstance(one, ModelCallEntry))
    return any(one.agent != agent for one in itertools.islice(marks, 1))
