"""The commands about the host itself."""

import asyncio
import contextlib
import fcntl
import os
from argparse import Namespace
from typing import Literal, NoReturn

from agcon.cli import fleet
from agcon.cli.connection import call, chosen_host, connect, require_local
from agcon.cli.printing import age, print_json
from agcon.cli.progress import progress
from agcon.cli.table import Column
from agcon.cli.target import target
from agcon.home import Home, pid_in
from agcon.model.errors import (
    AgconError,
    ConnectionLostError,
    HostNotRunningError,
    SettingsError,
    UsageError,
)
from agcon.model.hosts import ListenerKeys
from agcon.model.tables import checked
from agcon.model.text import counted, inert, one_line
from agcon.protocol import commands as c
from agcon.protocol.hosting import CheckHost, HostLog, ReadHostLog
from agcon.protocol.spawning import host_command


async def status(args: Namespace) -> int:
    if target.get().is_every_host:
        return await _status_of_all(args)
    async with await connect(start=False) as client:
        host, checkup = await client.call(c.Status()), await client.call(CheckHost())
    if args.json:
        print_json(dict(host) | {"listening": checkup.listening, "role": client.welcome.role})
        return 0
    problems = {
        "store": host.store_problem,
        "otlp": host.otlp_problem,
        "notify": host.notify_problem,
        "settings": host.settings_problem,
    }
    lines = [
        f"agcon {host.version}, pid {host.pid}, up {age(host.started_at)}, "
        f"{counted(host.running, 'execution')} in progress{', draining' * host.draining}",
        f"data: {host.data_dir}",
        f"socket: {host.socket}",
        *(f"{one.check}: {one.detail}" for one in checkup.checks),
        *(f"{part}: {problem}" for part, problem in problems.items() if problem),
    ]
    print("\n".join(one_line(line, 2_000) for line in lines))
    return 0


async def logs(args: Namespace) -> int:
    log = await call(ReadHostLog()) if chosen_host() else HostLog.read(Home.locate().host_log)
    if args.json:
        print_json({"path": log.path, "lines": log.text.splitlines()})
    else:
        print(inert(log.text), end="")
    return 0


async def stop(args: Namespace) -> int:
    mode: Literal["idle", "drain", "force"] = (
        "force" if args.force else "drain" if args.drain else "idle"
    )
    remote, pid = chosen_host(), None
    try:
        async with await connect(start=False) as client:
            pid = client.welcome.pid
            with progress("Letting running work finish" if args.drain else "Stopping the host"):
                await client.call(c.Shutdown(mode=mode))
                raise await client.lost()
    except HostNotRunningError:
        pass
    except ConnectionLostError as error:
        if remote and not error.on_purpose:  # It may be only the link that ended.
            raise
    if not remote:
        with contextlib.suppress(OSError):
            Home.locate().service_mark.unlink()
        if pid is not None:
            await _until_gone(Home.locate(), pid)
    if args.json:
        print_json({"stopped": pid is not None, "pid": pid})
    else:
        print("The host is not running." if pid is None else "The host has stopped.")
    return 0


def serve(args: Namespace) -> NoReturn:
    require_local(args, "host serve")
    try:
        flags = checked(ListenerKeys, {key: vars(args)[key] for key in ListenerKeys.model_fields})
    except SettingsError as error:
        raise UsageError(f"--{error}") from None
    asyncio.run(_relieve_stand_in(home := Home.locate()))
    command = [*host_command(home), flags.model_dump_json(exclude_defaults=True)]
    os.execv(command[0], command)


async def _relieve_stand_in(home: Home) -> None:
    """Stop an idle host that a command started while the service was down."""
    if not home.is_service_displaced_by(pid_in(home.lock)):
        return
    with contextlib.suppress(AgconError):  # If it stays, the new host says why.
        async with await connect(start=False) as client:
            await client.call(c.Shutdown(mode="idle"))
        await _until_gone(home, client.welcome.pid)


async def _status_of_all(args: Namespace) -> int:
    answers = await fleet.ask(c.Status(), start=False)
    if args.json:
        answers.print_array(lambda host: [host])
    else:
        answers.print_table(
            ("VERSION", *(Column(title, "figure") for title in ("PID", "UP", "RUNNING"))),
            lambda host: [(host.version, str(host.pid), age(host.started_at), str(host.running))],
            "",
        )
    return answers.status


async def _until_gone(home: Home, pid: int) -> None:
    """Until the lock is free, or has passed to a newer host."""
    with home.lock.open() as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                if pid_in(home.lock) != pid:
                    return
                await asyncio.sleep(0.02)
