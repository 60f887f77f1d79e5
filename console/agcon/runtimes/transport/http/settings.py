"""The keys that every agent on an HTTP server has."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from agcon.model.secrets import SecretName
from agcon.runtimes.endpoints import Address, KeyVariable, is_this_machine
from agcon.runtimes.interface import RuntimeSettings
from agcon.runtimes.paths import FullPath
from agcon.runtimes.tools import templates

_OURS = ("host", "content-length", "content-type", "transfer-encoding", "connection", "accept")
_SENSITIVE = re.compile(r"auth|token|secret|password|cookie|key$", re.I)


class ServerSettings(RuntimeSettings):
    url: Address
    api_key_env: KeyVariable | None = None
    secret: SecretName | None = None
    """A `[secrets.NAME]` that holds the key."""
    headers: dict[str, str] = Field(default_factory=dict)
    """`{NAME}` in a value stands for `[secrets.NAME]`."""
    ca_file: FullPath | None = None
    allow_plaintext: bool = Field(default=False, strict=True)
    """Lets a key go to another machine over `http://`."""

    @property
    def secret_names(self) -> list[str]:
        named = [name for value in self.headers.values() for name in templates.names_in(value)]
        return [*filter(None, [self.secret]), *named]

    @field_validator("url")
    @classmethod
    def _only_a_place(cls, url: str) -> str:
        if "@" in urlsplit(url).netloc:
            raise ValueError("must hold no user or password. Set api_key_env or secret instead")
        if re.search(r"[?#\s]", url) or not url.isprintable():
            raise ValueError("must hold no query, fragment or space")
        return url

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):  # Not echoed: it may hold the value.
                raise ValueError('write each header as Name = "value"')
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"the value of {name} holds characters that no header can")
            if name.lower() in _OURS:
                raise ValueError(f"{name} is agcon's to set")
            if _SENSITIVE.search(name) and not templates.names_in(value):
                raise ValueError(f'give {name} as "{{NAME}}", with its value in [secrets.NAME]')
        return headers

    @model_validator(mode="after")
    def _one_safe_key(self) -> Self:
        parts = urlsplit(self.url)
        keyed = [self.api_key_env, self.secret, "authorization" in map(str.lower, self.headers)]
        if sum(map(bool, keyed)) > 1:
            raise ValueError("give only one of api_key_env, secret and an Authorization header")
        if self.ca_file and parts.scheme != "https":
            raise ValueError("ca_file has no effect, since url is not https://")
        exposed = parts.scheme == "http" and not is_this_machine(parts.hostname or "")
        if exposed and (self.api_key_env or self.secret_names) and not self.allow_plaintext:
            raise ValueError(
                "http:// would send the key unencrypted. Use https://, "
                "or set allow_plaintext = true"
            )
        return self
