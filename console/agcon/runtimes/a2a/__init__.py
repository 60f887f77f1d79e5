"""Any agent that speaks A2A, over JSON-RPC."""

from typing import TYPE_CHECKING

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment, JsonObject
from agcon.model.errors import AgconError
from agcon.runtimes.a2a.settings import A2aSettings
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.interface import Liveness, Outcome, Turn
from agcon.runtimes.shelf import Shelf
from agcon.runtimes.transport.http import ServerRuntime

if TYPE_CHECKING:
    from agcon.runtimes.a2a.link import Link


class A2aRuntime(ServerRuntime):
    settings = A2aSettings
    capabilities = Capabilities(
        workspace="served",
        lists_elsewhere=True,
        hides_calls=True,
        resume_warning="A task that still runs is rejoined. Otherwise the agent is asked to go on, "
        "and decides whether to repeat a step.",
        notice="The agent runs its tools unseen and unasked, and reports no usage.",
    )

    async def run(self, turn: Turn) -> Outcome:
        from agcon.runtimes.a2a.run import Run

        job = turn.assignment  # With no pulse: a poll's reply is no sign of work.
        return await Run(turn, self.server(job.agent, job.environment | job.secrets)).to_its_end()

    def elsewhere(self, agent: Agent, environment: Environment) -> Archive:
        from agcon.runtimes.a2a.archive import Tasks

        return Tasks(agent.id, self.server(agent, environment), A2aSettings.of(agent))

    def shelf(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> Shelf:
        from agcon.runtimes.a2a.checkpoint import Checkpoint
        from agcon.runtimes.a2a.files import Saved

        return Saved(Checkpoint.model_validate(checkpoint).folder)

    async def probe(
        self, agent: Agent, environment: Environment, checkpoint: JsonObject | None
    ) -> Liveness:
        """The run asks the server, which may take longer than a starting host can wait."""
        from agcon.runtimes.a2a.checkpoint import Checkpoint

        if not Checkpoint.model_validate(checkpoint or {}).may_be_running:
            return "dead"
        self.server(agent, environment)  # With no key there is no telling.
        return "alive"

    async def stop(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> None:
        from agcon.runtimes.a2a.checkpoint import Checkpoint

        if not (known := Checkpoint.model_validate(checkpoint)).may_be_running:
            return
        link = await self._link(agent, environment)
        if (task := await known.open_task(link)) is None and not known.is_open:
            raise AgconError("It has named no task for the last message.")
        if task and not task.status.has_ended:
            task = await link.cancel(task.id)
        if task and not task.status.has_ended:
            raise AgconError(f"It still calls the task '{link.server.safe(task.status.state)}'.")

    async def _link(self, agent: Agent, environment: Environment) -> "Link":
        from agcon.runtimes.a2a.link import Link

        return await Link.open(self.server(agent, environment), A2aSettings.of(agent))
