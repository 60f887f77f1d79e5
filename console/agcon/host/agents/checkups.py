"""What `doctor` and the settings screen ask about an agent and the store, each with its fix."""

import asyncio
import contextlib
import os
import shlex
import shutil
from pathlib import Path

from agcon.home import Home
from agcon.host.agents import abilities, policy, surveys
from agcon.host.agents.roster import Roster
from agcon.model.base import AgentId, Environment
from agcon.model.errors import SettingsError, StoreError
from agcon.protocol.abilities import DescribeAgent
from agcon.protocol.hosting import Check
from agcon.store import health
from agcon.store.database import Database
from agcon.store.pages import pragma
from agcon.store.schema import FORMAT, SALVAGE
from agcon.store.trouble import MendableError

MB = 2**20
LARGE_BYTES = 5_000 * MB
LOW_BYTES, TOO_LOW_BYTES = 1_000 * MB, 50 * MB

_PRUNE = "`agcon prune --older-than 30d --dry-run` shows what could go."


async def of_agent(
    home: Home, roster: Roster, name: AgentId, environment: Environment
) -> list[Check]:
    binding = roster.bind(name, environment)
    binding.settings.require_as_written(binding.agent.id)
    agent, runtime = binding.agent, binding.runtime
    engine = ", ".join(filter(None, (agent.runtime, runtime.model(agent))))
    checks = [Check(check="settings", detail=engine)]
    try:
        binding.require_usable(agent.budget)
        await surveys.require(roster, name, environment)
    except SettingsError as error:
        return [*checks, Check(check="runtime", ok=False, detail=str(error))]
    checks.append(Check(check="runtime", detail="its checks find nothing missing"))
    if agent.tools or agent.skills or agent.rules.all:
        found = await abilities.describe(home, roster, DescribeAgent(agent=name), environment)
        detail = found.problem or "its tools, skills and rules resolve"
        checks.append(Check(check="tools", ok=not found.problem, detail=detail))
    cautions = [*runtime.cautions(agent), *policy.cautions(agent, binding.can), binding.can.notice]
    return checks + [Check(check="caution", warning=True, detail=one) for one in cautions if one]


async def of_store(home: Home) -> list[Check]:
    return [*await _soundness(home), *await asyncio.to_thread(_room, home), _privacy(home)]


async def _soundness(home: Home) -> list[Check]:
    database, checks = Database(home.database), []  # Its own, so that no query waits for it.
    try:
        version = await database.run(pragma, "user_version")
        detail = f"{version}, and this agcon reads up to {FORMAT}"
        checks.append(Check(check="store format", detail=detail))
        faults = await database.run(health.faults)
    except MendableError as error:
        return [Check(check="store integrity", ok=False, detail=str(error))]
    except StoreError as error:
        faults = [str(error)]
    finally:
        await database.close()
    damage = f"{home.database} is damaged ({'; '.join(faults)}). {SALVAGE}"
    detail = damage if faults else f"{home.database} is sound"
    return [Check(check="store integrity", ok=not faults, detail=detail), *checks]


def _room(home: Home) -> list[Check]:
    used = sum(map(_size, home.data_dir.glob("*.sqlite*")))
    free = shutil.disk_usage(home.data_dir).free
    is_large, is_low = used > LARGE_BYTES, free < LOW_BYTES
    size = f"{used / MB:,.1f} MB of log and search index" + f". {_PRUNE}" * is_large
    advice = f". All work waits while the log cannot be written, so make room. {_PRUNE}"
    room = f"{free // MB:,} MB free" + advice * is_low
    return [
        Check(check="store size", warning=is_large, detail=size),
        Check(check="store disk", ok=free >= TOO_LOW_BYTES, warning=is_low, detail=room),
    ]


def _privacy(home: Home) -> Check:
    name = "store permissions"
    for path in (home.data_dir, home.database):
        if not os.access(path, os.W_OK):
            fix = f"{path} is gone or cannot be written. Restore it, or run `chmod u+w` on it."
            return Check(check=name, ok=False, detail=fix)
    if _mode(home.settings) & 0o002:
        fix = f"chmod o-w {shlex.quote(str(home.settings))}"
        detail = f"Anyone may change the settings, and so run commands as you. Run `{fix}`."
        return Check(check=name, warning=True, detail=detail)
    held = [*home.data_dir.glob("*.sqlite*"), home.data_dir / "conversations"]
    if _mode(home.data_dir) & 0o011 and any(_mode(path) & 0o066 for path in held):
        fix = f"chmod 700 {shlex.quote(str(home.data_dir))}"
        detail = f"Other users have access to conversations. Run `{fix}`."
        return Check(check=name, warning=True, detail=detail)
    return Check(check=name, detail="only you have access")


def _size(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.stat().st_size
    return 0


def _mode(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.stat().st_mode
    return 0
