"""What an agent can do, found out as a run would find it."""

import contextlib
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from agcon.home import Home
from agcon.host.agents import equipping, policy, secrecy
from agcon.host.agents.roster import Binding, Roster
from agcon.model.base import Environment, new_conversation_id
from agcon.model.deadlines import within
from agcon.model.errors import SettingsError, UsageError
from agcon.model.secrets import masked
from agcon.model.text import one_line, well_formed
from agcon.model.tools import ToolSpec
from agcon.protocol.abilities import Abilities, DescribeAgent, Section
from agcon.runtimes.secrets import known
from agcon.runtimes.tools.toolbox import Toolbox

SURVEY_SECONDS = 20
CELL_CHARACTERS = 300
_TOOL_COLUMNS = ("Tool", "Origin", "Read-only", "Secrets", "Description")
_SKILL_COLUMNS = ("Skill", "Folder", "Description")


async def describe(
    home: Home, roster: Roster, query: DescribeAgent, environment: Environment
) -> Abilities:
    if query.workspace and not (query.workspace[0] == "/" and Path(query.workspace).is_dir()):
        raise UsageError(f"The workspace {query.workspace} is not a directory on the host.")
    binding = roster.bind(query.agent, environment)
    agent, runtime, problem = binding.agent, binding.runtime, binding.info().problem
    secrecy.notice(roster, environment)
    try:
        with contextlib.suppress(TimeoutError):
            await within(runtime.survey(agent, environment), SURVEY_SECONDS)
    except SettingsError as error:
        problem = problem or str(error)
    equipment, idle, own = _unresolved(binding), [], runtime.own_tools(agent)
    try:
        equipment, given = await _equipment(home, roster, binding, query.workspace)
        idle = policy.idle_rules(agent, own, given)
        policy.require_known_tools(agent, own, given)
    except SettingsError as error:
        problem = problem or str(error)
    abilities = Abilities(
        agent=agent.id,
        name=agent.name,
        runtime=agent.runtime,
        model=runtime.model(agent),
        problem=problem,
        sections=(*equipment, _rules(binding, idle), _sandbox(binding), _handoffs(binding)),
    )
    return masked(abilities, known.mask())


async def _equipment(
    home: Home, roster: Roster, binding: Binding, workspace: str | None
) -> tuple[list[Section], list[ToolSpec]]:
    nobody = new_conversation_id()
    with tempfile.TemporaryDirectory(prefix="agcon-") as empty:
        secrets = await equipping.secrets_of(roster, binding, workspace or empty)
        async with equipping.toolbox(
            home, roster, binding, nobody, workspace or empty, secrets, keep=False
        ) as box:
            return [_tools(binding, box), _skills(binding, box)], [*box.specs.values()]


def _tools(binding: Binding, box: Toolbox) -> Section:
    def row(spec: ToolSpec) -> tuple[str, ...]:
        origin = spec.call_ref if spec.origin in ("mcp", "gateway") else spec.origin
        first_line = spec.description.strip().partition("\n")[0]
        read_only = "yes" if spec.read_only else "no"
        return spec.name, origin, read_only, ", ".join(spec.secrets), first_line

    rows = [row(spec) for spec in (*box.own, *box.specs.values())]
    note = None if rows else "It has none."
    if not binding.runtime.own_tools(binding.agent):
        note = f"The {binding.agent.runtime} runtime brings its own, which agcon cannot list."
    return _section("tools", _TOOL_COLUMNS, rows, note)


def _skills(binding: Binding, box: Toolbox) -> Section:
    guidance = box.guidance
    rows = [(one.name, str(one.folder), one.description) for one in guidance.skills.values()]
    notes = [*guidance.warnings]
    if not binding.can.takes_guidance:
        notes.append("AGENTS.md and the workspace's own skills are left to the runtime.")
    elif guidance.instructions:
        notes.append("The workspace's AGENTS.md is in force.")
    return _section("skills", _SKILL_COLUMNS, rows, " ".join(notes) or None)


def _unresolved(binding: Binding) -> list[Section]:
    agent = binding.agent
    named = [one if isinstance(one, str) else one.call_ref for one in agent.tools or ()]
    return [
        _section(key, columns, [], f"Not resolved. It names: {', '.join(names) or 'none'}.")
        for key, columns, names in (
            ("tools", _TOOL_COLUMNS, named),
            ("skills", _SKILL_COLUMNS, agent.skills),
        )
    ]


def _rules(binding: Binding, idle: Sequence[str]) -> Section:
    agent = binding.agent
    lists = {"deny": agent.rules.deny, "ask": agent.rules.ask, "allow": agent.rules.allow}
    rows = [(effect, str(rule)) for effect, rules in lists.items() for rule in rules]
    otherwise = {"ask": "ask first, unless they are read-only", "auto": "run without asking"}
    notes = [f"{'Other calls' if rows else 'Calls'} {otherwise[agent.approval]}."]
    notes += [*idle, *policy.cautions(agent, binding.can), binding.can.notice or ""]
    return _section("rules", ("Effect", "Call"), rows, " ".join(notes).strip())


def _sandbox(binding: Binding) -> Section:
    note = "Declared tools run outside any sandbox." if binding.agent.tools else None
    return _section("sandbox", ("In force",), [(binding.runtime.confinement(binding.agent),)], note)


def _handoffs(binding: Binding) -> Section:
    agents, own = binding.settings.agents, binding.agent
    known_as = [(target, agents.get(target)) for target in binding.handoffs]
    rows = [(id_, one.name if one else "", (one or own).runtime) for id_, one in known_as]
    return _section("handoffs", ("Agent", "Name", "Runtime"), rows, None)


def _section(
    key: str, columns: Sequence[str], rows: Iterable[Sequence[str]], note: str | None
) -> Section:
    cells = tuple(tuple(one_line(well_formed(c), CELL_CHARACTERS) for c in row) for row in rows)
    title = "Handoff targets" if key == "handoffs" else key.capitalize()
    note = note or (None if cells else "None.")
    return Section(key=key, title=title, columns=tuple(columns), rows=cells, note=note)
