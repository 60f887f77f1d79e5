"""Making a conversation of a run that was saved elsewhere."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from agcon.home import Home
from agcon.host.agents import surveys
from agcon.host.agents.roster import Binding, Roster, environment_of
from agcon.host.recording.journal import Live
from agcon.host.work import items, loose_ends
from agcon.host.work.executions import TITLE_CHARACTERS, Executions
from agcon.host.workspace.workspaces import Workspaces
from agcon.model import events as ev
from agcon.model.agents import root_of
from agcon.model.base import AgentId, Environment
from agcon.model.errors import ConflictError, UsageError
from agcon.model.text import one_line
from agcon.protocol.commands import Import
from agcon.runtimes.interface import Approval, Lost, Saved
from agcon.runtimes.secrets import known
from agcon.store import log


class Imports:
    def __init__(
        self, home: Home, roster: Roster, executions: Executions, workspaces: Workspaces
    ) -> None:
        self._home, self._roster = home, roster
        self._executions, self._workspaces = executions, workspaces
        self._claiming = asyncio.Lock()

    async def carry_out(self, live: Live, command: Import) -> None:
        environment = environment_of(live)
        agent = self._reader(command, environment)
        await surveys.require(self._roster, agent, environment)
        reader = self._roster.bind(agent, environment)
        output_dir = str(self._home.conversation_dir(live.id) / "output")
        saved = await asyncio.to_thread(
            reader.runtime.read_saved, reader.agent, command.format, command.text, output_dir
        )
        binding = self._roster.bind(saved.agent, environment)
        binding.require_ready(binding.agent.budget)
        # A receipt is stored with the commit that it stands for, so a crash leaves both or neither.
        claim = log.Receipt(f"import/{saved.key}", saved.key, live.id)
        async with self._claiming:
            if earlier := await live.journal.reader.run(log.receipt, claim.request):
                raise ConflictError(
                    f"This run was already imported, as conversation {earlier.conversation}. "
                    "Going on with it twice would run its tools twice."
                )
            created = ev.ConversationCreated(
                agent=saved.agent,
                title=one_line(saved.title, TITLE_CHARACTERS),
                workspace=self._workspaces.assign(live.id, command.workspace, binding.can),
            )
            await asyncio.to_thread(_write, saved.files)
            live.journal.create(live, created)
            assert live.caller
            self._commit(replace(live, caller=replace(live.caller, receipt=claim)), binding, saved)
            await live.journal.flushed()

    def _reader(self, command: Import, environment: Environment) -> AgentId:
        able = [
            one.agent.id
            for one in self._roster.everyone(environment)
            if command.format in one.can.imports and one.agent.id in one.settings.agents
        ]
        if command.agent and root_of(command.agent) in able:
            return command.agent
        if len(able) == 1 and not command.agent:
            return able[0]
        if not able:
            raise UsageError(f"No agent in the settings can go on with a {command.format} file.")
        raise UsageError(f"Say with --agent whose run this is. Choose from: {', '.join(able)}.")

    def _commit(self, live: Live, binding: Binding, saved: Saved) -> None:
        caps = self._executions.handoffs.caps_of(live, binding)
        live.commit(*caps, ev.ExecutionStarted(), *saved.events)
        state = live.state
        for call in saved.approvals:  # Whatever the policy: the saved run may have gone on since.
            live.commit(items.approval(state, Approval(call=call), binding.can, held=False))
        if loose_ends.is_only_paused(state):
            live.commit(ev.ExecutionPaused(id=state.turn.id))
        else:
            lost = Lost(reason="This run was imported in mid-turn.")
            live.commit(*loose_ends.lose(state, lost, (), binding.can.resume_warning))


def _write(files: Mapping[str, str]) -> None:
    for name, text in files.items():
        Path(name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with Path(name).open("w", encoding="utf-8") as file:
            file.write(known.mask().text(text))
            file.flush()
            os.fsync(file.fileno())
