"""The life of an execution: starting, pausing, going on, losing its owner, and ending."""

import asyncio
import contextlib

from agcon.home import Home
from agcon.host.agents.roster import Roster
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Live
from agcon.host.work import items, loose_ends, reruns
from agcon.host.work.handoffs import Handoffs
from agcon.host.work.runs import Runs
from agcon.host.workspace.workspaces import Workspaces
from agcon.model import events as ev
from agcon.model.agents import Capabilities
from agcon.model.base import AgentId, EntryId, new_conversation_id
from agcon.model.errors import AgconError
from agcon.model.execution import OpenCall
from agcon.model.text import one_line
from agcon.model.values import Ending, Message, Parent
from agcon.runtimes import processes
from agcon.runtimes.interface import Completed, Failed, HandOff, Lost, Outcome, Paused

DELEGATION_DEPTH = 5
TITLE_CHARACTERS = 60
SERVER_STOP_SECONDS = 10
STOPPED = "The operator stopped the turn."


class Executions:
    """Every method that commits expects its caller to hold the household's lock."""

    def __init__(self, home: Home, roster: Roster, feed: Feed, workspaces: Workspaces) -> None:
        self._roster = roster
        self.handoffs = Handoffs(roster, workspaces)
        self.runs = Runs(home, roster, feed, workspaces, self._conclude, self._start_child)

    def begin(self, live: Live) -> None:
        """Start a new execution, on whatever is queued."""
        leftovers = loose_ends.abandon(live.state, "A new turn began.")
        live.commit(*leftovers, *self._agent_caps(live), ev.ExecutionStarted())
        self.runs.launch(live, "start")

    def go_on(self, live: Live) -> None:
        """Continue the latest execution, unless it runs already or still waits for something."""
        state = live.state
        if state.phase == "running" or any(item.blocks for item in state.items.values()):
            return
        if doubt := self.handoffs.doubt_about_holder(live):
            live.commit(doubt)
        elif state.awaited_children:
            if state.phase != "paused":
                live.commit(ev.ExecutionPaused(id=state.turn.id))
        else:
            live.commit(ev.ExecutionResumed(id=state.turn.id))
            self.runs.launch(live, "resume")

    def go_on_at(self, live: Live, moment: float) -> None:
        live.commit(ev.ExecutionPaused(id=live.state.turn.id, resume_at=moment))
        self.runs.wake_at(live, moment, self.go_on)

    def reattach(self, live: Live) -> None:
        """Its runtime outlived the last host, and will ask again whatever it still needs."""
        live.commit(*loose_ends.expire_held(live.state, "The host restarted."))
        self.runs.launch(live, "reattach")

    async def interrupt(self, live: Live, *, everything: bool = True) -> None:
        """Bring the conversation and its children to a halt. `abandon` has to follow.

        Unless `everything` is to end, only commands that a live run waits for do. What finished
        calls left in the background, and what outlived its owner, is the operator's to end.
        """
        halted: list[Live] = []
        # A run may start one more child while it is being halted.
        while rest := [member for member in live.working_tree() if member not in halted]:
            await asyncio.gather(*(self.runs.halt(member) for member in rest))
            halted += rest
        turns = [member.state.execution for member in halted if member.state.execution]
        if everything:
            doomed = [process for turn in turns for process in turn.processes]
        else:
            calls = [c for turn in turns if turn.phase == "running" for c in turn.calls.values()]
            doomed = [call.process for call in calls if call.process]
        ending = [one for one in halted if everything or one.state.phase == "running"]
        await asyncio.gather(processes.end_all(doomed), *map(self._stop_on_server, ending))

    def abandon(self, live: Live, why: str) -> None:
        """Close all that is open, and cancel the children. The execution itself stays open."""
        for child in map(live.relative, live.state.awaited_children):
            self.abandon(child, why)
            if not child.state.turn.ended:
                child.commit(ev.ExecutionEnded(id=child.state.turn.id, state="cancelled"))
        live.commit(*loose_ends.abandon(live.state, why))
        if live.state.phase == "running":
            live.commit(ev.ExecutionPaused(id=live.state.turn.id))

    def cancel(self, live: Live, why: str = STOPPED) -> None:
        """End an execution that `interrupt` has halted."""
        self.abandon(live, why)
        live.commit(ev.Noted(text=why))
        with contextlib.suppress(AgconError):  # An agent that is gone can be stopped too.
            if risk := reruns.warning(live.state, self._roster.of(live).can):
                live.commit(ev.Noted(text=risk, level="warning"))
        self._end(live, "cancelled")

    async def lose(self, live: Live, lost: Lost, can: Capabilities) -> None:
        state = live.state
        if loose_ends.is_only_paused(state):
            live.commit(
                *loose_ends.release(state, lost.reason), ev.ExecutionPaused(id=state.turn.id)
            )
            return
        alive = await asyncio.to_thread(_still_alive, state.open_calls)
        risk = reruns.warning(state, can)
        live.commit(*loose_ends.lose(state, lost, alive, can.resume_warning, risk))

    def report_to_parent(self, live: Live) -> None:
        """Give the `delegate` call that waits for this child its result."""
        if (link := live.state.parent) is None:
            return
        parent, ended = live.relative(link.conversation), live.state.turn
        if link.call not in parent.state.turn.calls:
            return
        if ended.phase == "completed":
            parent.commit(loose_ends.result(link.call, "ok", ended.answer or "(no answer)"))
        else:
            why = ended.error or "it was stopped"
            parent.commit(loose_ends.result(link.call, "error", f"No answer: {why}"))
        if parent.state.phase == "paused":
            self.go_on(parent)

    async def _conclude(self, live: Live, outcome: Outcome, can: Capabilities) -> None:
        state = live.state
        match outcome:
            case Completed():
                self._complete(live, outcome)
            case Paused():
                self.pause(live, "The run paused.")
                self.go_on(live)
            case HandOff():
                await self.handoffs.propose(live, outcome)
                self.pause(live, "The agent asked for a handoff.")
                self.go_on(live)
            case Lost():
                await self.lose(live, outcome, can)
            case Failed() if any(c.call.owned and c.started_at for c in state.open_calls):
                await self.lose(live, Lost(reason=outcome.message), can)
            case Failed(cause="failed"):
                live.commit(*loose_ends.release(state, outcome.message))
                ending = ev.ExecutionEnded(id=state.turn.id, state="failed", error=outcome.message)
                live.commit(ending, items.failure(state, outcome, can))
            case Failed():
                self.pause(live, outcome.message)
                live.commit(items.failure(state, outcome, can))

    def pause(self, live: Live, why: str) -> None:
        live.commit(*loose_ends.release(live.state, why), ev.ExecutionPaused(id=live.state.turn.id))

    async def _stop_on_server(self, live: Live) -> None:
        try:
            binding = self._roster.of(live)
        except AgconError:
            return  # An agent that is gone can be stopped too.
        if (checkpoint := live.state.checkpoint) is None:
            return
        try:
            async with asyncio.timeout(SERVER_STOP_SECONDS):
                environment = await self._roster.access(binding)
                await binding.runtime.stop(binding.agent, environment, checkpoint)
        except Exception as error:
            why = str(error) or f"It did not answer in {SERVER_STOP_SECONDS} s."
            text = f"The agent's server did not confirm the stop, so it may work on. {why}"
            live.commit(ev.Noted(text=text, level="warning"))

    def _complete(self, live: Live, outcome: Completed) -> None:
        self.abandon(live, "The turn ended with no word on it.")
        if live.state.queue:
            ending = ev.ExecutionEnded(
                id=live.state.turn.id, state="completed", answer=outcome.answer
            )
            live.commit(ending)
            self.begin(live)
        else:
            self._end(live, "completed", outcome.answer)

    def _end(self, live: Live, ending: Ending, answer: str | None = None) -> None:
        live.commit(ev.ExecutionEnded(id=live.state.turn.id, state=ending, answer=answer))
        self.report_to_parent(live)

    def _agent_caps(self, live: Live) -> list[ev.Event]:
        """The agent's own budget, the first time that it tightens the conversation's."""
        with contextlib.suppress(AgconError):  # The run itself reports a missing agent.
            return self.handoffs.caps_of(live, self._roster.of(live))
        return []

    def _start_child(self, live: Live, call: EntryId, target: AgentId, task: str) -> None:
        try:
            if len(live.lineage()) > DELEGATION_DEPTH:
                raise AgconError(f"Delegation goes at most {DELEGATION_DEPTH} agents deep.")
            self._roster.ready(live, target)
        except AgconError as error:
            live.commit(loose_ends.result(call, "error", str(error)))
            return
        child = live.relative(new_conversation_id())
        created = ev.ConversationCreated(
            agent=target,
            title=one_line(task, TITLE_CHARACTERS),
            workspace=live.state.workspace,
            parent=Parent(conversation=live.id, call=call),
        )
        live.journal.create(child, created)
        child.commit(ev.MessageQueued(message=Message(text=task, origin="note")))
        live.commit(ev.ToolStarted(id=call, child=child.id))
        self.begin(child)


def _still_alive(calls: list[OpenCall]) -> list[EntryId]:
    return [call.id for call in calls if call.process and processes.survivors([call.process])]
