"""How a client finds another machine's host, and how a host lets such clients in."""

import ipaddress
import re
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field, model_validator

from agcon.model.secrets import SecretName
from agcon.model.tables import Seconds, Table

LOCAL = "local"
EVERY_HOST = "all"
TOKEN_VARIABLE = "AGCON_TOKEN"
HEARTBEAT_SECONDS = 10

Role = Literal["operate", "watch"]
Heartbeat = Annotated[Seconds, Field(ge=0.1, le=300)]

_SSH_KEYS = ("ssh", "command", "home")
_TCP_KEYS = ("token_env", "token_file", "ca_file", "allow_plaintext")
_KEYS_OF_OTHER_SCHEMES = {
    "wss": (*_SSH_KEYS, "allow_plaintext"),
    "ws": (*_SSH_KEYS, "ca_file"),
    "ssh": _TCP_KEYS,
}


def is_loopback(machine: str) -> bool:
    """Judged by its spelling alone, since a look-up could give another answer next time."""
    try:
        return ipaddress.ip_address(machine).is_loopback
    except ValueError:
        return machine.lower() == "localhost"


def _a_host_name(name: str) -> str:
    if name in (LOCAL, EVERY_HOST):
        raise ValueError(f"`--host {name}` already has a meaning. Choose another name")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("a host's name holds letters, digits, '_', '-' and '.'")
    return name


def _split(text: str, expected: str) -> SplitResult:
    """No error repeats the text, which may hold a secret."""
    try:
        url = urlsplit(text)
        _ = url.port, (url.hostname or "").encode("idna")
    except ValueError:
        raise ValueError(expected) from None
    if not url.hostname or " " in text or not text.isprintable():
        raise ValueError(expected)
    return url


def _a_url(text: str) -> str:
    expected = "expected wss://HOST:PORT, ssh://[USER@]HOST[:PORT] or ws://HOST:PORT"
    url = _split(text, expected)
    if url.scheme not in _KEYS_OF_OTHER_SCHEMES or url.port == 0:
        raise ValueError(expected)
    if url.scheme != "ssh":
        if "@" in url.netloc or url.query or url.fragment:
            raise ValueError(f"must hold no user, token or query. Put a token in {TOKEN_VARIABLE}")
    elif url.password is not None:
        raise ValueError("must hold no password. Give ssh a key")
    elif url.path.strip("/") or url.query or url.fragment:
        raise ValueError("an ssh address has no path. Name the far side's folder in `home`")
    elif not all(re.fullmatch(r"\w[\w.@:%+-]*|::1", w) for w in (url.hostname, url.username) if w):
        # ssh would take a leading '-' for an option, and may pass either name to a shell.
        raise ValueError("an ssh user or host begins with a letter or digit, and has no symbols")
    return text


def _a_word(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("must not be empty, or hold a zero byte")
    return text


def _a_full_path(text: str) -> str:
    if not text.startswith(("/", "~/")):
        raise ValueError("give a full path, or one that starts with ~/")
    return _a_word(text)


HostName = Annotated[str, AfterValidator(_a_host_name)]
FullPath = Annotated[str, AfterValidator(_a_full_path)]
Words = Annotated[tuple[Annotated[str, AfterValidator(_a_word)], ...], Field(min_length=1)]


class RemoteKeys(Table):
    """The keys of `[hosts.NAME]`."""

    url: Annotated[str, AfterValidator(_a_url)]
    theme: str | None = None
    token_env: SecretName | None = None
    token_file: FullPath | None = None
    ca_file: FullPath | None = None
    """Trusted in place of the system's authorities."""
    allow_plaintext: bool = Field(default=False, strict=True)
    ssh: Words = ("ssh",)
    command: Words = ("agcon",)
    """agcon, on the far side."""
    home: FullPath | None = None
    """`AGCON_HOME`, on the far side."""
    connect_timeout_s: Seconds = Field(default=20, le=600)
    heartbeat_s: Heartbeat = HEARTBEAT_SECONDS

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url)

    @model_validator(mode="after")
    def _suits_its_scheme(self) -> Self:
        scheme, machine = self.address.scheme, self.address.hostname or ""
        for key in _KEYS_OF_OTHER_SCHEMES[scheme]:
            if getattr(self, key) != RemoteKeys.model_fields[key].default:
                raise ValueError(f"`{key}` does not apply to an address with {scheme}://")
        if self.token_env and self.token_file:
            raise ValueError("give token_env or token_file, not both")
        if scheme == "ws" and not (is_loopback(machine) or self.allow_plaintext):
            raise ValueError(
                "ws:// would send the token and all work unencrypted. Use wss:// or ssh://, "
                "or set allow_plaintext = true in the host's table"
            )
        return self


class Remote(RemoteKeys):
    name: str
    """What this client calls it: the NAME of its table, or else its address."""


class Address(NamedTuple):
    machine: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        expected = "expected HOST:PORT, such as 127.0.0.1:7420, 0.0.0.0:7420 or [::]:7420"
        url = _split(f"//{text}", expected)
        if url.port is None or url.netloc != text or "@" in text:
            raise ValueError(expected)
        return cls(url.hostname or "", url.port)

    def __str__(self) -> str:
        machine = f"[{self.machine}]" if ":" in self.machine else self.machine
        return f"{machine}:{self.port}"


class ListenerKeys(Table):
    """The keys of `[host]` that open a TCP port. `agcon host serve` has a flag for each."""

    listen: Annotated[str, AfterValidator(lambda text: str(Address.parse(text)))] | None = None
    token_file: FullPath | None = None
    cert_file: FullPath | None = None
    key_file: FullPath | None = None
    """Needless if the key is in `cert_file`."""
    allow_plaintext: bool = Field(default=False, strict=True)
