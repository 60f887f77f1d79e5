"""Changing `[hosts.NAME]`, which a client does in its own settings and with no host."""

import os
from collections.abc import Mapping

from agcon.home import Home
from agcon.model.hosts import TOKEN_VARIABLE, RemoteKeys
from agcon.model.masking import Mask
from agcon.model.tables import checked
from agcon.protocol.editing import drafting
from agcon.protocol.forms import entries_of, filled, values_of
from agcon.protocol.hosts import HostTables
from agcon.protocol.setup import Entry, Filled, Saved

_GLOSSARY = {
    "url": "ssh://[USER@]HOST[:PORT], or wss://HOST:PORT for a host that listens.",
    "theme": "The console's theme while this host is in front, such as production.",
    "token_env": f"For wss://: the variable that holds the token. Blank: {TOKEN_VARIABLE}.",
    "token_file": "For wss://: a file that holds the token.",
    "allow_plaintext": "Lets ws:// go to another machine, unencrypted.",
    "ssh": "For ssh://: the ssh program, with its flags.",
    "connect_timeout_s": "Seconds to wait for a connection.",
    "heartbeat_s": "Seconds between signs of life.",
}


def host_entries() -> list[Entry]:
    return entries_of(RemoteKeys, _GLOSSARY)


def written_hosts(home: Home) -> list[Filled]:
    with drafting(home.settings) as draft:
        return [filled(name, table) for name, table in draft.tables("hosts").items()]


def save_host(
    home: Home, name: str, typed: Mapping[str, str], *, new: bool, revision: str | None = None
) -> Saved:
    with drafting(home.settings) as draft:
        draft.require("hosts", name, exists=not new, seen=revision)
        key = ("hosts", name)
        draft.put(key, values_of(typed, host_entries(), key, dict(os.environ), Mask({})))
        checked(HostTables, {"hosts": {name: draft.tables("hosts")[name]}})
        draft.write()
    return Saved(file=str(home.settings))


def remove_host(home: Home, name: str, revision: str | None = None) -> Saved:
    with drafting(home.settings) as draft:
        draft.require("hosts", name, exists=True, seen=revision)
        draft.remove("hosts", name)
        draft.write()
    return Saved(file=str(home.settings))
