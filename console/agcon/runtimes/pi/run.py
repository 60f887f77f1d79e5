"""One run: bring pi's session up to date, send it what is owed, and say how that ended."""

import asyncio
import contextlib
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import JsonObject, new_entry_id
from agcon.model.brief import before_messages, write_brief
from agcon.model.entries import TextEntry, ToolEntry
from agcon.model.values import ToolResult
from agcon.runtimes import lost_session
from agcon.runtimes.interface import Completed, Failed, Lost, Outcome, Paused, Turn
from agcon.runtimes.pi import endings, handover, sessions, version
from agcon.runtimes.pi.checkpoint import Memory
from agcon.runtimes.pi.connection import Connection
from agcon.runtimes.pi.prompt import Prompt
from agcon.runtimes.pi.settings import Launch, PiSettings
from agcon.runtimes.pi.spend import Spend
from agcon.runtimes.relay import Meter, Relay
from agcon.runtimes.transport.jsonrpc import PeerGoneError, RpcError
from agcon.runtimes.transport.lease import Lease
from agcon.runtimes.transport.pool import Pool

_NOT_RUN = ToolResult(outcome="cancelled", output="Not run. The turn was interrupted before it.")
_UNKNOWN = ToolResult(outcome="unknown", output="Outcome unknown: it may or may not have happened.")


