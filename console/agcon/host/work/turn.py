"""The host's side of one run: what a runtime's `Turn` really does."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from agcon.host.agents import policy
from agcon.host.agents.prices import believable
from agcon.host.agents.roster import Binding
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Live
from agcon.host.recording.streaming import TextStream
from agcon.host.work import budgets, items
from agcon.host.work.silence import Silence
from agcon.host.work.tool_runs import ToolRuns
from agcon.host.workspace.tracking import Tracker
from agcon.model import events as ev
from agcon.model.agents import root_of
from agcon.model.base import AgentId, EntryId, storable
from agcon.model.entries import Entry
from agcon.model.history import visible_history
from agcon.model.inbox import Decision
from agcon.model.secrets import masked
from agcon.model.text import well_formed
from agcon.model.values import Channel, ContextFill, Message, ToolResult
from agcon.runtimes.interface import Approval, Ask, Assignment
from agcon.runtimes.ruling import DeniedError, Ruling
from agcon.runtimes.secrets import known
from agcon.runtimes.tools.toolbox import Toolbox
from agcon.store import log
from agcon.store.spill import INLINE_CHARACTERS, spilled

StartChild = Callable[[Live, EntryId, AgentId, str], None]


async def read_history(live: Live) -> list[Entry]:
    await live.journal.flushed()
    return visible_history(await live.journal.reader.run(log.entries, live.id))


class HostTurn:
    def __init__(
        self,
        live: Live,
        binding: Binding,
        assignment: Assignment,
        feed: Feed,
        start_child: StartChild,
        tracker: Tracker,
        toolbox: Toolbox,
    ) -> None:
        self.assignment = assignment
        self.stopping = False
        self.binding = binding
        self.ruling = Ruling.within(assignment)
        self.tools = ToolRuns(live, self, toolbox)
        self.text = TextStream(live, feed)
        self.silence = Silence(live, binding, feed)
        self.has_cause_to_pause = bool(live.state.awaited_children)
        self._live, self._start_child, self._tracker = live, start_child, tracker
        self._held: dict[EntryId, asyncio.Future[Decision]] = {}
        self._mail = asyncio.Event()
        self._over = False
        self._output_dir = Path(assignment.output_dir)

    # What the runtime calls

    async def record(self, *events: ev.RuntimeEvent) -> None:
        for event in events:
            if isinstance(event, ev.ToolStarted):
                await self._hold_to_rules(event)
        await self._tracker.before_recording(events)
        self._require_running()
        self.report(*events)
        await self._live.journal.flushed()

    def report(self, *events: ev.RuntimeEvent) -> None:
        if self._over:
            return
        self.pulse()
        for event in events:
            if isinstance(event, ev.ToolProgressed):
                self.text.show(
                    ev.ToolProgressed(id=event.id, tail=known.mask().excerpt(event.tail))
                )
            else:
                if isinstance(event, ev.ModelCallEnded | ev.ToolProposed):
                    self.text.release()
                self.text.save()
                self._tracker.saw(event)
                for record in self._live.commit(*self._completed(event)):
                    if isinstance(record.event, ev.ModelCallEnded):
                        budgets.warn(self._live, record.event)

    def write(
        self, block: EntryId, channel: Channel, text: str, model_call: EntryId | None = None
    ) -> None:
        if text and not self._over:
            self.pulse()
            self.text.write(block, channel, well_formed(text), model_call)

    def pulse(self) -> None:
        if not self._over:
            self.silence.broken()

    async def history(self) -> Sequence[Entry]:
        self.text.release()
        self.text.save()
        return await read_history(self._live)

    async def take_messages(self, *, wait: bool = False) -> Sequence[Message]:
        while wait and not self._live.state.queue:
            self._mail.clear()
            await self._mail.wait()
        self._require_running()
        messages = [masked(message, known.mask()) for message in self._live.state.queue]
        self._live.commit(*(ev.MessageDelivered(**message.model_dump()) for message in messages))
        if not wait:  # A waiter is cancelled as its turn ends, which must not lose them.
            await self._live.journal.flushed()
        return messages

    async def begin_model_call(self, model: str, *, inferred: bool = False) -> EntryId | None:
        if not (self._is_unobstructed() if inferred else await self.may_spend(model)):
            return None
        self._live.commit(start := ev.ModelCallStarted(model=model, inferred=inferred))
        await self._live.journal.flushed()
        return start.id

    async def may_spend(self, model: str) -> bool:
        await self.binding.prices.prepare(model)
        return self._is_unobstructed()

    async def ask(self, question: Ask) -> Decision:
        decision = self._by_policy(question)
        if decision is None:
            self._live.commit(opened := self._item(question, held=True))
            self._held[opened.id] = asyncio.get_running_loop().create_future()
            try:
                decision = await self._held[opened.id]
                self.pulse()
            finally:
                del self._held[opened.id]
                if opened.id in self._live.state.items and not self._over:
                    reason = "The agent no longer waits for an answer."
                    self._live.commit(ev.ItemExpired(id=opened.id, reason=reason))
        if isinstance(question, Approval):
            await self._tracker.before_tool(question.call)
        await self._live.journal.flushed()
        return decision

    async def post(self, question: Ask) -> Decision | None:
        decision = self._by_policy(question)
        if decision is None:
            self.has_cause_to_pause = True
            self._live.commit(self._item(question, held=False))
        elif decision.action == "deny":  # As after an operator's: the next run finds the result.
            self.has_cause_to_pause, decision = True, None
        await self._live.journal.flushed()
        return decision

    async def run_tool(self, call: EntryId) -> ToolResult:
        self._require_running()
        return await self.tools.run(call)

    async def delegate(self, call: EntryId, target: AgentId, task: str) -> None:
        self._require_running()
        self.has_cause_to_pause = True
        self._start_child(self._live, call, target, task)
        await self._live.journal.flushed()

    def moved_to(self, member: AgentId) -> None:
        source, fingerprint = self._live.state.agent, self.binding.fingerprint
        if root_of(member) != root_of(source):
            raise ValueError(f"{member} is not a member of {root_of(source)}")
        if member != source and not self._over:
            self.text.release()
            self.text.save()
            self._live.commit(ev.HandedOff(source=source, target=member, fingerprint=fingerprint))

    # What the host calls

    def decided(self, item: EntryId, decision: Decision) -> None:
        self.silence.snooze()
        if (waiter := self._held.get(item)) and not waiter.done():
            waiter.set_result(decision)

    def message_queued(self) -> None:
        self._mail.set()

    def close(self) -> None:
        """The run is over. Whatever its runtime still says belongs to no execution."""
        self.text.release()
        self.text.save()
        self.silence.close()
        self._over = True
        for waiter in self._held.values():
            waiter.cancel()

    def _require_running(self) -> None:
        if self._over:
            raise asyncio.CancelledError

    def _completed(self, event: ev.RuntimeEvent) -> list[ev.Event]:
        """The event as it is stored: priced, spilled, or not at all if it comes too late."""
        execution = self._live.state.turn
        match event:
            case ev.Noted(once=True) if well_formed(event.text) in self._live.state.noted_once:
                return []
            case ev.ModelCallEnded() if event.id not in execution.model_calls:
                return []
            case ev.ModelCallEnded():
                return self._priced(execution.model_calls[event.id], believable(event))
            case ev.Update() if event.id not in execution.calls:
                return []
            case ev.ToolEnded() if len(event.result.output) > INLINE_CHARACTERS:
                return [spilled(masked(storable(event), known.mask()), self._output_dir)]
        return [event]

    def _priced(self, start: ev.ModelCallStarted, end: ev.ModelCallEnded) -> list[ev.Event]:
        if end.tokens is None or start.inferred:
            return [end]
        quote = self.binding.prices.quote(start.model, end.tokens)
        if quote and end.cost is None:
            end = end.model_copy(update={"cost": quote.cost})
        assert end.tokens
        used, size = end.tokens.input + end.tokens.output, quote.context_window if quote else None
        return [end, ev.ContextMeasured(fill=ContextFill(used=used, size=size))]

    def _is_unobstructed(self) -> bool:
        self._require_running()
        self.pulse()
        if obstacle := self._obstacle_to_model_call():
            self.has_cause_to_pause = True
            self._live.commit(obstacle)
        return obstacle is None

    def _obstacle_to_model_call(self) -> ev.ItemOpened | None:
        state, bound = self._live.state, self.binding.agent.max_tool_rounds
        if capped := budgets.obstacle(self._live):
            return capped
        budgets.warn(self._live)
        too_long = bound is not None and state.turn.rounds >= bound
        if self.binding.can.gates_model_calls and (state.turn.is_looping or too_long):
            return items.loop(state)
        return None

    def _by_policy(self, question: Ask) -> Decision | None:
        self._require_running()
        self.text.save()
        if not isinstance(question, Approval):
            return None
        return policy.decide(self._live, self.ruling, self.binding.agent, question.call)

    async def _hold_to_rules(self, start: ev.ToolStarted) -> None:
        """For a runtime that starts a restricted call without asking. Raises unless it may run."""
        call = self._live.state.turn.calls.get(start.id)
        verdict = self.ruling.of(call.call) if call and call.call.owned else None
        if call and verdict and verdict.effect in (("deny",) if call.cleared else ("deny", "ask")):
            decision = await self.ask(Approval(call=call.id))
            if decision.action == "deny" or decision.arguments is not None:
                why = decision.text or "It was not approved as it stands."
                raise DeniedError(f"{call.call.name} was not run. {why}")

    def _item(self, question: Ask, *, held: bool) -> ev.ItemOpened:
        can, tools = self.binding.can, self.assignment.tools
        return items.asked(self._live.state, question, can, held=held, tools=tools)
