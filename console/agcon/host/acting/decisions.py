"""Settling an inbox item."""

import asyncio
import json

from agcon.host.acting.operations import Operations, message_of
from agcon.host.agents import policy
from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.host.work import budgets, loose_ends, repairs
from agcon.host.work.executions import Executions
from agcon.model import events as ev
from agcon.model.errors import ConflictError, NotFoundError, UsageError
from agcon.model.grants import Grant
from agcon.model.inbox import Decision, Item
from agcon.model.values import Repair, ToolOutcome, ToolResult
from agcon.runtimes import processes

_TAKES: dict[str, set[str]] = {
    "always": {"pattern"},
    "deny": {"text"},
    "edit": {"arguments"},
    "reply": {"text"},
    "done": {"text"},
    "failed": {"text"},
    "resume": {"text"},
    "accept": {"text"},
    "redirect": {"agent", "model", "text"},
    "raise": {"caps"},
    "steer": {"text"},
}
"""What each action reads. Anything else would be dropped in silence, so it is refused."""


class Decisions:
    """The caller holds the household's lock."""

    def __init__(self, roster: Roster, executions: Executions, operations: Operations) -> None:
        self._roster, self._executions, self._operations = roster, executions, operations

    async def settle(self, live: Live, item: Item, decision: Decision) -> None:
        _require_legal(item, decision)
        settled = ev.ItemSettled(id=item.id, decision=decision)
        match decision.action:
            case "stop":
                await self._stop(live, item, settled)
            case "dismiss":
                await self._dismiss(live, settled)
            case "kill":
                await self._kill(live, item, settled)
            case "accept":
                await self._accept(live, item, settled)
            case "redirect":
                await self._redirect(live, item, settled)
            case "raise":
                self._operations.raises.settle(live, item, decision)
            case "wait" if item.retry_at:
                live.commit(settled)
                self._executions.go_on_at(live, item.retry_at)
            case "retry" if item.kind == "stalled":
                await self._retry(live, settled)
            case _:
                self._apply(live, settled, await self._consequences(live, item, decision))

    def _apply(self, live: Live, settled: ev.ItemSettled, consequences: list[ev.Event]) -> None:
        state = live.state
        others = [item for item in state.items.values() if item.blocks and item.id != settled.id]
        if state.phase != "running" and not others:
            speaks = any(isinstance(event, ev.MessageQueued) for event in consequences)
            force = settled.decision.force
            self._operations.require_resumable(live, force=force, with_message=speaks)
        live.commit(settled, *consequences)
        if turn := self._executions.runs.turn(live.id):
            turn.decided(settled.id, settled.decision)
        self._executions.go_on(live)

    async def _consequences(self, live: Live, item: Item, decision: Decision) -> list[ev.Event]:
        match item.kind, decision.action:
            case "approval", _:
                if decision.action != "deny":
                    # A run that has paused judges the call again as it goes on.
                    turn = self._executions.runs.turn(live.id)
                    tools = turn.assignment.tools if turn else ()
                    policy.require_approvable(live, self._roster, item, decision, tools)
                return _of_approval(item, decision)
            case "unknown_outcome", _:
                return await _of_unknown_outcome(live, item, decision)
            case "question", _:
                return _verdict(item, "ok", _text(decision))
            case "handoff", _:
                return _verdict(item, "denied", decision.denial)
            case _, "steer":
                return [message_of(_text(decision))]
            case _, "resume" if decision.text:
                return [message_of(decision.text)]
            case _, "drop" | "edit" | "compact" | "trim" | "rewind" as kind:
                entry = decision.entry or (item.entry if kind in ("drop", "edit") else None)
                repair = Repair(kind=kind, entry=entry, text=decision.text, limit=decision.limit)
                return [await self._operations.repair(live, repair)]
        return []

    async def _stop(self, live: Live, item: Item, settled: ev.ItemSettled) -> None:
        """At a cap, all that the cap covers stops: a parent would only run into it next."""
        scopes = budgets.exhausted(live) if item.kind == "budget" else []
        holders = [scope.holder or live.lineage()[-1] for scope in scopes]
        top = next((one for one in reversed(holders) if live in one.working_tree()), live)
        await self._executions.interrupt(top)
        live.commit(*_unless_expired(live, settled))
        self._executions.cancel(top)

    async def _dismiss(self, live: Live, settled: ev.ItemSettled) -> None:
        if live.state.turn.ended:
            live.commit(settled)
            self._executions.report_to_parent(live)
        else:
            await self._executions.interrupt(live, everything=False)
            live.commit(settled)
            self._executions.cancel(live, "The operator dismissed the interrupted turn.")

    async def _kill(self, live: Live, item: Item, settled: ev.ItemSettled) -> None:
        """A stalled call then gets its result. An unknown outcome is still unknown."""
        stalled = item.kind == "stalled"
        calls = [call for call in live.state.open_calls if stalled or call.id == item.call]
        live.commit(settled if stalled else ev.Noted(text=f"The operator ended {item.title}"))
        if turn := self._executions.runs.turn(live.id):
            turn.decided(item.id, settled.decision)
        await live.journal.flushed()
        await processes.end_all([call.process for call in calls if call.process])

    async def _accept(self, live: Live, item: Item, settled: ev.ItemSettled) -> None:
        assert item.target
        handoffs = self._executions.handoffs
        try:
            target = self._roster.ready(live, item.target)
        except NotFoundError:
            choices = ", ".join(one.agent.id for one in (await handoffs.plan(live)).options)
            raise ConflictError(
                f"The target '{item.target}' is no longer in the settings. "
                + (f"Redirect the handoff to one of: {choices}." if choices else "Put it back.")
            ) from None
        if target.fingerprint != item.fingerprint:
            live.commit(ev.ItemExpired(id=item.id, reason=f"{item.target} has changed."))
            live.commit(handoffs.changed_target(live, item.target, item.call, item.detail or ""))
        elif item.target == live.state.agent:
            same = ev.HandedOff(
                source=item.target, target=item.target, fingerprint=target.fingerprint
            )
            text = settled.decision.text
            live.commit(settled, same, *([loose_ends.note(text)] if text else []))
            self._executions.go_on(live)
        else:
            brief = settled.decision.text
            await self._operations.handoff(live, item.target, item.detail, brief, settled)

    async def _redirect(self, live: Live, item: Item, settled: ev.ItemSettled) -> None:
        match settled.decision:
            case Decision(agent=str(agent), model=None, text=brief):
                note = item.detail if item.kind == "handoff" else None
                await self._operations.handoff(live, agent, note, brief, settled)
            case Decision(agent=None, model=str(model), text=text) if item.kind != "handoff":
                if not self._roster.of(live).can.switches_model:
                    raise ConflictError("This runtime cannot switch model. Redirect with --agent.")
                self._roster.ready(live, model=model)
                switch = ev.ModelSwitched(model=model), ev.Noted(text=f"Switched to {model}.")
                await self._retry(live, settled, *switch, *([message_of(text)] if text else []))
            case _:
                either = "--agent" if item.kind == "handoff" else "either --agent or --model"
                raise UsageError(f"`redirect` needs {either}.")

    async def _retry(self, live: Live, settled: ev.ItemSettled, *changes: ev.Event) -> None:
        if any(call.started_at for call in live.state.open_calls):
            raise ConflictError("A tool is running. End it, or stop the turn, first.")
        await self._executions.runs.halt(live)
        live.commit(*_unless_expired(live, settled), *changes)
        if live.state.phase == "running":
            self._executions.pause(live, "The operator retried the call.")
        self._executions.go_on(live)


