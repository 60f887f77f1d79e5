"""One run: read the session, send what it waits for, and follow the stream."""

import asyncio
import time
from typing import NamedTuple

from agcon.model import events as ev
from agcon.model.brief import write_brief
from agcon.model.entries import ToolEntry
from agcon.runtimes.adk import seeding, wire
from agcon.runtimes.adk.answers import answers, question_about
from agcon.runtimes.adk.api import Api
from agcon.runtimes.adk.checkpoint import Checkpoint, Offer
from agcon.runtimes.adk.endings import GONE, broken, failed, interrupted, unreachable, unsettled
from agcon.runtimes.adk.scribe import Scribe
from agcon.runtimes.adk.translation import UNNAMED_MODEL, Move
from agcon.runtimes.guest.briefing import unheard
from agcon.runtimes.interface import Completed, Lost, Outcome, Paused, Turn
from agcon.runtimes.transport.http import RefusalError, ServerError, outcome_of

SETTLING_SECONDS = 5
"""How long ADK is given to note that a run was aborted. It refuses a run that crosses the note."""
POLL_SECONDS = 0.25
HOST_ENDED = "The host ended in mid-turn."
_FOLLOW_UP = "ADK had no room for your words beside the answer, so they follow as a message."


class Request(NamedTuple):
    message: wire.Content | None
    """None resumes the invocation."""
    offer: Offer | None = None
    owed: tuple[str, ...] = ()


