"""One run: find the agent's session, send it what is owed, and say how that ended."""

import asyncio
from dataclasses import replace
from decimal import Decimal

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.brief import before_messages, write_brief
from agcon.model.text import one_line
from agcon.runtimes import lost_session
from agcon.runtimes.acp import failures, spend
from agcon.runtimes.acp.checkpoint import Checkpoint, digest
from agcon.runtimes.acp.connection import Connection
from agcon.runtimes.acp.prompt import Prompt
from agcon.runtimes.acp.settings import AcpSettings
from agcon.runtimes.acp.spare import Spare, start
from agcon.runtimes.interface import Completed, Failed, Lost, Outcome, Paused, Turn
from agcon.runtimes.transport.jsonrpc import PeerGoneError, RpcError
from agcon.runtimes.transport.lease import Lease
from agcon.runtimes.transport.memory import Checkpointing
from agcon.runtimes.transport.pool import Pool


class Run:
    def __init__(self, turn: Turn, pool: Pool[Connection], spare: Spare) -> None:
        job = turn.assignment
        self._turn, self._agent, self._spare = turn, job.agent.id, spare
        self._settings = AcpSettings.of(job.agent)
        launch = self._settings.launch(job.agent.id, job.environment, job.directory())
        self._launch = replace(launch, tools=job.tools)
        self._memory = Checkpointing(turn, Checkpoint)
        self._lease = Lease(pool, job)
        self._at_rest = False
        """The process is sound and is doing nothing, so the next run can have it."""

    async def to_its_end(self) -> Outcome:
        try:
            return await self._work()
        finally:
            await self._lease.release(keep=self._at_rest)

    async def _work(self) -> Outcome:
        if messages := await self._turn.take_messages():
            self._memory.keep(unsent=(*self._memory.known.unsent, *(m.text for m in messages)))
        try:
            connection, brief = await self._connect()
            await connection.require_tools()
        except (RpcError, PeerGoneError, ValidationError) as error:
            return await self._failure(error, in_turn=False)
        while True:
            self._at_rest = True
            model = one_line(connection.model or self._launch.name, 100)
            if (model_call := await self._turn.begin_model_call(model, inferred=True)) is None:
                return Paused()
            outcome = await self._prompt(connection, model_call, brief)
            if not (isinstance(outcome, Completed) and self._memory.known.unsent):
                return outcome
            brief = None

    # Finding the session

    async def _connect(self) -> tuple[Connection, str | None]:
        """A process in the session. For a new session, also the brief that it needs, if any."""
        session = self._memory.known.session
        connection = await self._kept() or await self._start()
        if session and connection.session == session:
            return connection, None
        if session:
            try:
                why = await connection.restore(session)
            except PeerGoneError:  # It would die of this session on every resume.
                why = f"it {await connection.child.obituary()}"
                await self._lease.discard()
                connection = await self._start()
            if why is None:
                return connection, None
            self._turn.report(lost_session.warning(self._agent, why))
        await connection.open_session()
        if not session and not (self._memory.known.unanswered and self._memory.known.unsent):
            return connection, ""
        history = before_messages(await self._turn.history(), self._memory.known.messages)
        return connection, write_brief(history)

    async def _kept(self) -> Connection | None:
        kept = await self._lease.take()
        if kept and kept.child.alive and kept.launch == self._launch:
            if kept.launch.environment == self._launch.environment:
                return kept
            if not kept.can_restore and kept.session == self._memory.known.session:
                kept.launch = self._launch  # So that this is said once for each change.
                text = (
                    f"Your environment has changed. {self._agent} keeps the one that it started "
                    "with, because a restart would lose its session."
                )
                self._turn.report(ev.Noted(text=text))
                return kept
        await self._lease.discard()
        return None

    async def _start(self) -> Connection:
        connection, greeting = await self._spare.take(self._launch) or await start(self._launch)
        self._lease.connection = connection
        await greeting
        await connection.offer(self._launch.tools)
        self._turn.pulse()
        return connection

    # Prompting

    async def _prompt(self, connection: Connection, call: EntryId, brief: str | None) -> Outcome:
        known, instructions = self._memory.known, self._settings.instructions
        text = known.prompt(instructions, brief, resuming=self._turn.assignment.reason != "start")
        counted = known.cost if brief is None else Decimal(0)

        def heard() -> None:
            self._memory.keep(
                session=connection.session,
                cost=counted,
                instructions=digest(instructions),
                unanswered=(),
                unfinished=True,
            )

        prompt = Prompt(self._turn, connection, call, heard)
        self._memory.keep(unsent=(), unanswered=known.messages)
        await self._turn.record()
        self._at_rest = False
        try:
            reply = await prompt.send(text)
        except (RpcError, PeerGoneError, ValidationError) as error:
            outcome: Outcome = await self._failure(error, in_turn=True)
        except asyncio.CancelledError:
            self._at_rest = prompt.reply is not None
            self._account(prompt, connection, call, counted, "The turn was interrupted.")
            raise
        else:
            self._at_rest = True
            outcome = self._ending(prompt, reply.stop_reason, connection, text)
            if isinstance(outcome, Completed):
                heard()
                self._memory.keep(unfinished=False)
        self._account(prompt, connection, call, counted, _trouble(outcome))
        return outcome

    def _ending(self, prompt: Prompt, reason: str, connection: Connection, text: str) -> Outcome:
        answer = prompt.translation.answer
        if prompt.denied and reason in ("end_turn", "cancelled"):
            if answer is None and not prompt.objections:
                self._turn.report(ev.Noted(text=f"{self._agent} ended its turn at the denial."))
        elif reason != "end_turn":
            return failures.unfinished(self._agent, reason)
        elif not prompt.translation.has_content and not text.startswith("/"):
            return failures.wordless(self._agent, connection.child.last_words())
        return Completed(answer=answer)

    def _account(
        self,
        prompt: Prompt,
        connection: Connection,
        call: EntryId,
        counted: Decimal,
        error: str | None,
    ) -> None:
        """With no `await` here, the cost and the total that it was taken from are one commit."""
        total = prompt.translation.total_cost
        cost = None if total is None else spend.step(counted, total)
        tokens = prompt.translation.tokens(prompt.reply) if prompt.reply else None
        self._turn.report(ev.ModelCallEnded(id=call, tokens=tokens, cost=cost, error=error))
        if total is not None and connection.session == self._memory.known.session:
            self._memory.keep(cost=total)
        if prompt.objections:
            self._memory.keep(unsent=(*self._memory.known.unsent, *prompt.objections))

    async def _failure(self, error: Exception, *, in_turn: bool) -> Failed | Lost:
        assert self._lease.connection
        child, greeting = self._lease.connection.child, self._lease.connection.greeting
        if isinstance(error, RpcError):
            if failures.needs_login(error):  # A new process will read the new credentials.
                self._memory.keep(unsent=self._memory.known.messages, unanswered=())
            else:
                self._at_rest = in_turn
            return failures.of_error(self._agent, error, greeting, child.last_words())
        if isinstance(error, PeerGoneError):
            ending = await child.obituary()
            if in_turn:
                return Lost(reason=f"The process of {self._agent} {ending.rstrip('.')}.")
            return Failed(message=f"{self._agent} could not start. {self._launch.name} {ending}")
        return Failed(message=f"{self._agent} sent a reply that is not valid ACP.")


def _trouble(outcome: Outcome) -> str | None:
    match outcome:
        case Failed(message=words) | Lost(reason=words):
            return words
    return None
