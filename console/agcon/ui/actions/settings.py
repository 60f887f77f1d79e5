"""Adding, changing, removing and testing agents and hosts, with no editor."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from agcon.model.agents import AgentInfo
from agcon.model.base import AgentId
from agcon.model.errors import AgconError, UsageError
from agcon.protocol import commands as c
from agcon.protocol import host_editing, trials
from agcon.protocol import setup as s
from agcon.protocol.hosting import Check
from agcon.protocol.hosts import find_host
from agcon.ui.actions.context import Context, Situation
from agcon.ui.dialogs.findings import Findings
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.dialogs.sheet import Sheet
from agcon.ui.paint.agents import agent_line
from agcon.ui.paint.hosts import host_mark
from agcon.ui.paint.pieces import Line, Piece, line, plain
from agcon.ui.paint.settings import table_facts

Verb = Callable[[], Awaitable[object]]

_KEYS = [("enter", "open"), ("t", "test"), ("m", "make default"), ("d", "remove")]
_ID = s.Entry(key="id", required=True, about="Its identity: letters, digits, '_', '-' and '.'.")
_NAME = s.Entry(key="name", required=True, about="What --host and the console call it.")
_STRAY = "No such key is known. Clear it to take it away."


class _Row(NamedTuple):
    key: str
    verbs: Mapping[str, Verb]


async def browse(situation: Situation) -> None:
    at = None
    while True:
        choices = [*await _agents(situation), *await _hosts(situation)]
        start = next((n for n, one in enumerate(choices) if one.value.key == at), 0)
        title = f"Settings: agents on {situation.desk.host}, and your hosts"
        if (picked := await situation.ask(Picker(title, choices, _KEYS, start))) is None:
            return
        key, (at, verbs) = picked
        try:
            if key in verbs:
                await verbs[key]()
            else:
                situation.say(f"There is nothing here to {dict(_KEYS)[key]}.")
        except AgconError as error:
            situation.app.notify(str(error), severity="error", timeout=8)


async def add_agent(context: Context) -> AgentId | None:
    context.desk.require_operating()
    runtimes = (await context.desk.link.call(s.ReadSetup())).runtimes
    choices = [
        Choice(one.name, line((f"{one.name:<14} ", "speaker"), (one.about, ""))) for one in runtimes
    ]
    picked = await context.ask(Picker("Add an agent: its runtime", choices, [("enter", "choose")]))
    if picked is None:
        return None
    return await _edit_agent(context, s.Filled(name="", values={"runtime": picked[1]}))


async def _agents(context: Context) -> list[Choice[_Row]]:
    """Hosts are this machine's own, so they can be mended while the one in front refuses."""
    desk = context.desk
    try:
        desk.require_operating()
        if desk.link.remote is None:
            await desk.link.wake()
        setup = await desk.link.call(s.ReadSetup())
    except AgconError as error:
        refusal = line((f"The agents on {desk.host} cannot be changed", "warning"))
        return [Choice(_Row("refusal", {}), refusal, plain(str(error), "error"))]
    try:
        listed = await desk.link.call(c.ListAgents(patience_s=0))
        known, problem = {str(one.id): one for one in listed.agents}, listed.problem
    except AgconError as error:
        known, problem = {}, str(error)
    choices = [_agent(context, one, known.get(one.name), problem) for one in setup.agents]
    return [*choices, _adding("an agent", partial(add_agent, context), f"To {setup.file}.")]


def _agent(
    context: Context, table: s.Filled, info: AgentInfo | None, problem: str | None
) -> Choice[_Row]:
    verbs: dict[str, Verb] = {"enter": partial(_edit_agent, context, table)}
    about = table_facts(table)
    if info or table.revision:
        verbs["t"] = partial(_test_agent, context, AgentId(table.name))
    if table.revision:
        verbs["m"] = partial(_make_default, context, table)
        verbs["d"] = partial(_remove_agent, context, table)
    else:
        about = [*plain(f"Found on {context.desk.host}. Open it to save it.", "accent"), *about]
    if fault := problem or (info and info.problem):
        about = [*plain(fault, "error"), *about]
    tag = "default" * bool(info and info.default) if table.revision else "found"
    bare = line(
        (table.name, "speaker"),
        (f"  {table.values.get('runtime', '')}", "muted"),
        right=((tag, "accent"),),
    )
    return Choice(
        _Row(f"agent {table.name}", verbs), agent_line(info, tag) if info else bare, about
    )


async def _hosts(situation: Situation) -> list[Choice[_Row]]:
    home, choices = situation.fleet.seat.home, []
    for table in await asyncio.to_thread(host_editing.written_hosts, home):
        verbs = {
            "enter": partial(_edit_host, situation, table),
            "t": partial(_test_host, situation, table.name),
            "d": partial(_remove_host, situation, table),
        }
        row = _host_line(situation, table)
        choices.append(Choice(_Row(f"host {table.name}", verbs), row, table_facts(table)))
    add = partial(_edit_host, situation, s.Filled(name="", values={}))
    where = f"Another machine that runs agcon, over ssh or TLS. To {home.settings}."
    return [*choices, _adding("a host", add, where)]