class Run:
    def __init__(self, turn: Turn, pool: Pool[Connection], relay: Relay) -> None:
        job = turn.assignment
        self._turn, self._relay, self._agent = turn, relay, job.agent.id
        self._workspace, self._folder = job.directory(), Path(job.output_dir, "pi")
        self._settings = PiSettings.of(job.agent)
        self._memory = Memory(turn)
        self._lease = Lease(pool, job)
        self._at_rest = False
        """The process is sound and is doing nothing, so the next run can have it."""

    async def to_its_end(self) -> Outcome:
        job = self._turn.assignment
        async with contextlib.AsyncExitStack() as stack:
            meter = None
            if upstream := self._settings.upstream(self._agent, job.environment):
                name = (self._settings.relayed_model or "").partition(":")[2]
                meter = await stack.enter_async_context(
                    self._relay.meter(self._turn, upstream, name)
                )
            stack.push_async_callback(self._let_go)
            launch = self._settings.launch(job, self._workspace, meter)
            calls = [(one.id, one.call) for one in job.open_calls if one.call.owned]
            while (outcome := await handover.hand_over(self._turn, calls)) is None:
                if not isinstance(ending := await self._attempt(launch, meter), list):
                    return ending
                calls = ending
                await self._lease.discard()
            return outcome

    async def _attempt(self, launch: Launch, meter: Meter | None) -> Outcome | handover.Calls:
        """How the prompt ended, or the calls at which pi waits for agcon."""
        text = await self._memory.collect_mail()
        session, ending = await self._session(launch)
        if ending is None:
            text = await self._with_brief(text)
        elif not text and ending.answer is not None:
            return await self._already_answered(ending.answer)
        connection = self._lease.connection or Connection(launch, session)
        spend = Spend(self._turn, meter)
        prompt = connection.listener = Prompt(self._turn, connection, self._memory, spend)
        self._at_rest = False
        if failure := await self._prepare(connection, meter):
            return failure
        try:
            began = await prompt.send(text)
        except RpcError as error:
            return endings.refused_prompt(str(error))
        except PeerGoneError:
            death = await connection.child.obituary()
            return Lost(reason=f"The process of {self._agent} {death.rstrip('.')}.")
        finally:
            connection.listener = None
            # A message that pi holds in its queue alone would be sent to it a second time.
            self._at_rest = prompt.settled and not self._memory.known.unsent
        if not prompt.settled:
            return list(prompt.handed_over.items())
        return await self._ending(prompt, spend) if began else Completed(answer=None)

    async def _ending(self, prompt: Prompt, spend: Spend) -> Outcome:
        await spend.settled()
        reply, execution = prompt.translation.reply, self._turn.assignment.execution
        history = () if reply and reply.text else await self._turn.history()
        worked = any(isinstance(one, ToolEntry) and one.execution == execution for one in history)
        outcome = endings.ending_of(reply, follows_results=worked)
        # After the answer, a cap can only have held up a compaction, which pi will make later.
        if spend.paused and (isinstance(outcome, Failed) or (reply and reply.calls)):
            return Paused()
        if isinstance(outcome, Failed):  # The repair may be in files that pi reads as it starts.
            self._at_rest = False
        return (spend.failure if reply and reply.stop_reason == "error" else None) or outcome

    # The session

    async def _session(self, launch: Launch) -> tuple[Path, sessions.Ending | None]:
        """The file to run on, and how it ends unless it is new. A process on it is kept."""
        kept = await self._lease.take()
        known = self._memory.known.session_file
        if kept and not (kept.child.alive and (kept.launch, str(kept.session)) == (launch, known)):
            await self._lease.discard()
        self._at_rest = True
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fresh = self._folder / f"{new_entry_id()}.jsonl"
        try:
            if known:
                return await self._restore(Path(known), fresh)
        except sessions.UnusableSessionError as error:
            await self._lease.discard()
            self._turn.report(lost_session.warning(self._agent, str(error)))
        return fresh, None

    async def _restore(self, path: Path, fresh: Path) -> tuple[Path, sessions.Ending]:
        if path.parent != self._folder and not self._lease.connection:
            await asyncio.to_thread(sessions.copy, path, fresh, self._workspace)
            self._memory.keep(session_file=str(path := fresh))
        ending = await asyncio.to_thread(sessions.read_ending, path)
        if ending.unanswered:
            await self._lease.discard()
            history = await self._turn.history()
            on_record = {one.id: one.result for one in history if isinstance(one, ToolEntry)}
            calls = self._memory.known.calls
            results = {
                call.id: _NOT_RUN
                if calls is not None and call.id not in calls
                else (calls and on_record.get(calls[call.id])) or _UNKNOWN
                for call in ending.unanswered
            }
            sessions.add_results(path, ending, results)
        return path, ending

    async def _with_brief(self, text: str) -> str:
        """For a new session. After a handoff or a fork, the messages hold a brief already."""
        known = self._memory.known
        if text and not known.session_file:
            return text
        brief = write_brief(before_messages(await self._turn.history(), known.unsent))
        lead = lost_session.introduced(brief)
        return f"{lead}\n\n{text or 'Go on, and do not repeat what is already done.'}"

    async def _already_answered(self, answer: str) -> Completed:
        """pi finished, and the crash or the stop came before that was on record."""
        history = await self._turn.history()
        texts = [one.text for one in history if isinstance(one, TextEntry)]
        if not (texts and answer.endswith(texts[-1])):
            self._turn.write(new_entry_id(), "text", answer)
        return Completed(answer=answer)

    # The process

    async def _prepare(self, connection: Connection, meter: Meter | None) -> Failed | None:
        if connection is not self._lease.connection:
            await connection.spawn()
            self._lease.connection = connection
        setup: JsonObject = {
            "token": meter.token if meter else None,
            "instructions": self._settings.instructions,
            "tools": handover.lent_tools(self._turn.assignment.targets),
        }
        try:
            await connection.set_up(self._agent, setup)
            await self._check_reasoning(connection)
        except (PeerGoneError, RpcError) as error:
            why = f"refused: {error}" if isinstance(error, RpcError) else None
            why = why or await connection.child.obituary()
            version.require_recent(self._agent, await connection.reported_version())
            return Failed(message=f"{self._agent} could not start. pi {why}")
        connection.child.forget_words()
        return None

    async def _check_reasoning(self, connection: Connection) -> None:
        """pi takes the nearest level that the model has, without a word."""
        wanted = self._settings.reasoning
        level = wanted and (await connection.command("get_state"))["thinkingLevel"]
        if level != wanted:
            text = f"{self._agent}'s model has no reasoning level '{wanted}', and uses '{level}'."
            self._turn.report(ev.Noted(text=text, level="warning", once=True))

    async def _let_go(self) -> None:
        if self._lease.connection:
            self._lease.connection.listener = None
        await self._lease.release(keep=self._at_rest)
