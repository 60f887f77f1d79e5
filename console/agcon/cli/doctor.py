"""`agcon doctor`: what is wrong with the host, its store, its agents and the rest, and the fix."""

import asyncio
from argparse import Namespace
from collections.abc import Sequence

from agcon.cli.connection import call, chosen_host
from agcon.cli.printing import print_json
from agcon.cli.progress import progress
from agcon.cli.table import Column, print_table
from agcon.cli.target import Target, host_flag, target
from agcon.home import Home
from agcon.model.agents import AgentInfo, root_of
from agcon.model.errors import AgconError, SettingsError
from agcon.model.hosts import EVERY_HOST, LOCAL
from agcon.protocol import commands as c
from agcon.protocol.hosting import Check, CheckHost
from agcon.protocol.hosts import configured_hosts
from agcon.protocol.setup import CheckHooks, CheckStore
from agcon.protocol.trials import try_host


async def doctor(args: Namespace) -> int:
    home, is_local = Home.locate(), args.host in (LOCAL, EVERY_HOST)
    if is_local:
        target.set(Target(LOCAL))
    target.get().warned = True  # Broken settings are one of the checks.
    try:
        others = () if chosen_host() else configured_hosts(home)
    except SettingsError:
        if not is_local:
            raise
        others = ()  # The host checks the same file, and says what is wrong with it.
    with progress("Checking"):
        found = await asyncio.gather(_chosen(), *(try_host(home, one) for one in others))
    checks = [check for group in found for check in group]
    return report([*checks, *(_console(home, checks) if is_local else ())], as_json=args.json)


def report(checks: Sequence[Check], *, as_json: bool) -> int:
    """Print them, and return the exit status."""
    if as_json:
        print_json(checks)
    else:
        rows = (
            ("FAIL" if not one.ok else "warn" if one.warning else "ok", one.check, one.detail)
            for one in checks
        )
        print_table((Column("", "state"), "CHECK", Column("DETAIL", "advice")), rows, "")
    return 0 if all(check.ok for check in checks) else 1


async def _chosen() -> list[Check]:
    checks: list[Check] = []
    try:
        host = await call(c.Status())
        checks.append(Check(check="host", detail=f"pid {host.pid}, {host.data_dir}"))
        if problem := host.otlp_problem:
            checks.append(Check(check="otlp", warning=True, detail=problem))
        checks += [*(await call(CheckHost())).checks, *(await call(CheckStore())).checks]
        listed = await call(c.ListAgents())
        detail = listed.problem or listed.settings_file
        checks.append(Check(check="settings", ok=not listed.problem, detail=detail))
        checks += [*_agents(listed.agents), *(await call(CheckHooks())).checks]
    except AgconError as error:
        topic = "settings" if checks and isinstance(error, SettingsError) else "host"
        checks.append(Check(check=topic, ok=False, detail=str(error)))
    return checks


def _agents(agents: Sequence[AgentInfo]) -> list[Check]:
    checks = [
        Check(
            check=f"agent {one.id}", ok=one.ready, detail=_fix(one) if one.problem else one.runtime
        )
        for one in agents
    ]
    if all(one.source == "demo" for one in agents):
        fix = f"There is only the demo. Press S in the console, or see `agcon config{host_flag()}`."
        checks.append(Check(check="agents", warning=True, detail=fix))
    return checks


def _fix(agent: AgentInfo) -> str:
    verb = "set" if agent.source == "settings" else "add"
    command = f"agcon config agent {verb} {root_of(agent.id)} KEY=VALUE{host_flag()}"
    return f"{agent.problem} If a setting is at fault: `{command}`."


def _console(home: Home, earlier: Sequence[Check]) -> list[Check]:
    from agcon.ui.places import usual_keymap
    from agcon.ui.state.preferences import Preferences

    problems = Preferences(home, usual_keymap()).problems
    if not problems:
        return [Check(check="console", detail="its themes and keys are in order")]
    news = (one for one in problems if not any(one in check.detail for check in earlier))
    return [Check(check="console", ok=False, detail=one) for one in news]
