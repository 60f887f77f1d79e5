"""Any program that speaks the Agent Client Protocol on its standard streams."""

import asyncio

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment
from agcon.runtimes.acp.connection import Connection
from agcon.runtimes.acp.run import Run
from agcon.runtimes.acp.settings import AcpSettings
from agcon.runtimes.acp.spare import Spare
from agcon.runtimes.interface import Outcome, Runtime, Turn
from agcon.runtimes.transport.pool import Pool


class AcpRuntime(Runtime):
    settings = AcpSettings
    capabilities = Capabilities(
        asks="some",
        takes_tools=True,
        caps=frozenset({"usd"}),
        resume_warning="The agent is asked to go on. It decides whether to repeat a call.",
        notice="The agent's own settings decide which calls ask first.",
    )

    def __init__(self) -> None:
        self._pool, self._spare = Pool[Connection](), Spare()

    async def run(self, turn: Turn) -> Outcome:
        return await Run(turn, self._pool, self._spare).to_its_end()

    async def prestart(self, agent: Agent, environment: Environment, workspace: str) -> None:
        settings = AcpSettings.of(agent)
        await self._spare.prepare(settings.launch(agent.id, environment, workspace))

    def check(self, agent: Agent, environment: Environment) -> None:
        AcpSettings.of(agent).program(agent.id, environment)

    async def close(self) -> None:
        await asyncio.gather(self._pool.close(), self._spare.close())
