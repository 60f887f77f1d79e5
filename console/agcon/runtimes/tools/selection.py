"""Which of the declared tools an agent's references pick. No server is asked here."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agcon.model.errors import suggest
from agcon.model.tools import GatewayReference, Reference
from agcon.runtimes.tools import naming
from agcon.runtimes.tools.declared import Declarations

ALL_BUILT_IN = "builtin"


@dataclass
class Selection:
    built_in: set[str] = field(default_factory=set)
    commands: list[str] = field(default_factory=list)
    servers: dict[str, list[str]] = field(default_factory=dict)
    """The tools that are picked from each. With none, all that it has."""
    gateway: list[GatewayReference] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)


def select(
    references: Sequence[Reference] | None, declared: Declarations, built_in: Sequence[str]
) -> Selection:
    """Raises `ValueError` for the first reference that is wrong."""
    if references is None:
        return Selection(built_in=set(built_in))
    picked = Selection()
    identities = [one if isinstance(one, str) else one.call_ref for one in references]
    for reference, identity in zip(references, identities, strict=True):
        if identities.count(identity) > 1:
            raise ValueError(f"'{identity}' is listed twice.")
        if isinstance(reference, GatewayReference):
            _pick_from_gateway(picked, reference, declared)
        elif reference.startswith("mcp."):
            _pick_from_server(picked, reference, declared)
        elif reference in declared.tools:
            picked.commands.append(reference)
            picked.secrets.update(declared.tools[reference].secrets)
        elif built_in and reference in (ALL_BUILT_IN, *built_in):
            picked.built_in.update(built_in if reference == ALL_BUILT_IN else [reference])
        else:
            raise ValueError(_unknown(reference, declared, built_in))
    return picked


def _pick_from_server(picked: Selection, reference: str, declared: Declarations) -> None:
    server, dot, tool = reference.removeprefix("mcp.").partition(".")
    if server not in declared.mcp:
        raise ValueError(f"there is no [mcp.{server}]. {suggest(server, declared.mcp)}")
    if dot and not tool:
        raise ValueError(f"'{reference}' names no tool. For all of them, write 'mcp.{server}'.")
    if server in picked.servers and not (tool and picked.servers[server]):
        raise ValueError(f"'mcp.{server}' stands for all of its tools, so one is listed twice.")
    picked.servers.setdefault(server, []).extend([tool] if tool else [])
    picked.secrets.update(declared.mcp[server].secrets)


def _pick_from_gateway(
    picked: Selection, reference: GatewayReference, declared: Declarations
) -> None:
    if (gateway := declared.gateway) is None:
        raise ValueError(f"{reference.call_ref} needs a [gateway] table with its url.")
    if (provider := reference.provider) not in gateway.providers:
        raise ValueError(f"unknown provider '{provider}'. {suggest(provider, gateway.providers)}")
    try:
        for part in (provider, reference.integration, reference.action, reference.connection):
            naming.require_segment(part)
        if reference.name is not None:
            naming.require_name(reference.name)
    except ValueError as error:
        raise ValueError(f"{error}.") from None
    picked.gateway.append(reference)
    picked.secrets.update([gateway.secret] if gateway.secret else [])


def _unknown(reference: str, declared: Declarations, built_in: Sequence[str]) -> str:
    if reference in ("handoff", "delegate"):
        return f"'{reference}' comes with `handoffs`, and is not listed here."
    if reference == "read_skill":
        return "'read_skill' comes with `skills`, and is not listed here."
    if reference in naming.RESERVED:
        return f"'{reference}' is for the builtin runtime. This one brings tools of its own."
    if reference.startswith("tools."):
        return (
            f"there is no tool '{reference}'. A command goes by its bare name, and a gateway "
            "tool by a table with provider, integration, action and connection."
        )
    servers = (f"mcp.{name}" for name in declared.mcp)
    choices = [*declared.tools, *servers, *([ALL_BUILT_IN, *built_in] if built_in else [])]
    return f"there is no tool '{reference}'. {suggest(reference, choices)}"
