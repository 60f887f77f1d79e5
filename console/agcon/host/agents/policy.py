"""Who decides on a call: a rule, a standing grant, the agent's `approval`, or the operator."""

from collections.abc import Sequence

from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.model import events as ev
from agcon.model.agents import Agent, Capabilities
from agcon.model.base import EntryId
from agcon.model.errors import ConflictError, NotFoundError, SettingsError, UsageError, suggest
from agcon.model.grants import Grant, same_arguments
from agcon.model.inbox import Decision, Item
from agcon.model.rules import Rule
from agcon.model.secrets import holds_secret
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolResult
from agcon.runtimes.ruling import SUBJECTS, Ruling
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
        granted = any(ruling.grants(grant, call) for grant in grants)
        allowed = granted or verdict is not None or agent.approval == "auto"
    if not allowed:
        return None
    live.commit(ev.ToolCleared(id=call_id))
    return Decision(action="allow")


def require_known_tools(agent: Agent, own: Sequence[ToolSpec], given: Sequence[ToolSpec]) -> None:
    """A misspelt rule would restrict nothing."""
    for rule in agent.rules.restricting:
        if slip := _slip_in(rule, own, given):
            raise SettingsError(f"agents.{agent.id}.rules: {slip}")


def idle_rules(agent: Agent, own: Sequence[ToolSpec], given: Sequence[ToolSpec]) -> list[str]:
    """One that allows nothing only costs questions, so it is a warning."""
    return [
        f"The rule that allows {rule} never applies: {why}"
        for rule in agent.rules.allow
        if (why := _slip_in(rule, own, given) or _lack_of_a_subject(rule, [*own, *given]))
    ]


def _slip_in(rule: Rule, own: Sequence[ToolSpec], given: Sequence[ToolSpec]) -> str | None:
    """Only a runtime that lists its `own` tools has no others."""
    specs = [*own, *given]
    about = [spec for spec in specs if rule.is_about(spec.name)]
    if own and not about:
        return f"there is no tool '{rule.tool}'. {suggest(rule.tool, (s.name for s in specs))}"
    names = _arguments_of(about)
    complete = own or any(spec.name == rule.tool for spec in about)
    if rule.argument and names and complete and rule.argument not in names:
        return f"{rule.tool} has no argument '{rule.argument}'. {suggest(rule.argument, names)}"
    return None


def _lack_of_a_subject(rule: Rule, specs: Sequence[ToolSpec]) -> str | None:
    names = _arguments_of([spec for spec in specs if spec.name == rule.tool])
    if rule.pattern is None or rule.argument or not names or names.intersection(SUBJECTS):
        return None
    return f"it has no command or path. Set `argument` to one of: {', '.join(sorted(names))}."


def _arguments_of(specs: Sequence[ToolSpec]) -> set[str]:
    fields = (spec.input_schema.get("properties") for spec in specs)
    return {name for one in fields if isinstance(one, dict) for name in one}


def cautions(agent: Agent, can: Capabilities) -> list[str]:
    return [PARTLY_RULED] if can.asks == "some" and agent.rules.restricting else []


def require_approvable(
    live: Live, roster: Roster, item: Item, decision: Decision, tools: Sequence[ToolSpec]
) -> None:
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
    try:
        binding = roster.of(live)
    except NotFoundError:
        return  # Its rules went with it. Nothing runs until the operator has chosen another agent.
    ruling = Ruling(binding.agent.rules, live.state.workspace, binding.environment, tools)
    if (verdict := ruling.of(call)) and verdict.effect == "deny":
        raise ConflictError(f"A rule denies this call: {verdict.rule}. Deny it, or edit the rule.")
    wider = Grant(tool=call.name, arguments={}, pattern=decision.pattern)
    if wider.pattern_matches(call.arguments) and not ruling.grants(wider, call):
        raise UsageError(
            f"The pattern '{wider.pattern}' does not cover this call. A pattern goes by where a "
            "path leads, stays in the workspace if it is relative, and gives no further "
            "permissions. Give a full path, or no pattern."
        )
