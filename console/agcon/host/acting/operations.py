"""What an operator can do to a conversation. Each checks first, and then commits all at once."""

from agcon.host.acting import forks
from agcon.host.acting.raises import Raises
from agcon.host.agents.roster import Roster, environment_of
from agcon.host.recording.journal import Live
from agcon.host.work import budgets, handoffs, loose_ends, repairs, reruns
from agcon.host.work.executions import TITLE_CHARACTERS, Executions
from agcon.host.workspace.workspaces import Workspaces
from agcon.model import events as ev
from agcon.model.base import AgentId, EntryId
from agcon.model.brief import write_brief
from agcon.model.errors import ConflictError, UsageError
from agcon.model.history import recalled_history
from agcon.model.inbox import Decision
from agcon.model.text import one_line
from agcon.model.timeline import Timeline
from agcon.model.values import Message, Repair
from agcon.protocol.commands import Start
from agcon.protocol.files import RestoreFile
from agcon.store import log


class Operations:
    """The caller holds the household's lock."""

    def __init__(self, roster: Roster, executions: Executions, workspaces: Workspaces) -> None:
        self._roster, self._executions, self._workspaces = roster, executions, workspaces
        self.raises = Raises(roster, executions)

    def start(self, live: Live, command: Start) -> None:
        message = message_of(command.text)
        binding = self._roster.bind(command.agent, environment_of(live))
        binding.settings.require_as_written(binding.agent.id)
        binding.require_ready(binding.agent.budget)
        created = ev.ConversationCreated(
            agent=binding.agent.id,
            title=one_line(command.text, TITLE_CHARACTERS),
            workspace=self._workspaces.assign(live.id, command.workspace, binding.can),
        )
        live.journal.create(live, created)
        live.commit(message)
        self._executions.begin(live)

    def send(self, live: Live, text: str) -> None:
        message, state = message_of(text), live.summary().state
        if state in ("pending", "unknown"):
            raise ConflictError(
                f"Conversation {live.id} is {state}, and a message does not resume it. "
                "Resume it or stop it first."
            )
        if state in ("running", "waiting"):
            live.commit(message)
            if turn := self._executions.runs.turn(live.id):
                turn.message_queued()
            return
        self._roster.ready(live)
        live.commit(message)
        self._executions.begin(live)

    def resume(self, live: Live, note: str | None, *, force: bool) -> None:
        """Resume it and its stuck children. With a decision still open, nothing runs."""
        tree = live.working_tree()
        asked = [
            i for one in tree for i in one.state.items.values() if not budgets.has_room(one, i)
        ]
        if any(item.blocks and item.is_decision for item in asked):
            return
        stuck = [one for one in tree if _is_resumable(one)]
        if not stuck:
            why = "is running" if live.summary().state == "running" else "has finished its turn"
            raise ConflictError(f"Conversation {live.id} {why}, so there is nothing to resume.")
        for one in stuck:
            self.require_resumable(one, force=force, with_message=bool(note) and one is stuck[0])
        if note:
            stuck[0].commit(message_of(note))
        for one in stuck:
            settled = Decision(action="resume", text=note)
            one.commit(*(ev.ItemSettled(id=item, decision=settled) for item in one.state.items))
            if one.state.phase == "completed":
                self._executions.begin(one)
            else:
                self._executions.go_on(one)

    def require_resumable(self, live: Live, *, force: bool, with_message: bool) -> None:
        reruns.require_agreed(live, self._roster, force=force, with_message=with_message)
        if live.state.execution and self._executions.handoffs.doubt_about_holder(live):
            return  # Going on will put that to the operator, in place of running anything.
        self._roster.ready(live)

    async def stop(self, live: Live) -> None:
        if live.state.execution is None or live.state.execution.ended:
            raise ConflictError(f"Conversation {live.id} is {live.state.phase}: nothing to stop.")
        await self._executions.interrupt(live)
        self._executions.cancel(live)

    async def handoff(
        self,
        live: Live,
        agent: AgentId,
        note: str | None = None,
        brief: str | None = None,
        *settling: ev.ItemSettled,
    ) -> None:
        """Hand it over at any pause. Settling a `stalled` item, also while it runs."""
        if agent == live.state.agent:
            raise ConflictError(f"{agent} already has conversation {live.id}.")
        summary = live.summary()
        if summary.state == "running" and not summary.inbox:
            raise ConflictError(f"Conversation {live.id} is running. Stop it, or wait for a pause.")
        target = self._roster.ready(live, agent)
        proposal = next((i for i in live.state.items.values() if i.kind == "handoff"), None)
        call = proposal.call if proposal else None
        if brief is None and handoffs.needs_brief(live, target):
            brief = await handoffs.brief(live, call)
        await self._executions.interrupt(live, everything=False)
        live.commit(*(settled for settled in settling if settled.id in live.state.items))
        if call:
            live.commit(loose_ends.result(call, "ok", f"Handed off to {agent}."))
        self._executions.abandon(live, "The conversation was handed off.")
        if live.state.phase == "completed":
            live.commit(ev.ExecutionStarted())
            self._executions.handoffs.switch(live, target, note=note, brief=brief)
            self._executions.runs.launch(live, "start")
        else:
            self._executions.handoffs.switch(live, target, note=note, brief=brief)
            self._executions.go_on(live)

    async def fork(self, source: Live, fork: Live, last: EntryId | None) -> None:
        if turn := self._executions.runs.turn(source.id):
            turn.text.save()
        await source.journal.flushed()
        records = await source.journal.reader.run(log.records, source.id)
        source.require_present()
        inherited = forks.inheritance(records, last)
        state = source.state
        agent = state.agent if last is None else forks.holder(inherited)
        binding = self._roster.of(source, agent)
        created = ev.ConversationCreated(
            agent=agent,
            title=one_line(f"Fork of {state.title}", TITLE_CHARACTERS),
            workspace=state.workspace,
            forked_from=source.id,
        )
        source.journal.create(fork, created, inherited)
        fork.commit(
            ev.Noted(text=f"Forked from {source.id}. Both share one workspace, as it is now.")
        )
        if state.operator_caps.limits():
            fork.commit(ev.BudgetSet(caps=state.operator_caps, source="operator"))
        if model := state.models.get(agent):
            fork.commit(ev.ModelSwitched(model=model))
        checkpoint = forks.checkpoint_at_cut(records, inherited, agent)
        if checkpoint and (own := binding.runtime.fork(checkpoint)):
            fork.commit(ev.Checkpointed(data=own))
        elif not binding.can.reads_history:
            brief = write_brief(recalled_history(Timeline.replay(inherited).entries))
            fork.commit(loose_ends.note(f"This conversation continues an earlier one.\n\n{brief}"))

    async def repair(self, live: Live, repair: Repair) -> ev.HistoryRepaired:
        """Check a repair and return its event, for the caller to commit."""
        self._require_repairable(live)
        if live.state.open_calls:
            raise ConflictError("A tool call is still open. Settle it, or stop the turn, first.")
        return ev.HistoryRepaired(repair=repairs.complete(repair, await repairs.read_entries(live)))

    async def restore(self, live: Live, command: RestoreFile) -> None:
        await self._workspaces.restore(live, command)

    async def undo_repair(self, live: Live) -> None:
        self._require_repairable(live)
        if (latest := repairs.latest_in_force(await repairs.read_entries(live))) is None:
            raise ConflictError(f"Conversation {live.id} has no repair to undo.")
        live.commit(ev.RepairUndone(id=latest))

    def _require_repairable(self, live: Live) -> None:
        binding = self._roster.of(live)
        if not binding.can.reads_history:
            raise ConflictError(
                f"The {binding.agent.runtime} runtime keeps its own history, which agcon cannot "
                "change. Fork from an earlier point, or hand off to another agent."
            )
        if live.state.phase == "running":
            raise ConflictError(f"Conversation {live.id} is running. Stop it, or wait for a pause.")


def message_of(text: str) -> ev.MessageQueued:
    if not text.strip():
        raise UsageError("The message is empty.")
    return ev.MessageQueued(message=Message(text=text))


def _is_resumable(live: Live) -> bool:
    state = live.state
    if state.phase == "completed":
        return state.rewritten
    return state.phase != "running" and (state.phase != "paused" or not state.awaited_children)
