"""Reaching a host through the user's own ssh client, which runs `agcon host pipe` over there."""

import asyncio
import contextlib
import os
import re
import shlex
import signal
import socket as sockets
from collections.abc import AsyncIterator
from pathlib import Path

from websockets.exceptions import WebSocketException

from agcon.model.deadlines import within
from agcon.model.errors import (
    ConnectionLostError,
    HostNotRunningError,
    HostRefusedError,
    HostUnreachableError,
)
from agcon.model.hosts import Remote
from agcon.model.text import one_line
from agcon.protocol.dialing import Socket, dial

MARK = "agcon-pipe:"
READY, NOT_RUNNING, FAILED = "ready", "not-running", "failed"
"""The far side's first line is the mark, one of these, and any reason. All before it is noise."""

KEPT_BYTES = 16_384
EXIT_SECONDS = 2

_VERDICT = re.compile(rf"{MARK} ({READY}|{NOT_RUNNING}|{FAILED}) ?(.*)\n".encode())
_OPTIONS = ("BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none", "ControlMaster=no")
"""It uses a shared connection but starts none, or ending it would end the user's other logins."""
_CANNOT_RUN = (126, 127)
_SSH_FAILED = 255
_NEEDS_A_PERSON = {
    "Host key verification failed": "Check its key by connecting once with ssh itself.",
    "Permission denied (": "ssh cannot prompt here, so load a key with `ssh-add`.",
    "Too many authentication failures": "Name the key with IdentityFile in ssh's settings.",
    "Bad configuration option": "Mend ssh's settings.",
    "Bad owner or permissions": "Mend ssh's settings.",
    "Unable to negotiate": "Mend ssh's settings.",
}


def ssh_command(remote: Remote, *, start: bool) -> list[str]:
    address = remote.address
    # Not `hostname`, which is lowered: an alias in ssh's settings keeps its case.
    machine = re.sub(r":\d*$", "", address.netloc.rpartition("@")[2]).strip("[]")
    far_side = ["env", *([f"AGCON_HOME={remote.home}"] if remote.home else []), *remote.command]
    far_side += ["host", "pipe", *([] if start else ["--no-start"])]
    return [
        *(str(Path(word).expanduser()) if word.startswith("~/") else word for word in remote.ssh),
        *("-T", "-a", "-x"),
        *(f"-o{option}" for option in _OPTIONS),
        *(("-l", address.username) if address.username else ()),
        *(("-p", str(address.port)) if address.port else ()),
        *("--", machine, " ".join(map(_quoted, far_side))),
    ]


def _quoted(word: str) -> str:
    return f"~/{shlex.quote(word[2:])}" if word.startswith("~/") else shlex.quote(word)


@contextlib.asynccontextmanager
async def open_ssh(remote: Remote, *, start: bool) -> AsyncIterator[Socket]:
    """ssh lives as long as the context does."""
    async with contextlib.AsyncExitStack() as held:
        ours, theirs = map(held.enter_context, sockets.socketpair())
        complaints, their_complaints = map(held.enter_context, sockets.socketpair())
        ssh = await _spawn(remote, theirs, their_complaints, start=start)
        held.push_async_callback(_end, ssh)
        theirs.close()
        their_complaints.close()
        stderr = _Stderr(complaints)
        held.callback(stderr.stop)
        verdict, words = await _verdict(ours)
        if verdict == NOT_RUNNING:
            raise HostNotRunningError(f"The host on {remote.name} is not running.")
        if verdict == FAILED:
            raise HostUnreachableError(f"On {remote.name}: {one_line(words, 1_000)}")
        if verdict is None:
            with contextlib.suppress(TimeoutError):
                await within(ssh.wait(), EXIT_SECONDS)
            raise failure(remote, ssh.returncode, stderr.text() or words)
        try:
            socket = await dial(sock=ours)
        except (OSError, WebSocketException):
            raise ConnectionLostError(f"The host on {remote.name} hung up.") from None
        held.callback(socket.transport.abort)
        yield socket


def failure(remote: Remote, status: int | None, stderr: str) -> HostUnreachableError:
    """Why ssh ended before agcon had answered. Its last lines count, since a banner comes first."""
    lines = [line for line in map(str.strip, stderr.splitlines()) if line.strip("@")]
    words = one_line(" ".join(lines[-2:]), 600).rstrip(".") or f"it ended with status {status}"
    if status in _CANNOT_RUN:
        return HostRefusedError(
            f"{remote.name} cannot run {remote.command[0]}: {words}. Install agcon there, or give "
            'its full path in the host\'s table, as in command = ["~/.local/bin/agcon"].'
        )
    if status is not None and 0 <= status < _SSH_FAILED:
        return HostRefusedError(
            f"`{shlex.join(remote.command)} host pipe` did not answer on {remote.name}: {words}. "
            "Check that the account has a shell, and that agcon is up to date there."
        )
    for sign, advice in _NEEDS_A_PERSON.items():
        if sign in stderr:
            return HostRefusedError(f"ssh cannot log in to {remote.name}: {words}. {advice}")
    return HostUnreachableError(f"ssh cannot reach {remote.name}: {words}.")


async def _spawn(
    remote: Remote, stdio: sockets.socket, stderr: sockets.socket, *, start: bool
) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            *ssh_command(remote, start=start),
            stdin=stdio.fileno(),
            stdout=stdio.fileno(),
            stderr=stderr.fileno(),
            # BatchMode does not reach the ssh of a jump host. With no terminal, none can prompt.
            start_new_session=True,
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
        )
    except OSError as error:
        raise HostRefusedError(
            f"Cannot run {remote.ssh[0]} to reach {remote.name}: {error.strerror}. "
            "Install OpenSSH, or set `ssh` in the host's table."
        ) from None


async def _verdict(stdout: sockets.socket) -> tuple[str | None, str]:
    """The far side's verdict and reason. If the stream ends first: None, and the noise."""
    stdout.setblocking(False)
    heard = b""
    with contextlib.suppress(ConnectionError):
        while more := await asyncio.get_running_loop().sock_recv(stdout, KEPT_BYTES):
            heard = heard[-KEPT_BYTES:] + more
            if found := _VERDICT.search(heard):
                return found[1].decode(), found[2].decode(errors="replace")
    return None, heard.decode(errors="replace")


async def _end(ssh: asyncio.subprocess.Process) -> None:
    """With its group, which holds any ProxyCommand. A shared master has left that group."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if ssh.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
                os.killpg(ssh.pid, number)
                await within(ssh.wait(), EXIT_SECONDS)


class _Stderr:
    """Keeps the end of what ssh says. It never waits for more: a shared master may hold it open."""

    def __init__(self, source: sockets.socket) -> None:
        self._source, self._kept = source, b""
        source.setblocking(False)
        asyncio.get_running_loop().add_reader(source, self._read)

    def text(self) -> str:
        self._read()
        return self._kept.decode(errors="replace")

    def stop(self) -> None:
        asyncio.get_running_loop().remove_reader(self._source)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if more := self._source.recv(2**20):
                self._kept = (self._kept + more)[-KEPT_BYTES:]
            else:
                self.stop()
