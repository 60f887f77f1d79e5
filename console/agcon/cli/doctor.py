"""`agcon doctor`: what is wrong with the host, its agents and the other hosts, and the fix."""

import asyncio
from argparse import Namespace
from pathlib import Path

from agcon.cli.connection import call, chosen_host
from agcon.cli.printing import print_json
from agcon.home import Home
from agcon.model.errors import AgconError, SettingsError
from agcon.model.hosts import LOCAL, Remote
from agcon.model.text import one_line
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from agcon.protocol.hosting import Check, CheckHost
from agcon.protocol.hosts import configured_hosts
from agcon.protocol.tokens import looseness


async def doctor(args: Namespace) -> int:
    try:
        others = () if chosen_host() else configured_hosts(Home.locate())
    except SettingsError:
        if args.host != LOCAL:
            raise
        others = ()  # The host checks the same file, and says what is wrong with it.
    found = await asyncio.gather(_chosen(), *map(_other, others))
    checks = [check for group in found for check in group]
    if args.json:
        print_json(checks)
    else:
        for one in checks:
            verdict = "FAIL" if not one.ok else "warn" if one.warning else "ok  "
            print(f"{verdict}  {one_line(one.check)}: {one_line(one.detail, 2_000)}")
    return 0 if all(check.ok for check in checks) else 1


async def _chosen() -> list[Check]:
    checks: list[Check] = []
    try:
        host = await call(c.Status())
        detail = f"pid {host.pid}, log format {host.log_format}, {host.data_dir}"
        checks += [Check(check="host", detail=detail), *(await call(CheckHost())).checks]
        listed = await call(c.ListAgents())
        checks.append(Check(check="settings", detail=listed.settings_file))
        checks += [
            Check(check=f"agent {agent.id}", ok=agent.ready, detail=agent.problem or agent.runtime)
            for agent in listed.agents
        ]
    except AgconError as error:
        checks.append(Check(check="settings" if checks else "host", ok=False, detail=str(error)))
    return checks


async def _other(remote: Remote) -> list[Check]:
    name = f"host {remote.name}"
    try:
        async with await Client.connect(host=remote) as client:
            welcome, theirs = client.welcome, (await client.call(CheckHost())).checks
    except AgconError as error:
        return [Check(check=name, ok=False, detail=str(error))]
    checks = [
        Check(check=name, detail=f"agcon {welcome.version}, {remote.url}, may {welcome.role}")
    ]
    if remote.token_file and (warning := looseness(Path(remote.token_file).expanduser())):
        checks.append(Check(check=name, warning=True, detail=warning))
    amiss = (one for one in theirs if one.warning or not one.ok)
    return checks + [one.model_copy(update={"check": f"{name}, {one.check}"}) for one in amiss]