def _require_legal(item: Item, decision: Decision) -> None:
    if decision.action not in item.actions:
        raise ConflictError(
            f"`{decision.action}` is not an action of this {item.kind} item. "
            f"Choose from: {', '.join(item.actions)}."
        )
    given = {name for name, value in decision if value is not None} - {"action", "force"}
    takes = _TAKES if item.kind == "approval" else _TAKES | repairs.TAKES
    if unused := given - takes.get(decision.action, set()):
        raise UsageError(f"`{decision.action}` takes no {' or '.join(sorted(unused))}.")


def _unless_expired(live: Live, settled: ev.ItemSettled) -> list[ev.Event]:
    """A `stalled` item goes away by itself if its runtime speaks while being halted."""
    return [settled] if settled.id in live.state.items else []


def _of_approval(item: Item, decision: Decision) -> list[ev.Event]:
    assert item.call
    assert item.tool is not None
    if decision.action == "deny":
        return _verdict(item, "denied", decision.denial)
    if decision.action == "edit" and decision.arguments is None:
        raise UsageError("`edit` needs the new arguments: --arguments JSON.")
    events: list[ev.Event] = [ev.ToolCleared(id=item.call, arguments=decision.arguments)]
    if decision.action == "always":
        grant = Grant(tool=item.tool, arguments=item.arguments or {}, pattern=decision.pattern)
        if grant.pattern is not None and not grant.pattern_matches(grant.arguments):
            raise UsageError(
                f"The pattern '{grant.pattern}' does not cover this call. A pattern matches a "
                "path, or one plain command with no pipe, redirection or substitution."
            )
        events.append(ev.Granted(grant=grant))
    return events


async def _of_unknown_outcome(live: Live, item: Item, decision: Decision) -> list[ev.Event]:
    assert item.call
    call = live.state.turn.calls[item.call]
    if decision.action == "rerun":
        alive = await asyncio.to_thread(processes.survivors, [call.process] if call.process else [])
        if alive:
            raise ConflictError(
                f"The first run is still alive (pid {', '.join(str(p.pid) for p in alive)}). "
                "Wait for it to end, or end it with `kill`."
            )
        return [ev.ToolCleared(id=item.call)]
    done = decision.action == "done"
    words = (
        decision.text or f"The operator says that this call {'succeeded' if done else 'failed'}."
    )
    events = _verdict(item, "ok" if done else "error", words)
    if call.call.lent or not call.call.owned:
        what = f"{item.tool} {json.dumps(item.arguments, ensure_ascii=False)}"
        ending = "did complete, so do not run it again" if done else "failed"
        events.append(loose_ends.note(f"Your interrupted call {what} {ending}. {words}"))
    return events


def _verdict(item: Item, outcome: ToolOutcome, output: str) -> list[ev.Event]:
    """The operator's words as the result of the call that the item is about."""
    result = ToolResult(outcome=outcome, output=output, by_operator=True)
    return [ev.ToolEnded(id=item.call, result=result)] if item.call else []


def _text(decision: Decision) -> str:
    if not (decision.text and decision.text.strip()):
        raise UsageError(f"`{decision.action}` needs --text.")
    return decision.text