class Run:
    def __init__(self, turn: Turn, api: Api, model: str | None, tree: wire.Tree | None) -> None:
        self._turn, self._api, self._model, self._tree = turn, api, model, tree
        self._job = job = turn.assignment
        blank = Checkpoint(user=api.user, session="", member=job.agent.id)
        saved = Checkpoint.model_validate(job.checkpoint) if job.checkpoint else blank
        self._scribe = Scribe(turn, saved, model, tree)
        self._length = 0
        self._prompts = job.reason == "start"
        """Whether a prompt is due, whatever the session is in the middle of."""

    async def work(self) -> Outcome:
        outcome = await self._recover(HOST_ENDED) if self._job.reason == "reattach" else None
        while outcome is None:
            try:
                await self._prepare()
            except ServerError as error:
                return unreachable(self._scribe, error)
            step = await self._next()
            outcome = await self._exchange(step) if isinstance(step, Request) else step
        return outcome

    # The session

    async def _read(self) -> wire.Session | None:
        scribe, deadline = self._scribe, time.monotonic() + SETTLING_SECONDS
        while session := await self._api.session(scribe.checkpoint.session):
            scribe.catch_up(session)
            self._length = len(session.events)
            just_left = scribe.checkpoint.in_flight and scribe.story.standing == "unknown"
            if not just_left or time.monotonic() > deadline:
                break
            await asyncio.sleep(POLL_SECONDS)
        return session

    async def _prepare(self) -> None:
        """Have a session that the log is level with, and that the right member has."""
        scribe, member = self._scribe, self._job.agent.id
        existed = bool(scribe.checkpoint.session)
        before = await self._read() if existed else None
        if before and not scribe.is_handed_on:
            scribe.apply([Move(holder)] if (holder := scribe.story.holder) else [])
            return
        owed = scribe.checkpoint.owed
        if existed and not before:
            self._turn.report(ev.Noted(text=GONE, level="warning"))
            brief = write_brief(await self._turn.history())
            owed = (f"This conversation continues an earlier one.\n\n{brief}",)
        if not scribe.is_handed_on:
            member = scribe.checkpoint.member
        name = member.partition("/")[2] or None
        if before:
            name = name or (self._tree.root_agent_name if self._tree else None)
            owed = (*owed, f"The operator has passed this conversation to you ({name or member}).")
        session = await seeding.begin(self._api, self._job.conversation, name, before)
        fresh = Checkpoint(
            user=self._api.user,
            session=session.id,
            member=member,
            base=len(session.events),
            heard=scribe.checkpoint.heard,
            owed=owed,
        )
        scribe.keep(**dict(fresh))
        scribe.catch_up(session)
        scribe.expected, self._length, self._prompts = name, len(session.events), True

    # What to send

    async def _next(self) -> Request | Outcome:
        scribe, story = self._scribe, self._scribe.story
        if self._prompts:
            return await self._prompt() or Completed(answer=None)
        if unsettled(scribe) or (story.standing == "unknown" and not scribe.checkpoint.warned):
            return interrupted(scribe, "The session stops in mid-turn.")
        if not await self._ask():
            return Paused()
        closed = await self._closed_calls()
        results = {entry.id: entry.result for entry in closed if entry.result}
        parts, owed = answers(story.calls.values(), scribe.cleared, results)
        reply = Request(wire.Content(role=wire.USER, parts=tuple(parts)) if parts else None)
        if scribe.cleared or (closed and all(map(_is_decided, closed))):
            return reply._replace(owed=tuple(owed))
        if prompt := await self._prompt():
            return prompt
        return Completed(answer=story.answer) if story.standing == "finished" else reply

    async def _ask(self) -> bool:
        """Put what waits to the operator. False if an answer is still to come."""
        scribe, answered = self._scribe, True
        for call in scribe.story.calls.values():
            if call.waits and (held := scribe.open.get(call.entry)) and not held.cleared:
                scribe.own(call.entry)
                if call.hint:
                    self._turn.report(ev.Noted(text=f"{call.tool.name} asks: {call.hint}"))
                held.cleared = await self._turn.post(question_about(call)) is not None
                answered = answered and held.cleared
        return answered

    async def _closed_calls(self) -> list[ToolEntry]:
        """Those that have a result in the log, and none in the session."""
        scribe = self._scribe
        wanted = {call.entry for call in scribe.story.calls.values()} - scribe.open.keys()
        history = await self._turn.history() if wanted else ()
        return [one for one in history if isinstance(one, ToolEntry) and one.id in wanted]

    async def _prompt(self) -> Request | Paused | None:
        if not await self._turn.may_spend(self._model or UNNAMED_MODEL):
            return Paused()
        await self._turn.take_messages()
        checkpoint = self._scribe.checkpoint
        messages = unheard(self._job, await self._turn.history(), checkpoint.heard)
        if not (texts := [*checkpoint.owed, *(message.text for message in messages)]):
            return None
        content = wire.Content(role=wire.USER, parts=(wire.Part(text="\n\n".join(texts)),))
        return Request(content, Offer(last=messages[-1].id if messages else None))

    # The stream, and what came of it

    async def _exchange(self, request: Request) -> Outcome | None:
        """None if there is more to send."""
        scribe, self._prompts = self._scribe, False
        warned = scribe.checkpoint.warned
        scribe.break_off("It never finished.")
        scribe.keep(base=self._length, told=(), offer=request.offer, in_flight=True, warned=False)
        await self._turn.record()
        story, session = scribe.story, scribe.checkpoint.session
        try:
            async with self._api.run(session, request.message, story.invocation) as frames:
                scribe.keep(owed=(*scribe.checkpoint.owed, *request.owed))
                scribe.sent(request.message)
                async for frame in frames:
                    if isinstance(frame, str):
                        story.error = story.error or frame
                    else:
                        scribe.streamed(frame)
        except RefusalError as error:
            if not error.harmless:
                return await self._recover(str(error), error)
            scribe.keep(offer=None, in_flight=False, warned=warned)
            return outcome_of(error, running=False)
        except ServerError as error:
            return await self._recover(str(error))
        finally:
            scribe.progress.flush()
        if story.standing == "unknown":  # No frame marks the end, and a proxy closes cleanly.
            return await self._recover(str(self._api.server.cut()))
        scribe.break_off(story.error)
        return await self._conclude("", prompted=request.offer is not None)

    async def _recover(self, why: str, refusal: RefusalError | None = None) -> Outcome | None:
        """The stream is gone, and the session may know what came of the request."""
        scribe = self._scribe
        try:
            session = await self._read()
        except ServerError as error:
            return broken(scribe, why, error)
        if session is None:
            scribe.keep(in_flight=False)
            return Lost(reason=f"{why} {GONE}")
        if self._length > scribe.checkpoint.base and not scribe.checkpoint.offer:
            return await self._conclude(why, prompted=False)
        scribe.keep(in_flight=False, warned=True)
        if refusal:
            return outcome_of(refusal, running=False)
        words = "The session shows no sign of the last request, which resuming sends again."
        return Lost(reason=f"{why} {words}", running=True)

    async def _conclude(self, why: str, *, prompted: bool) -> Outcome | None:
        scribe, story = self._scribe, self._scribe.story
        scribe.keep(in_flight=False)
        match story.standing:
            case "waiting":
                return None if await self._ask() else Paused()
            case "finished" if scribe.checkpoint.owed and not prompted:
                self._turn.report(ev.Noted(text=_FOLLOW_UP))
                self._prompts = True
                return None
            case "finished":
                return Completed(answer=story.answer)
            case "failed" if not unsettled(scribe):
                return failed(scribe)
        return interrupted(scribe, why)


def _is_decided(call: ToolEntry) -> bool:
    """Otherwise a stop or a handoff closed it, or its verdict is queued as a note."""
    result = call.result
    return bool(result and call.call.owned and (result.by_operator or result.outcome == "denied"))