def _host_line(situation: Situation, table: s.Filled) -> Line:
    desk = situation.fleet.desks.get(table.name)
    name = host_mark(desk.link) if desk else (table.name, "")
    return line(name, (f"  {table.values.get('url', '')}", "muted"), right=(("host", "accent"),))


def _adding(what: str, add: Verb, where: str) -> Choice[_Row]:
    return Choice(_Row(what, {"enter": add}), line((f"+ Add {what}…", "accent")), plain(where))


async def _edit_agent(context: Context, table: s.Filled) -> AgentId | None:
    is_new, runtime = table.revision is None, table.values.get("runtime", "")
    form = await context.desk.link.call(s.ReadAgentForm(runtime=runtime))
    own = (one for one in _with_strays(form.entries, table) if one.key != "runtime")
    entries = [*[_ID] * is_new, *own]

    async def save(typed: dict[str, str]) -> AgentId:
        if not (agent := AgentId(typed.pop(_ID.key, table.name).strip())):
            raise UsageError("Give it an id.")
        values = {**table.values, **typed} if is_new else typed
        command = s.SaveAgent(agent=agent, new=is_new, values=values, revision=table.revision)
        await _change(context, command)
        return agent

    title = f"{f'Agent {table.name}' if table.name else 'New agent'} ({runtime})"
    agent = await context.ask(Sheet(title, entries, {**table.values, _ID.key: table.name}, save))
    if agent:
        await _test_agent(context, agent)
    return agent


async def _test_agent(context: Context, agent: AgentId) -> None:
    link = context.desk.link

    async def for_free() -> Sequence[Check]:
        return (await link.call(s.CheckAgent(agent=agent))).checks

    about = "These checks call no model. A real turn sends one short message, which may cost money."
    turn = partial(trials.try_turn, link.change, agent)
    await context.ask(Findings(f"Test of the agent {agent}", about, for_free, turn))


async def _make_default(context: Context, table: s.Filled) -> None:
    await _change(context, s.SaveAgent(agent=AgentId(table.name), default=True))


async def _remove_agent(context: Context, table: s.Filled) -> None:
    fate = "Its conversations stay. To go on with one, hand it to another agent."
    if await _confirm_removal(context, f"agent {table.name}", table, fate):
        await _change(context, s.RemoveAgent(agent=AgentId(table.name), revision=table.revision))


async def _change(context: Context, command: s.SaveAgent | s.RemoveAgent) -> None:
    """Not as a change of the link's, which would be sent again if the link broke."""
    context.say(" ".join(["Saved.", *(await context.desk.link.call(command)).notes]))


async def _edit_host(situation: Situation, table: s.Filled) -> None:
    home, is_new = situation.fleet.seat.home, table.revision is None

    async def save(typed: dict[str, str]) -> str:
        if not (name := typed.pop(_NAME.key, table.name).strip()):
            raise UsageError("Give it a name.")
        await asyncio.to_thread(
            host_editing.save_host, home, name, typed, new=is_new, revision=table.revision
        )
        return name

    entries = [_NAME] * is_new + _with_strays(host_editing.host_entries(), table)
    title = "New host" if is_new else f"Host {table.name}"
    if name := await situation.ask(Sheet(title, entries, table.values, save)):
        await _test_host(situation, name)


async def _test_host(situation: Situation, name: str) -> None:
    home = situation.fleet.seat.home
    if remote := find_host(home, name):
        about = "This connects, and asks the host about itself."
        connect = partial(trials.try_host, home, remote)
        await situation.ask(Findings(f"Test of the host {name}", about, connect))


async def _remove_host(situation: Situation, table: s.Filled) -> None:
    fate = "Its work goes on. This machine only stops showing it."
    if await _confirm_removal(situation, f"host {table.name}", table, fate):
        home = situation.fleet.seat.home
        await asyncio.to_thread(host_editing.remove_host, home, table.name, table.revision)


async def _confirm_removal(context: Context, what: str, table: s.Filled, fate: str) -> bool:
    about: list[Piece] = [*plain(fate), *table_facts(table)]
    return bool(await context.ask(Confirmation(f"Remove the {what}?", about, "remove")))


def _with_strays(entries: Sequence[s.Entry], table: s.Filled) -> list[s.Entry]:
    """A misspelt key comes first, so that the form can mend the file that it broke."""
    known = {one.key for one in entries}
    return [*(s.Entry(key=key, about=_STRAY) for key in table.values if key not in known), *entries]
