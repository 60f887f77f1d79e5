"""The tasks in which runtimes work: at most one for each conversation, and its timers."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from agcon.home import Home
from agcon.host.agents import equipping, policy, secrecy
from agcon.host.agents.roster import Binding, Roster
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Live
from agcon.host.work.turn import HostTurn, StartChild
from agcon.host.workspace.workspaces import Workspaces
from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId
from agcon.model.errors import AgconError
from agcon.model.events import Noted
from agcon.runtimes.interface import Assignment, Failed, Lost, Outcome, Paused
from agcon.runtimes.tools.toolbox import Toolbox

Reason = Literal["start", "resume", "reattach"]
Conclude = Callable[[Live, Outcome, Capabilities], Awaitable[None]]

HALT_SECONDS = 15
CLOCK_CHECK_SECONDS = 30

log = logging.getLogger(__name__)


@dataclass
class _Run:
    live: Live
    task: asyncio.Task[None]
    turn: HostTurn | None = None


class Runs:
    def __init__(
        self,
        home: Home,
        roster: Roster,
        feed: Feed,
        workspaces: Workspaces,
        conclude: Conclude,
        start_child: StartChild,
    ) -> None:
        self._home, self._roster, self._feed, self._workspaces = home, roster, feed, workspaces
        self._conclude, self._start_child = conclude, start_child
        self._runs: dict[ConversationId, _Run] = {}

    def __len__(self) -> int:
        return len(self._runs)

    def all(self) -> list[Live]:
        return [run.live for run in self._runs.values()]

    def turn(self, conversation: ConversationId) -> HostTurn | None:
        run = self._runs.get(conversation)
        return run.turn if run else None

    def launch(self, live: Live, reason: Reason) -> None:
        live.household.progress[live.id] = time.time()
        self._own(live, lambda own: self._drive(own, reason))

    def wake_at(self, live: Live, moment: float, wake: Callable[[Live], None]) -> None:
        """Call `wake` at a wall-clock time, unless the conversation runs or is halted first."""

        async def sleep(own: Live) -> None:
            # In steps, because the loop's clock stands still while the machine sleeps.
            while (remaining := moment - time.time()) > 0:
                await asyncio.sleep(min(remaining, CLOCK_CHECK_SECONDS))
            async with own.household.lock:
                wake(own)

        self._own(live, sleep)

    async def halt(self, live: Live, *, stopping: bool = True) -> None:
        """Cancel the run or the timer, if there is one, and commit nothing about it."""
        run = self._runs.get(live.id)
        if run is None or run.task is asyncio.current_task():
            return
        del self._runs[live.id]
        if run.turn:
            run.turn.stopping = stopping
        run.task.cancel()
        await asyncio.wait([run.task], timeout=HALT_SECONDS)
        if run.turn:
            run.turn.close()

    def _own(self, live: Live, work: Callable[[Live], Awaitable[None]]) -> None:
        if live.caller:
            live.household.environment = live.caller.environment
        live = live.unattended()

        async def guarded() -> None:
            try:
                await work(live)
            except Exception:
                log.exception("The run of %s broke", live.id)
            finally:
                if (run := self._runs.get(live.id)) and run.task is asyncio.current_task():
                    del self._runs[live.id]

        # What stands here is a timer, or the run that is concluding by starting this one.
        if (before := self._runs.get(live.id)) and before.task is not asyncio.current_task():
            before.task.cancel()
        self._runs[live.id] = _Run(live, asyncio.create_task(guarded()))

    async def _drive(self, live: Live, reason: Reason) -> None:
        run = self._runs[live.id]
        outcome: Outcome
        try:
            outcome = await self._attempt(run, reason)
        except asyncio.CancelledError:
            if self._runs.get(live.id) is not run:
                raise
            # Nobody halted it, so without this it would be shown as running for ever.
            outcome = Lost(reason="The runtime gave up the run.")
        except AgconError as error:
            outcome = Failed(message=str(error))
        except Exception as error:
            log.exception("The runtime of %s broke", live.id)
            outcome = Failed(message=f"The runtime broke: {type(error).__name__}: {error}")
        finally:
            if run.turn:
                run.turn.close()
        if self._runs.get(live.id) is not run:  # Halted, by a runtime that swallowed the cancel.
            return
        async with live.household.lock:
            await self._conclude(
                live, outcome, run.turn.binding.can if run.turn else Capabilities()
            )

    async def _attempt(self, run: _Run, reason: Reason) -> Outcome:
        live, state = run.live, run.live.state
        await live.journal.flushed()
        binding = self._roster.ready(live)
        secrecy.notice(self._roster, binding.environment)
        path = self._workspaces.within_reach(state, binding.can).path
        secrets = await equipping.secrets_of(self._roster, binding, path)
        await binding.runtime.furnish(state.workspace)
        async with equipping.toolbox(
            self._home, self._roster, binding, live.id, path, secrets
        ) as toolbox:
            own = binding.runtime.own_tools(binding.agent)
            policy.require_known_tools(binding.agent, own, list(toolbox.specs.values()))
            return await self._work(run, reason, binding, toolbox)

    async def _work(self, run: _Run, reason: Reason, binding: Binding, toolbox: Toolbox) -> Outcome:
        live, state = run.live, run.live.state
        assignment = Assignment(
            conversation=live.id,
            execution=state.turn.id,
            reason=reason,
            agent=binding.agent,
            targets=binding.targets,
            workspace=self._workspaces.within_reach(state, binding.can),
            output_dir=str(self._home.conversation_dir(live.id) / "output"),
            environment=secrecy.environment_for(self._roster, binding),
            key_variables=self._roster.key_variables(binding.environment),
            secrets=toolbox.scope.secrets,
            tools=tuple(toolbox.specs.values()),
            own_tools=frozenset(spec.name for spec in toolbox.own),
            guidance=toolbox.guidance.instructions,
            private_paths=secrecy.private_paths(self._home, binding),
            checkpoint=state.checkpoint,
            open_calls=tuple(call.model_copy() for call in state.open_calls if not call.call.lent),
        )
        async with self._workspaces.tracking(live, assignment.workspace) as tracker:
            turn = run.turn = HostTurn(
                live, binding, assignment, self._feed, self._start_child, tracker, toolbox
            )
            cautions = [*policy.cautions(binding.agent, binding.can), *toolbox.guidance.warnings]
            own = binding.runtime.own_tools(binding.agent)
            cautions += policy.idle_rules(binding.agent, own, assignment.tools)
            for caution in (*binding.runtime.cautions(binding.agent), *cautions):
                run.turn.report(Noted(text=caution, level="warning", once=True))
            outcome = await turn.tools.around(lambda: binding.runtime.run(turn))
        if isinstance(outcome, Paused) and not run.turn.has_cause_to_pause:
            return Failed(message="The runtime paused with nothing to wait for.")
        return outcome
