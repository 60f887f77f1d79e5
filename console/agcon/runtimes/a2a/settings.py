"""The keys of an `a2a` agent."""

from pydantic import field_validator

from agcon.runtimes.transport.http import ServerSettings


class A2aSettings(ServerSettings):
    """`url` is where the agent's card is found under `/.well-known`, or the card's own address."""

    endpoint: str | None = None
    """A path on the same server, in place of the address that the card gives."""

    @field_validator("endpoint")
    @classmethod
    def _a_path(cls, path: str) -> str:
        if not path.startswith("/") or " " in path or not path.isprintable():
            raise ValueError('expected a path on the server, such as "/" or "/a2a"')
        return path
