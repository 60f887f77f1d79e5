"""`agcon config` and `agcon notify`."""

import uuid
from argparse import Namespace
from collections.abc import Sequence
from typing import TypeVar

from agcon.cli.connection import call, chosen_host, require_local
from agcon.cli.doctor import report
from agcon.cli.printing import print_json
from agcon.cli.progress import note, progress
from agcon.cli.table import Column, print_table
from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.errors import UsageError
from agcon.model.text import one_line
from agcon.protocol import host_editing, trials
from agcon.protocol import setup as s
from agcon.protocol.base import Returns
from agcon.protocol.hosts import find_host

R = TypeVar("R", bound=Frozen)


async def show(args: Namespace) -> int:
    setup = await call(s.ReadSetup())
    hosts = [] if chosen_host() else host_editing.written_hosts(Home.locate())
    if args.json:
        print_json(dict(setup) | {"hosts": hosts})
        return 0
    print(one_line(setup.file, 2_000))
    for noun, tables in (("agent", setup.agents), ("host", hosts)):
        for table in tables:
            print(f"\n{noun} {one_line(table.name)}{' (found, not saved)' * (not table.revision)}")
            for key, value in table.values.items():
                print(f"  {one_line(key)} = {one_line(value, 2_000)}")
    if not any(one.revision for one in setup.agents):
        note("It names no agent. Add one: agcon config agent add ID runtime=NAME KEY=VALUE…")
        names = ", ".join(one.name for one in setup.runtimes)
        note(f"Runtimes: {names}. See `agcon config agent keys RUNTIME`.")
    return 0


async def add_agent(args: Namespace) -> int:
    save = s.SaveAgent(agent=args.id, new=True, values=_typed(args), default=args.default)
    return _tell(args, await call(save), f"Added the agent {args.id} to")


async def set_agent(args: Namespace) -> int:
    if not (args.values or args.default):
        raise UsageError("Give KEY=VALUE, or --default.")
    save = s.SaveAgent(agent=args.id, values=_typed(args), default=args.default)
    return _tell(args, await call(save), f"Changed the agent {args.id} in")


async def remove_agent(args: Namespace) -> int:
    return _tell(
        args, await call(s.RemoveAgent(agent=args.id)), f"Removed the agent {args.id} from"
    )


async def check_agent(args: Namespace) -> int:
    with progress("Checking"):
        checks = list((await call(s.CheckAgent(agent=args.id))).checks)
    if args.turn and all(one.ok for one in checks):
        with progress("Waiting for the agent's answer"):
            checks.append(await trials.try_turn(_call_once, args.id))
    status = report(checks, as_json=args.json)
    if not (args.json or args.turn or status):
        note("No model was called. --turn runs one tiny real turn, which may cost money.")
    return status


async def agent_keys(args: Namespace) -> int:
    return _list(args, (await call(s.ReadAgentForm(runtime=args.runtime))).entries)


def add_host(args: Namespace) -> int:
    saved = host_editing.save_host(_own_home(args), args.name, _typed(args), new=True)
    return _tell(args, saved, f"Added the host {args.name} to")


def set_host(args: Namespace) -> int:
    if not args.values:
        raise UsageError("Give KEY=VALUE.")
    saved = host_editing.save_host(_own_home(args), args.name, _typed(args), new=False)
    return _tell(args, saved, f"Changed the host {args.name} in")


def remove_host(args: Namespace) -> int:
    saved = host_editing.remove_host(_own_home(args), args.name)
    return _tell(args, saved, f"Removed the host {args.name} from")


async def check_host(args: Namespace) -> int:
    if (remote := find_host(home := _own_home(args), args.name)) is None:
        raise UsageError("`agcon doctor` checks this machine's host.")
    with progress("Connecting"):
        checks = await trials.try_host(home, remote)
    return report(checks, as_json=args.json)


def host_keys(args: Namespace) -> int:
    return _list(args, host_editing.host_entries())


async def notify(args: Namespace) -> int:
    with progress("Waiting for the hooks"):
        found = await call(s.TryHooks() if args.test else s.CheckHooks())
    return report(found.checks, as_json=args.json)


async def _call_once(command: Returns[R]) -> R:
    return await call(command, uuid.uuid4().hex)


def _own_home(args: Namespace) -> Home:
    require_local(args, "config host")
    return Home.locate()


def _typed(args: Namespace) -> dict[str, str]:
    typed: dict[str, str] = {}
    for place, pair in enumerate(args.values, 1):
        key, equals, value = pair.partition("=")
        if not (key and equals):  # Not echoed: it may be a key.
            raise UsageError(f"Setting {place} is not KEY=VALUE. Quote a value that has spaces.")
        if key in typed:
            raise UsageError(f"{key} is given twice.")
        typed[key] = value
    return typed


def _tell(args: Namespace, saved: s.Saved, done: str) -> int:
    if args.json:
        print_json(saved)
    else:
        print(one_line(" ".join([f"{done} {saved.file}.", *saved.notes]), 2_000))
    return 0


def _list(args: Namespace, entries: Sequence[s.Entry]) -> int:
    if args.json:
        print_json(entries)
        return 0
    rows = (
        (
            one.key,
            " | ".join(one.choices) or one.kind,
            one.default or "required" * one.required,
            one.about,
        )
        for one in entries
    )
    wrapped = (Column(title, "advice") for title in ("TAKES", "DEFAULT", "MEANING"))
    print_table(("KEY", *wrapped), rows, "")
    return 0
