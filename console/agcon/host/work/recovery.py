"""What a host does on starting, about the work that the last one left unfinished."""

import asyncio
import logging

from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Journal, Live
from agcon.host.work.executions import Executions
from agcon.model.agents import Capabilities
from agcon.runtimes.interface import Liveness, Lost
from agcon.store import snapshots

PROBE_SECONDS = 5

log = logging.getLogger(__name__)


async def recover(journal: Journal, roster: Roster, executions: Executions) -> None:
    unsettled = await journal.reader.run(snapshots.families, 0)
    members = [await journal.load(member) for family in unsettled for member in family]
    orphans = [live for live in members if live.state.phase == "running"]
    await asyncio.gather(*(_adopt(live, roster, executions) for live in orphans))
    for live in members:
        if live.state.execution and (moment := live.state.execution.resume_at):
            executions.runs.wake_at(live, moment, executions.go_on)
    await journal.flushed()


async def _adopt(live: Live, roster: Roster, executions: Executions) -> None:
    liveness: Liveness = "dead"
    can = Capabilities()
    try:
        binding = roster.of(live)
        can, liveness = binding.can, "unknown"
        async with asyncio.timeout(PROBE_SECONDS):
            environment = await roster.access(binding)
            liveness = await binding.runtime.probe(
                binding.agent, environment, live.state.checkpoint
            )
    except Exception as error:
        log.warning("Could not ask after conversation %s: %r", live.id, error)
    if liveness == "alive":
        executions.reattach(live)
    else:
        lost = Lost(reason="The host ended in mid-turn.", running=liveness == "unknown")
        await executions.lose(live, lost, can)
