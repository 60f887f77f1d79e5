"""One run: turns of the runner, one after another, for as long as none needs the operator."""

import uuid
from collections.abc import Awaitable, Sequence

from agcon.model import events as ev
from agcon.model.entries import ToolEntry
from agcon.model.values import ToolResult
from agcon.runtimes.agenta import gates, request
from agcon.runtimes.agenta.checkpoint import Checkpoint, Flight, Gate
from agcon.runtimes.agenta.exchange import Exchange
from agcon.runtimes.agenta.platform import Interaction, Platform, none_for
from agcon.runtimes.agenta.settings import AgentaSettings
from agcon.runtimes.interface import Failed, Lost, Outcome, Paused, Turn
from agcon.runtimes.transport.http import CutError, RefusalError, Server, ServerError, outcome_of

_NO_DONE = "Agenta's run ended without `done`, so it failed. The service's log says why."
_ANSWERED_THERE = "This was answered in Agenta first. That answer stands."
_WITHDRAWN = "Not run. The request was withdrawn in Agenta."
_NOT_KEPT = ToolResult(outcome="cancelled", output="Not run. Agenta's request for it was lost.")


class Run:
    """A method that returns None for an outcome leaves more to do."""

    def __init__(
        self, turn: Turn, settings: AgentaSettings, service: Server, platform: Platform | None
    ) -> None:
        self._turn, self._job, self._settings = turn, turn.assignment, settings
        self._service, self._platform = service, platform
        self._known = Checkpoint.of(self._job)
        self._session = self._known.session or ""

    async def go(self) -> Outcome:
        try:
            outcome = await self._take_up()
            while outcome is None:
                outcome = await self._step()
        except ServerError as error:
            return outcome_of(error, running=False)
        return outcome

    async def _take_up(self) -> Outcome | None:
        """What was asked for before is never asked for again. It may have gone on without us."""
        if self._known.flight and self._platform:
            exchange = Exchange(self._turn, self._known.flight)
            outcome = await self._hear(exchange, None)
            broke_off = not exchange.heard.done or exchange.heard.stop_reason == "cancelled"
            wanted_again = broke_off and self._job.reason == "resume"
            return None if wanted_again and isinstance(outcome, Failed) else outcome
        kept = {gate.entry for gate in self._known.gates}
        strays = [call.id for call in self._job.open_calls if call.id not in kept]
        await self._turn.record(*(ev.ToolEnded(id=call, result=_NOT_KEPT) for call in strays))
        if self._known.flight:
            self._turn.report(self._with(broken=self._known.unheard))
        return None

    async def _step(self) -> Outcome | None:
        waiting, results = gates.awaited(self._known.gates, await self._turn.history())
        there: dict[str, Interaction] = {}
        if waiting and self._platform:
            there = await self._platform.interactions(self._session)
        status = {one.entry: there[one.token].status for one in waiting if one.token in there}
        if taken := [g for g in waiting if status.get(g.entry) in ("responded", "resolved")]:
            return await self._follow_other_answer(taken, results)
        if gone := [gate for gate in waiting if status.get(gate.entry) == "cancelled"]:
            result = ToolResult(outcome="cancelled", output=_WITHDRAWN)
            ends = [ev.ToolEnded(id=gate.entry, result=result) for gate in gone]
            await self._turn.record(*ends, self._with(gates=self._without(gone)))
            return Failed(message=f"Agenta has withdrawn its request for {gone[0].call.name}.")
        answers = await gates.decide(self._turn, waiting, results)
        if not isinstance(answers, list):
            return answers
        return await self._send(answers, results, there)

    async def _send(
        self, answers: Sequence[Gate], results: gates.Results, there: dict[str, Interaction]
    ) -> Outcome | None:
        by_platform = bool(answers) and self._known.foreign
        if by_platform and not self._platform:
            raise none_for(self._job.agent.id, "answer what another client started")
        if by_platform and any(gate.token not in there for gate in answers):
            return Failed(message="Agenta's platform does not list this request. Try again.")
        if not answers:  # A message would make the runner drop the call that waits.
            await self._turn.take_messages()
        if not (call := await self._turn.begin_model_call(self._model, inferred=True)):
            return Paused()
        turn = None if by_platform else str(uuid.uuid4())
        flight = Flight(model_call=call, turn=turn, answered=tuple(answers))
        await gates.set_going(self._turn, answers, self._with(gates=(), flight=flight))
        exchange = Exchange(self._turn, flight)
        asking = self._invoke(exchange) if turn else self._respond(answers, results, there)
        try:
            return await self._hear(exchange, asking)
        except RefusalError as error:
            kept, events = gates.taken_back(answers)
            ended = ev.ModelCallEnded(id=call, error=str(error))
            await self._turn.record(*events, ended, self._with(gates=kept, flight=None))
            if by_platform and error.status == 409 and await self._has_moved_on(there):
                return None
            raise

    @property
    def _model(self) -> str:
        return self._settings.model or self._settings.harness or "agenta"

    async def _invoke(self, exchange: Exchange) -> None:
        job, flight = self._job, exchange.flight
        # Of what other agents did, it was told in a brief.
        own = [entry for entry in await self._turn.history() if entry.agent == job.agent.id]
        body = request.invocation(
            self._settings,
            job.agent,
            job.targets,
            session=self._session,
            turn=flight.turn or "",
            messages=request.messages_of(own, flight.answered, self._known.broken),
        )
        await exchange.stream(self._service, body, self._settings.query)

    async def _respond(
        self, answers: Sequence[Gate], results: gates.Results, there: dict[str, Interaction]
    ) -> None:
        assert self._platform
        for gate in answers:
            answer = gates.answer_to(gate, results[gate.entry])
            await self._platform.respond(there[gate.token], answer)

    async def _has_moved_on(self, there: dict[str, Interaction]) -> bool:
        assert self._platform
        return there != await self._platform.interactions(self._session)

    async def _follow_other_answer(
        self, taken: Sequence[Gate], results: gates.Results
    ) -> Outcome | None:
        """Whatever was decided here, the transcript has to show what the runner did."""
        start = ev.ModelCallStarted(model=self._model, inferred=True)
        events: list[ev.RuntimeEvent] = [ev.Noted(text=_ANSWERED_THERE, level="warning"), start]
        answered = []
        for gate in taken:
            awaited = gate.model_copy(update={"approved": gate.is_approval or None})
            if results[gate.entry] and gate.is_approval:
                awaited, again = gates.proposed_anew(awaited)
                events.append(again)
            answered.append(awaited)
        flight = Flight(model_call=start.id, turn=None, answered=tuple(answered))
        self._turn.report(*events)
        leaving = self._with(gates=self._without(taken), flight=flight)
        await gates.set_going(self._turn, answered, leaving)
        return await self._hear(Exchange(self._turn, flight), None)

    async def _hear(self, exchange: Exchange, asking: Awaitable[None] | None) -> Outcome | None:
        """Raises a `RefusalError` only if it is certain that nothing was done."""
        broke = None
        try:
            if asking:
                await asking
        except ServerError as error:
            if isinstance(error, RefusalError) and error.harmless:
                raise
            broke = error
        if self._platform and not exchange.heard.done:
            try:
                await exchange.catch_up(self._platform, self._session)
            except ServerError as error:
                words = f"{broke or 'Agenta has not ended the turn.'} It may still be running."
                return Lost(reason=f"{words} The platform cannot tell: {error}", running=True)
        outcome = exchange.heard.ending() if exchange.heard.done else self._broken(exchange, broke)
        why = outcome.message if isinstance(outcome, Failed) else None
        landed = self._with(
            gates=(*self._known.gates, *exchange.heard.calls.gates.values()),
            foreign=exchange.flight.turn is None and self._known.foreign,
            flight=None,
            broken=self._known.broken if exchange.heard.done else exchange.flight.model_call,
        )
        await self._turn.record(*exchange.spending(why), landed)
        if isinstance(outcome, Failed) and await self._has_calls_in_doubt():
            return Lost(reason=outcome.message)  # So that the operator settles those calls.
        return None if isinstance(outcome, Paused) else outcome

    async def _has_calls_in_doubt(self) -> bool:
        calls = (entry for entry in await self._turn.history() if isinstance(entry, ToolEntry))
        return any(entry.result is None and not entry.call.owned for entry in calls)

    def _broken(self, exchange: Exchange, error: ServerError | None) -> Outcome:
        if exchange.heard.error:
            return exchange.heard.ending()
        if isinstance(error, CutError) and not self._platform:
            return Lost(reason=f"{error} With no platform_url, nobody can be asked.", running=True)
        return Failed(message=str(error or _NO_DONE))

    def _without(self, gone: Sequence[Gate]) -> tuple[Gate, ...]:
        return tuple(gate for gate in self._known.gates if gate not in gone)

    def _with(self, **changes: object) -> ev.Checkpointed:
        self._known = self._known.model_copy(update=changes)
        return self._known.event
