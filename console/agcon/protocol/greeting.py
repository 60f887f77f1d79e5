"""A client's first words with a host: who it is, and which version the two will speak."""

import contextlib
import os
import pwd

from pydantic import ValidationError

from agcon import __version__
from agcon.model.errors import HostRefusedError
from agcon.model.hosts import Remote
from agcon.model.text import one_line, well_formed
from agcon.protocol import frames
from agcon.protocol.dialing import Socket


def the_host(remote: Remote | None) -> str:
    return f"The host {remote.name}" if remote else "The host"


def version_skew(welcome: frames.Welcome) -> str | None:
    """Of the local host. After an upgrade it would start workers that are not of its version."""
    if welcome.version == __version__:
        return None
    return (
        f"The host runs agcon {one_line(welcome.version)}, and this is {__version__}. "
        "`agcon host stop --drain` lets its work finish, and the next command starts a new one."
    )


async def shake_hands(
    socket: Socket, hello: frames.Hello, remote: Remote | None
) -> tuple[Socket, frames.Welcome]:
    try:
        await socket.send(hello.model_dump_json())
        return socket, _welcome(await socket.recv(), hello, remote)
    except BaseException:
        socket.transport.abort()
        raise


def _welcome(text: str | bytes, hello: frames.Hello, remote: Remote | None) -> frames.Welcome:
    try:
        if not (greeting := frames.Greeting.model_validate_json(text)).agreed():
            raise _mismatch(greeting, text, remote)
        welcome = frames.Welcome.model_validate_json(text)
    except ValidationError:
        raise HostRefusedError(f"{the_host(remote)} does not speak agcon's protocol.") from None
    if hello.watch_only and welcome.role != "watch":
        raise HostRefusedError(f"{the_host(remote)} is too old to be only watched. Restart it.")
    return welcome


def _mismatch(host: frames.Greeting, text: str | bytes, remote: Remote | None) -> HostRefusedError:
    def span(oldest: int | None, newest: int) -> str:
        return f"{oldest} to {newest}" if oldest and oldest != newest else str(newest)

    who = the_host(remote)
    how = ""
    with contextlib.suppress(ValidationError):  # Only the greeting is the same in every version.
        welcome = frames.Welcome.model_validate_json(text)
        who += f" (agcon {one_line(welcome.version)}, pid {welcome.pid})"
        how = f" `kill {welcome.pid}` leaves running work to be resumed."
    advice = "Upgrade agcon here."
    if host.protocol < frames.OLDEST_PROTOCOL:
        first = "Upgrade agcon there, and end" if remote else "End"
        advice = f"{first} that process once its work is done.{how}"
    return HostRefusedError(
        f"{who} speaks protocol {span(host.oldest_protocol, host.protocol)}, "
        f"and this client {span(frames.OLDEST_PROTOCOL, frames.PROTOCOL)}. {advice}"
    )


def hello_to(remote: Remote | None, *, watch_only: bool) -> frames.Hello:
    environment = {well_formed(name): well_formed(value) for name, value in os.environ.items()}
    return frames.Hello(
        protocol=frames.PROTOCOL,
        oldest_protocol=frames.OLDEST_PROTOCOL,
        operator=well_formed(f"{_user()}@{os.uname().nodename}" if remote else _user()),
        watch_only=watch_only,
        heartbeat_s=remote.heartbeat_s if remote else None,
        environment=None if remote else environment,
    )


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"
