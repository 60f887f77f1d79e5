"""Checking the tools that the settings declare, and each agent's references to them."""

from collections.abc import Sequence

from agcon.model.agents import Agent
from agcon.model.errors import suggest
from agcon.model.tables import Key, checked, problem
from agcon.model.tools import GatewayReference, Reference
from agcon.runtimes.interface import Runtime
from agcon.runtimes.tools import naming
from agcon.runtimes.tools.declared import Declarations
from agcon.runtimes.tools.selection import select

_KINDS = ("gateway", "builtin")


def require_valid_names(declared: Declarations) -> None:
    for table, names, require in (
        ("tools", declared.tools, naming.require_name),
        ("mcp", declared.mcp, naming.require_segment),
    ):
        for name in names:
            try:
                require(name)
                naming.require_segment(name)
            except ValueError as error:
                raise problem([table, name], f"{error}.") from None


def references(key: Key, given: Sequence[object] | None) -> tuple[Reference, ...] | None:
    if given is None:
        return None
    return tuple(_reference([*key, "tools", index], one) for index, one in enumerate(given))


def equipped(agent: Agent, runtime: Runtime, declared: Declarations) -> Agent:
    """With the secrets that its tools declare. Raises `SettingsError` if it cannot have them."""
    if agent.tools is None and not agent.skills:
        return agent
    if not runtime.capabilities_of(agent).takes_tools:
        here = ", with these settings," if runtime.capabilities.takes_tools else ""
        key = "skills" if agent.tools is None else "tools"
        raise problem(["agents", agent.id, key], f"the {agent.runtime} runtime{here} takes none.")
    try:
        picked = select(agent.tools, declared, [spec.name for spec in runtime.own_tools(agent)])
    except ValueError as error:
        raise problem(["agents", agent.id, "tools"], str(error)) from None
    return agent.model_copy(update={"secrets": tuple(sorted({*agent.secrets, *picked.secrets}))})


def _reference(key: Key, given: object) -> Reference:
    """Agenta's own two forms of a reference are taken as they stand."""
    match given:
        case str():
            return given
        case {"type": "builtin", "name": str(name), **rest} if not rest:
            return name
        case {"type": "builtin"}:
            raise problem(key, 'expected { type = "builtin", name = "NAME" }, or just the name.')
        case {"type": kind} if kind != "gateway":
            raise problem([*key, "type"], f"{kind!r} is not valid. {suggest(str(kind), _KINDS)}")
        case dict():
            return checked(GatewayReference, given, key)
    raise problem(key, f"expected a name in quotes, or a gateway's table, but it is {given!r}.")
