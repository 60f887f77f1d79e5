"""Reaching a host's TCP listener, with a token."""

import asyncio
import os
import ssl
from http import HTTPStatus
from pathlib import Path

from websockets.exceptions import InvalidHandshake, InvalidStatus

from agcon.model.errors import HostRefusedError, HostUnreachableError, SettingsError
from agcon.model.hosts import TOKEN_VARIABLE, Remote
from agcon.protocol.dialing import Socket, dial
from agcon.protocol.tokens import is_token, read_private

_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


async def open_tcp(remote: Remote) -> Socket:
    token, source = await asyncio.to_thread(_token, remote)
    trust = await asyncio.to_thread(_trust, remote) if remote.address.scheme == "wss" else None
    try:
        return await dial(
            remote.url, ssl=trust, additional_headers={"Authorization": f"Bearer {token}"}
        )
    except InvalidStatus as error:
        raise _turned_away(remote, error.response.status_code, source) from None
    except ssl.SSLCertVerificationError as error:
        raise HostRefusedError(
            f"The certificate of {remote.name} is not accepted: {error.verify_message.rstrip('.')}."
            " It must be current, name the host, and come from an authority that the system "
            "trusts or that ca_file holds."
        ) from None
    except (InvalidHandshake, ConnectionResetError, ssl.SSLError):
        scheme = "ws:// if it has no" if trust else "wss:// if it has a"
        raise HostUnreachableError(
            f"{remote.name} hung up, or did not answer as an agcon host does. "
            f"Check the port, and use {scheme} certificate."
        ) from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise HostUnreachableError(
            f"Cannot reach {remote.name} at {remote.address.netloc}: "
            f"{reason or 'none of its addresses answers'}."
        ) from None


def _token(remote: Remote) -> tuple[str, str]:
    """The token, and where it is from."""
    source = remote.token_file or remote.token_env or TOKEN_VARIABLE
    try:
        text = read_private(Path(source).expanduser()) if remote.token_file else os.getenv(source)
    except SettingsError as error:
        raise HostRefusedError(f"There is no token for {remote.name}. {error}") from None
    if not (token := (text or "").strip()):
        raise HostRefusedError(
            f"{remote.name} needs a token, and {source} holds none. "
            "`agcon host token add NAME` makes one on that machine."
        )
    if not is_token(token):
        raise HostRefusedError(f"{source} should hold one token for {remote.name}, and no more.")
    return token, source


def _trust(remote: Remote) -> ssl.SSLContext:
    try:
        authority = Path(remote.ca_file).expanduser() if remote.ca_file else None
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        reason = "it is no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise HostRefusedError(
            f"Cannot use {remote.ca_file}, the ca_file of {remote.name}: {reason}."
        ) from None


def _turned_away(remote: Remote, status: int, source: str) -> HostUnreachableError:
    if status == HTTPStatus.UNAUTHORIZED:
        return HostRefusedError(
            f"{remote.name} does not accept the token in {source}. "
            "See `agcon host token list` on that machine."
        )
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _WORTH_RETRYING:
        return HostUnreachableError(f"{remote.name} is not available (HTTP {status}).")
    return HostRefusedError(
        f"{remote.name} answered with HTTP {status}, as no agcon host does. Check its url."
    )
