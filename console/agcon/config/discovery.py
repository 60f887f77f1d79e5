"""The agents on offer when the settings name none, and the demo's, which always are."""

import shutil

from agcon.model.base import AgentId, Environment, JsonObject

_PROVIDERS = (
    ("anthropic", "ANTHROPIC_API_KEY", "anthropic:claude-sonnet-5-5"),
    ("openai", "OPENAI_API_KEY", "openai:gpt-6.2-sol"),
    ("google", "GEMINI_API_KEY", "google:gemini-3.8-flash"),
    ("google", "GOOGLE_API_KEY", "google:gemini-3.8-flash"),
)
_ACP_PROGRAMS = (
    ("opencode", "acp"),
    ("gemini", "--acp"),
    ("codex-acp",),
    ("claude-agent-acp",),
    ("pi-acp",),
)

DEMO_AGENTS: dict[AgentId, JsonObject] = {
    AgentId("demo"): {"runtime": "demo", "model": "ollama:x"},
}


def found_agents(environment: Environment) -> dict[AgentId, JsonObject]:
    """Agent tables, as if from the settings, for the caller's keys and programs."""
    found: dict[AgentId, JsonObject] = {}
    for name, variable, model in _PROVIDERS:
        if environment.get(variable):
            found[AgentId(name)] = {"runtime": "builtin", "model": model}
    for command in _ACP_PROGRAMS:
        if shutil.which(command[0], path=environment.get("PATH", "")):
            found[AgentId(command[0])] = {"runtime": "acp", "command": list(command)}
    return found
