"""The other hosts that a client knows of."""

from pydantic import Field

from agcon.home import Home
from agcon.model.errors import SettingsError, UsageError, suggest
from agcon.model.hosts import LOCAL, HostName, Remote, RemoteKeys
from agcon.model.tables import Table, checked
from agcon.protocol.settings import client_settings


class HostTables(Table):
    hosts: dict[HostName, RemoteKeys] = Field(default_factory=dict)


def configured_hosts(home: Home) -> tuple[Remote, ...]:
    """Each `[hosts.NAME]`, in the file's order."""
    tables = client_settings(home, HostTables).hosts
    return tuple(Remote(name=name, **dict(keys)) for name, keys in tables.items())


def find_host(home: Home, name_or_url: str) -> Remote | None:
    """None is the local host. An address that a table also has gets that table's settings."""
    if name_or_url == LOCAL:
        return None
    known = configured_hosts(home)
    for remote in known:
        if name_or_url in (remote.name, remote.url):
            return remote
    if "://" in name_or_url:
        try:
            return checked(Remote, {"name": name_or_url, "url": name_or_url})
        except SettingsError as error:
            reason = str(error).removeprefix("url").removeprefix(": ")
            raise UsageError(f"That is no address of a host: {reason}") from None
    advice = suggest(name_or_url, [LOCAL, *(remote.name for remote in known)])
    if "@" in name_or_url or ":" in name_or_url:
        advice = "An address begins with ssh:// or wss://."
    raise UsageError(f"There is no host '{name_or_url}' in {home.settings}. {advice}")
