"""The agents on offer when the settings name none, and the demo's, which always are."""

import shutil
from collections.abc import Collection
from decimal import Decimal
from importlib.util import find_spec

from agcon.config.schema import Price
from agcon.model.base import AgentId, Environment, JsonObject
from agcon.model.demo import DEMO_MODEL, DEMO_RECOVERY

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

DEMO_PRICES = {DEMO_MODEL: Price(input=Decimal(3), output=Decimal(15))}
"""An example, so that the budget pane has figures. Nothing is charged."""

# Runs out just before the requeue, when the operator takes every stop of the tour as offered.
_DEMO_MODEL_CALLS = 7


def demo_agents(taken: Collection[AgentId]) -> dict[AgentId, JsonObject]:
    """The demo's agent tables, the opening one first. They give way to the ids in `taken`."""
    triage, recovery = _free("demo", taken), _free(DEMO_RECOVERY, taken)
    shared: JsonObject = {"runtime": "demo", "budget": {"model_calls": _DEMO_MODEL_CALLS}}
    return {
        triage: shared | {"name": "Demo triage", "handoffs": [recovery]},
        recovery: shared | {"name": "Demo recovery", "approval": "auto"},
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
    if shutil.which("codex", path=environment.get("PATH", "")) or find_spec("codex_cli_bin"):
        found[AgentId("codex")] = {"runtime": "codex"}
    if shutil.which("pi", path=environment.get("PATH", "")):
        found[AgentId("pi")] = {"runtime": "pi"}
    return found


def _free(name: str, taken: Collection[AgentId]) -> AgentId:
    while name in taken:
        name += "_"
    return AgentId(name)
