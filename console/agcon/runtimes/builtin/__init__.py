"""The built-in agent: agcon's own loop and tools, on pydantic-ai's model clients."""

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment
from agcon.model.tools import ToolSpec
from agcon.model.usage import CAP_NAMES
from agcon.model.values import Workspace
from agcon.model.world import World
from agcon.runtimes.builtin import confinement
from agcon.runtimes.builtin.settings import BuiltinSettings
from agcon.runtimes.builtin.surroundings import expand_home, observe
from agcon.runtimes.builtin.tools import catalog
from agcon.runtimes.worker.runtime import WorkerRuntime


class BuiltinRuntime(WorkerRuntime):
    settings = BuiltinSettings
    capabilities = Capabilities(
        steers=True,
        asks="all",
        edits_arguments=True,
        reads_history=True,
        proposes_handoffs=True,
        takes_tools=True,
        takes_guidance=True,
        switches_model=True,
        gates_model_calls=True,
        caps=frozenset(CAP_NAMES),
    )
    engine = "agcon.runtimes.builtin.engine:Engine"
    engine_environment = {
        "PYDANTIC_AI_NO_BANNER": "1",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        "PYDANTIC_DISABLE_PLUGINS": "1",
    }
    engine_indexes = (
        "anthropic.resources",
        "anthropic.types",
        "anthropic.types.beta",
        "anthropic.types.beta.organization",
        "anthropic.types.organization",
        "openai.types",
        "openai.types.chat",
        "openai.types.responses",
        "pydantic_ai",
        "pydantic_ai.capabilities",
        "pydantic_graph",
    )

    def check(self, agent: Agent, environment: Environment) -> None:
        BuiltinSettings.model_validate(agent.settings).endpoint(agent.id, environment)
        confinement.check(agent, environment)

    async def survey(self, agent: Agent, environment: Environment) -> None:
        await confinement.survey(agent, environment)

    def confinement(self, agent: Agent) -> str:
        return BuiltinSettings.model_validate(agent.settings).confinement

    def writable(self, agent: Agent, environment: Environment) -> list[str]:
        settings = BuiltinSettings.model_validate(agent.settings)
        places = settings.environments.values() if settings.sandbox == "workspace" else ()
        return [str(expand_home(path, environment)) for path in (*settings.writable_roots, *places)]

    def secrets(self, agent: Agent) -> tuple[str, ...]:
        return BuiltinSettings.model_validate(agent.settings).shell_secrets

    def own_tools(self, agent: Agent) -> list[ToolSpec]:
        given = {"secrets": tuple(self.secrets(agent))}
        return [s.model_copy(update=given) if s.name == "shell" else s for s in catalog.specs()]

    def key_variables(self, agent: Agent) -> set[str]:
        return BuiltinSettings.model_validate(agent.settings).key_variables

    def model(self, agent: Agent) -> str:
        return BuiltinSettings.model_validate(agent.settings).model

    def world(self, agent: Agent, workspace: Workspace, environment: Environment) -> World:
        extra = BuiltinSettings.model_validate(agent.settings).environments
        return observe(agent, workspace, environment, extra)
