"""Passing a conversation to exactly the agent that was meant."""

import contextlib

from agcon.host.agents.roster import Binding, Roster, environment_of
from agcon.host.recording.journal import Live
from agcon.host.work import items, loose_ends
from agcon.host.work.repairs import read_entries
from agcon.host.workspace.workspaces import Workspaces
from agcon.model import events as ev
from agcon.model.agents import root_of
from agcon.model.base import AgentId, EntryId
from agcon.model.brief import write_brief
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.history import recalled_history
from agcon.model.text import one_line
from agcon.protocol.results import HandoffOption, HandoffPlan
from agcon.runtimes.interface import HandOff


class Handoffs:
    def __init__(self, roster: Roster, workspaces: Workspaces) -> None:
        self._roster, self._workspaces = roster, workspaces

    async def plan(self, live: Live) -> HandoffPlan:
        """Everyone who could take over, the current agent's own targets first."""
        everyone = {one.agent.id: one for one in self._roster.everyone(environment_of(live))}
        source = everyone.pop(live.state.agent, None)
        declared = source.handoffs if source else ()
        others = [
            name
            for name, one in everyone.items()
            if one.settings.source(name) != "demo"
            and root_of(name) in (name, root_of(live.state.agent))
        ]
        options = [
            HandoffOption(
                agent=everyone[name].info(),
                declared=name in declared,
                left_behind=self._left_behind(live, live.state.agent, everyone[name]),
                needs_brief=needs_brief(live, everyone[name]),
            )
            for name in dict.fromkeys([*declared, *others])
            if name in everyone and not everyone[name].can.only_tasks
        ]
        return HandoffPlan(source=live.state.agent, options=tuple(options), brief=await brief(live))

    async def propose(self, live: Live, wish: HandOff) -> None:
        """An agent's own wish: granted at once, or put to the operator."""
        if wish.doubt:
            opened = self.changed_target(live, wish.target, wish.call, wish.note)
            live.commit(items.reworded(opened, title=one_line(wish.doubt)))
            return
        try:
            source, target = self._roster.of(live), self._roster.ready(live, wish.target)
            if source.agent.handoff_approval == "auto":
                text = await brief(live, wish.call) if needs_brief(live, target) else None
                self.switch(live, target, call=wish.call, note=wish.note, brief=text)
                return
        except AgconError:
            pass  # The operator is told what is wrong with the target on accepting it.
        fingerprint = self._fingerprint(live, wish.target)
        live.commit(items.handoff(live.state, wish.target, fingerprint, wish.call, wish.note))

    def switch(
        self,
        live: Live,
        target: Binding,
        *,
        call: EntryId | None = None,
        note: str | None = None,
        brief: str | None = None,
    ) -> None:
        """The call's result and the change of agent are one commit: both happen, or neither."""
        source, agent = live.state.agent, target.agent.id
        if call:
            live.commit(loose_ends.result(call, "ok", f"Handed off to {agent}."))
        why = "The conversation was handed off."
        live.commit(*loose_ends.abandon(live.state, why))
        words = [f"You ({agent}) take over this conversation from {source}.", note, brief]
        workspace = None
        if live.state.workspace.path is None and target.can.workspace == "directory":
            workspace = self._workspaces.within_reach(live.state, target.can)
        live.commit(
            ev.HandedOff(
                source=source, target=agent, fingerprint=target.fingerprint, workspace=workspace
            ),
            *self.caps_of(live, target),
        )
        if note or brief or root_of(source) != root_of(agent):
            live.commit(loose_ends.note("\n\n".join(part for part in words if part)))
        if left := self._left_behind(live, source, target):
            live.commit(ev.Noted(text=f"Not carried over to {agent}: {'; '.join(left)}."))

    def caps_of(self, live: Live, binding: Binding) -> list[ev.Event]:
        """An agent's own budget, if it tightens the conversation's."""
        held, own = live.state.agent_caps, binding.agent.budget
        return [] if held.tightened_by(own) == held else [ev.BudgetSet(caps=own, source="agent")]

    def doubt_about_holder(self, live: Live) -> ev.ItemOpened | None:
        """An item, if work would resume on a target that is gone or no longer as it was."""
        state = live.state
        # After a failure, changed settings are most likely the operator's own repair.
        if state.turn.bound_to is None or state.turn.ended:
            return None
        fingerprint = self._fingerprint(live, state.agent, unreadable=state.turn.bound_to)
        if fingerprint == state.turn.bound_to:
            return None
        return self.changed_target(live, state.agent, None, "")

    def changed_target(
        self, live: Live, target: AgentId, call: EntryId | None, note: str
    ) -> ev.ItemOpened:
        fingerprint = self._fingerprint(live, target)
        opened = items.handoff(live.state, target, fingerprint, call, note)
        if target == live.state.agent:  # It has taken over already: there is nothing to deny.
            actions = tuple("stop" if one == "deny" else one for one in opened.item.actions)
            opened = items.reworded(opened, actions=actions)
        if fingerprint is None:
            return opened
        return items.reworded(opened, title=f"The settings of {target} changed since the handoff")

    def _left_behind(self, live: Live, source: AgentId, target: Binding) -> tuple[str, ...]:
        kind = "directory" if live.state.workspace.path else live.state.workspace.kind
        with contextlib.suppress(AgconError):
            kind = self._roster.of(live, source).can.workspace
        files = None
        if kind == "directory":
            files = None if target.can.workspace == "directory" else "the workspace's files"
        elif root_of(source) != root_of(target.agent.id):
            files = f"{'the' if kind == 'served' else 'any'} files on the server of {source}"
        return _left_behind(live, source, target, files)

    def _fingerprint(self, live: Live, agent: AgentId, unreadable: str = "?") -> str | None:
        """None if the agent is gone. Broken settings tell nothing, and get their own error."""
        try:
            return self._roster.of(live, agent).fingerprint
        except NotFoundError:
            return None
        except AgconError:
            return unreadable


def needs_brief(live: Live, target: Binding) -> bool:
    """Members of one graph share their history."""
    shared = root_of(target.agent.id) == root_of(live.state.agent)
    return not (target.can.reads_history or shared)


async def brief(live: Live, without: EntryId | None = None) -> str:
    history = [one for one in recalled_history(await read_entries(live)) if one.id != without]
    undecided = ("approval", "question", "unknown_outcome")
    questions = [
        f"{item.kind.replace('_', ' ')}: {item.title}"
        for item in live.state.items.values()
        if item.kind in undecided
    ]
    return write_brief(history, questions)


def _left_behind(
    live: Live, source: AgentId, target: Binding, files: str | None
) -> tuple[str, ...]:
    state, can = live.state, target.can
    lost = []
    if needs_brief(live, target):
        lost.append("the full history (it gets a brief)")
    if files:
        lost.append(files)
    if unwatched := state.caps.limits().keys() - can.caps:
        lost.append(f"the cap on {' and '.join(sorted(unwatched)).replace('_', ' ')}")
    if state.caps.limits().keys() & can.caps and not can.gates_model_calls:
        lost.append("exact caps (they are checked only between turns)")
    if any(item.kind in ("approval", "question") for item in state.items.values()):
        lost.append("open approvals and questions")
    if state.phase == "unknown":
        lost.append(f"whatever {source} may still be doing (it is not stopped)")
    if state.awaited_children:
        lost.append("running children (they are stopped)")
    return tuple(lost)
