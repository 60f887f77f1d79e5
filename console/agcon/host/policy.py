"""Who decides on a call: a rule, a standing grant, the agent's `approval`, or the operator."""

from collections.abc import Sequence

from agcon.host.journal import Live
from agcon.host.roster import Roster
from agcon.model import events as ev
from agcon.model.agents import Agent, Capabilities
from agcon.model.base import EntryId
from agcon.model.errors import ConflictError, SettingsError, UsageError, suggest
from agcon.model.grants import same_arguments
from agcon.model.inbox import Decision, Item
from agcon.model.secrets import holds_secret
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolResult
from agcon.runtimes.ruling import Ruling
from agcon.runtimes.secrets import known

PARTLY_RULED = (
    "Rules apply to the calls that this agent's runtime asks about, and to declared tools."
)


def decide(live: Live, ruling: Ruling, agent: Agent, call_id: EntryId) -> Decision | None:
    """Commit the answer, if the operator is not needed for it."""
    call, grants = live.state.turn.calls[call_id].call, live.state.grants
    verdict = ruling.of(call)
    if verdict and verdict.effect == "deny":
        why = f"A rule denies it: {verdict.rule}."
        result = ToolResult(outcome="denied", output=f"Not run. {why}")
        live.commit(ev.ToolEnded(id=call_id, result=result))
        return Decision(action="deny", text=why)
    if verdict and verdict.effect == "ask":  # A grant's pattern is no wider than the rules.
        allowed = any(grant.is_for(call.name, call.arguments) for grant in grants)
    else:
        granted = any(grant.covers(call.name, call.arguments) for grant in grants)
        allowed = granted or verdict is not None or agent.approval == "auto"
    if not allowed:
        return None
    live.commit(ev.ToolCleared(id=call_id))
    return Decision(action="allow")


def require_known_tools(agent: Agent, own: Sequence[ToolSpec], given: Sequence[ToolSpec]) -> None:
    """A misspelt rule would restrict nothing. Only a runtime that lists its `own` has no others."""
    specs = [*own, *given]
    for rule in agent.rules.restricting:
        about = [spec for spec in specs if rule.is_about(spec.name)]
        if own and not about:
            choice = suggest(rule.tool, (spec.name for spec in specs))
            raise SettingsError(
                f"agents.{agent.id}.rules: there is no tool '{rule.tool}'. {choice}"
            )
        fields = [spec.input_schema.get("properties") for spec in about]
        names = {name for one in fields if isinstance(one, dict) for name in one}
        complete = own or any(spec.name == rule.tool for spec in about)
        if rule.argument and names and complete and rule.argument not in names:
            raise SettingsError(
                f"agents.{agent.id}.rules: {rule.tool} has no argument '{rule.argument}'. "
                f"{suggest(rule.argument, names)}"
            )


def cautions(agent: Agent, can: Capabilities) -> list[str]:
    return [PARTLY_RULED] if can.asks == "some" and agent.rules.restricting else []


def require_approvable(live: Live, roster: Roster, item: Item, decision: Decision) -> None:
    """The operator's yes holds for the call that they saw, and never against a rule."""
    assert item.call
    if (waiting := live.state.turn.calls.get(item.call)) is None:
        return
    call = waiting.call
    if call.name != item.tool or not same_arguments(call.arguments, item.arguments or {}):
        raise ConflictError("The agent has changed this call since it asked. Deny it.")
    if decision.arguments is not None:
        if holds_secret(decision.arguments, known.mask()):
            raise UsageError("The arguments hold a secret, which the log cannot. Declare it.")
        call = call.model_copy(update={"arguments": decision.arguments})
    binding = roster.of(live)
    ruling = Ruling(binding.agent.rules, live.state.workspace, binding.environment)
    if (verdict := ruling.of(call)) and verdict.effect == "deny":
        raise ConflictError(f"A rule denies this call: {verdict.rule}. Deny it, or edit the rule.")
