"""What a host needs to listen on TCP: an address, tokens and a certificate, checked up front."""

import logging
import os
import socket as sockets
import ssl
from pathlib import Path
from typing import NoReturn

from pydantic import Field

from agcon.config.schema import HostKeys
from agcon.home import Home
from agcon.host.agents import secrecy
from agcon.model.errors import SettingsError
from agcon.model.hosts import Address, ListenerKeys, is_loopback
from agcon.model.tables import Table
from agcon.protocol.settings import client_settings
from agcon.protocol.tokens import Token, looseness, read_tokens, token_file

log = logging.getLogger(__name__)


class _Own(Table):
    host: HostKeys = Field(default_factory=HostKeys)


def listener_keys(home: Home, flags: ListenerKeys) -> ListenerKeys:
    """`[host]`, where each flag of `agcon host serve` outranks its key."""
    given = flags.model_dump(exclude_defaults=True)
    keys = client_settings(home, _Own).host.model_copy(update=given)
    if given and not keys.listen:
        raise SettingsError(f"--{next(iter(given)).replace('_', '-')} needs --listen HOST:PORT.")
    return keys


def require_safe(keys: ListenerKeys) -> Address:
    address = Address.parse(keys.listen or "")
    if keys.key_file and not keys.cert_file:
        raise SettingsError("A key needs its certificate. Give --cert-file, or cert_file.")
    if not (keys.cert_file or keys.allow_plaintext or is_loopback(address.machine)):
        raise SettingsError(
            f"Other machines can reach {address}, so it needs TLS: give --cert-file and "
            "--key-file. If the network is encrypted already, give --allow-plaintext. "
            "[host] takes each of these as a key."
        )
    return address


class Port:
    def __init__(self, home: Home, keys: ListenerKeys) -> None:
        """Bind it, or raise `SettingsError`."""
        address = require_safe(keys)
        self.token_file = token_file(home, keys.token_file)
        self.token_problem: str | None = None
        if not read_tokens(self.token_file):
            raise SettingsError(
                f"A listener needs a token, and {self.token_file} holds none. "
                "Make one with `agcon host token add NAME`."
            )
        self._pem = [Path(file).expanduser() for file in (keys.cert_file, keys.key_file) if file]
        self._pem_stamps: list[int] = []
        self.tls: ssl.SSLContext | None = None
        self.renew_certificate()
        secrecy.keep_private(self.token_file, *self._pem[-1:])
        self.socket = _bound(address)
        self._exposed = not self.tls and not is_loopback(address.machine)
        bound = Address(address.machine, self.socket.getsockname()[1])
        self.url = f"{'wss' if self.tls else 'ws'}://{bound}"

    def tokens(self) -> tuple[Token, ...]:
        """As the file stands now. While it cannot be read, nobody has one."""
        try:
            tokens, self.token_problem = read_tokens(self.token_file), None
        except SettingsError as error:
            if self.token_problem != str(error):
                log.error("Nobody can connect over TCP. %s", error)
            tokens, self.token_problem = (), str(error)
        return tokens

    def warnings(self) -> list[str]:
        found = [looseness(path) for path in (self.token_file, *self._pem[-1:])]
        found += [
            f"The token '{token.name}' is short enough to guess. Use `agcon host token add`."
            for token in self.tokens()
            if token.weak
        ]
        if self._exposed:
            found.append(f"Tokens and all work cross the network unencrypted, on {self.url}.")
        return [warning for warning in found if warning]

    def renew_certificate(self) -> None:
        """Load it if its files have changed. Connections that are open keep the one they have."""
        try:
            if (stamps := [path.stat().st_mtime_ns for path in self._pem]) == self._pem_stamps:
                return
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(self._pem[0], self._pem[-1], password=self._no_passphrase)
        except OSError as error:
            reason = error.strerror
            if isinstance(error, ssl.SSLError):
                reason = "expected a PEM certificate and the key that belongs to it"
            files = error.filename or " and ".join(map(str, self._pem))
            raise SettingsError(f"Cannot use {files}: {reason}.") from None
        self.tls, self._pem_stamps = tls, stamps

    def _no_passphrase(self) -> NoReturn:
        raise SettingsError(f"{self._pem[-1]} has a passphrase, which a host cannot ask for.")


def _bound(address: Address) -> sockets.socket:
    try:
        socket = sockets.create_server(
            address,
            family=sockets.AF_INET6 if ":" in address.machine else sockets.AF_INET,
            dualstack_ipv6=address.machine == "::" and sockets.has_dualstack_ipv6(),
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SettingsError(f"Cannot listen on {address}: {reason}.") from None
    socket.setblocking(False)
    return socket
