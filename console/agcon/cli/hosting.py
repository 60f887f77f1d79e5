"""The commands about the host itself."""

import asyncio
import fcntl
import os
from argparse import Namespace
from typing import Literal, NoReturn

from agcon.cli.connection import call
from agcon.cli.printing import age, print_json
from agcon.home import Home
from agcon.model.errors import AgconError
from agcon.model.text import counted, inert, one_line
from agcon.protocol import commands as c
from agcon.protocol.client import Client, ConnectionLostError, HostNotRunningError
from agcon.protocol.launch import host_command


async def status(args: Namespace) -> int:
    async with await Client.connect(start=False) as client:
        host = await client.call(c.Status())
    if args.json:
        print_json(host)
    else:
        print(
            f"agcon {host.version}, pid {host.pid}, up {age(host.started_at)}, "
            f"{counted(host.running, 'execution')} in progress{', draining' * host.draining}"
        )
        print(f"data: {host.data_dir}\nsocket: {host.socket}")
        if host.otlp_problem:
            print(f"otlp: {one_line(host.otlp_problem, 500)}")
    return 0


def logs(args: Namespace) -> int:
    path = Home.locate().host_log
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    if args.json:
        print_json({"path": str(path), "lines": text.splitlines()})
    else:
        print(inert(text), end="")
    return 0


async def stop(args: Namespace) -> int:
    mode: Literal["idle", "drain", "force"] = (
        "force" if args.force else "drain" if args.drain else "idle"
    )
    home, pid = Home.locate(), None
    try:
        async with await Client.connect(home, start=False) as client:
            pid = client.welcome.pid
            await client.call(c.Shutdown(mode=mode))
            await client.lost()
    except (HostNotRunningError, ConnectionLostError):
        pass
    if pid is not None:
        await _until_gone(home, pid)
    if args.json:
        print_json({"stopped": pid is not None, "pid": pid})
    else:
        print("The host is not running." if pid is None else "The host has stopped.")
    return 0


def serve(args: Namespace) -> NoReturn:
    command = host_command(Home.locate())
    os.execv(command[0], command)


async def doctor(args: Namespace) -> int:
    checks: list[tuple[str, bool, str]] = []
    try:
        host = await call(c.Status())
        checks.append(
            ("host", True, f"pid {host.pid}, log format {host.log_format}, {host.data_dir}")
        )
        listed = await call(c.ListAgents())
        checks.append(("settings", True, listed.settings_file))
        checks += [(f"agent {a.id}", a.ready, a.problem or a.runtime) for a in listed.agents]
    except AgconError as error:
        checks.append(("settings" if checks else "host", False, str(error)))
    if args.json:
        print_json([{"check": name, "ok": ok, "detail": detail} for name, ok, detail in checks])
    else:
        for name, ok, detail in checks:
            print(f"{'ok  ' if ok else 'FAIL'}  {name}: {one_line(detail, 2_000)}")
    return 0 if all(ok for _, ok, _ in checks) else 1


async def _until_gone(home: Home, pid: int) -> None:
    """Until the lock is free, or has passed to a newer host."""
    with home.lock.open() as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                if home.lock.read_text() != str(pid):
                    return
                await asyncio.sleep(0.02)
