"""Holding an agent's settings against what its service says that it offers."""

import contextlib
from typing import Any

from agcon.model.errors import SettingsError, suggest
from agcon.runtimes.agenta.platform import Platform
from agcon.runtimes.agenta.settings import AgentaSettings
from agcon.runtimes.transport.http import RefusalError, Server, ServerError


async def inspect(
    agent: str, settings: AgentaSettings, service: Server, platform: Platform | None
) -> None:
    """Raises `SettingsError`."""
    try:
        reply = await service.json("POST", "/inspect", {}, query=settings.query)
        schema = _at(reply, "revision", "data", "schemas", "parameters", "properties", "agent")
        if not isinstance(schema, dict):
            raise SettingsError(
                f"Agent {agent}: {service.address} does not describe an agent. "
                "Its url usually ends in /services/agent/v0."
            )
        if platform:
            async with contextlib.aclosing(platform.sessions(page=1)) as sessions:
                await anext(sessions, None)
            # The service names the template's type, and the platform's catalog spells it out.
            if isinstance(name := schema.get("x-ag-type-ref"), str):
                with contextlib.suppress(RefusalError):
                    schema = await platform.schema(name) or schema
    except ServerError as error:
        raise SettingsError(f"Agent {agent}: {error}") from None
    if problem := problem_with(settings, schema):
        raise SettingsError(f"agents.{agent}.{service.safe(problem)}")


def problem_with(settings: AgentaSettings, schema: object) -> str | None:
    for key in ("harness", "sandbox"):
        chosen, offered = getattr(settings, key), _at(schema, *_kind_of(key))
        if chosen and isinstance(offered, list) and chosen not in offered:
            return f"{key}: Agenta offers no '{chosen}'. {suggest(chosen, map(str, offered))}"
    if isinstance(known := _at(schema, "properties"), dict):
        for key in sorted(settings.template.keys() - known.keys()):
            return f"template: Agenta knows no '{key}'. {suggest(key, known)}"
    return None


def _kind_of(section: str) -> tuple[str, ...]:
    return "properties", section, "properties", "kind", "enum"


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
