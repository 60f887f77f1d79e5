"""What may stand at a place: words of the grammar, of the settings, or of a running host."""

import contextlib
import tomllib
from collections.abc import Callable

from agcon.cli.completion.places import Place
from agcon.cli.listing import tree
from agcon.home import Home, read_settings
from agcon.model.errors import AgconError
from agcon.protocol import plain
from agcon.protocol.plain import Json

PATIENCE_SECONDS = 2
RECENT = 200

Words = dict[str, str]
"""Each with its description."""


def kind_of(place: Place, typed: str) -> str:
    if (argument := place.argument) is None or (typed.startswith("-") and place.takes_flags):
        return "words"
    if argument.dest == "workspace":
        return "folders"
    return "files" if argument.metavar == "FILE" else "words"


def words_for(place: Place, typed: str) -> Words:
    argument, parser = place.argument, place.parser
    if argument is None or (typed.startswith("-") and place.takes_flags):
        flags = parser.flags().items() if place.takes_flags else ()
        return {name: flag.help or "" for name, flag in flags if name.startswith("--")}
    if parser.commands and not place.flag:
        return {name: command.purpose for name, command in parser.commands.items()}
    if argument.choices:
        return dict.fromkeys(argument.choices, "")
    _, *path = parser.prog.split()
    if path[:1] == ["config"] and path[-1] != "add" and argument.dest in ("id", "name"):
        return _agents(place) if argument.dest == "id" else _tables("hosts", "url")
    source = _SOURCES.get(str(argument.metavar)) or _SOURCES.get(f"--{argument.dest}")
    return source(place) if source else {}


def _conversations(place: Place) -> Words:
    archived = place.parser.prog.endswith(" unarchive")
    listed = _ask(place, "conversations", "list_conversations", recent=RECENT, archived=archived)
    return {
        one["id"]: f"{one['state']}: {one['title']}"
        for _, one in tree(listed)
        if one["archived"] or not archived
    }


def _open_items(place: Place) -> list[Json]:
    listed = _ask(place, "conversations", "list_conversations", recent=0)
    return [item for one in listed for item in one["inbox"]]


def _items(place: Place) -> Words:
    return {item["id"]: f"{item['kind']}: {item['title']}" for item in _open_items(place)}


def _actions(place: Place) -> Words:
    items = [item for item in _open_items(place) if item["id"].startswith(place.given["item"])]
    return dict.fromkeys(items[0]["actions"], "") if len(items) == 1 else {}


def _agents(place: Place) -> Words:
    if listed := _ask(place, "agents", "list_agents", patience_s=0):
        return {one["id"]: f"{one['runtime']} {one['model'] or ''}" for one in listed}
    return {} if place.given.get("host", "local") != "local" else _tables("agents", "runtime")


def _hosts(_: Place) -> Words:
    return {"local": "this machine", **_tables("hosts", "url"), "all": "every host"}


def _entries(place: Place, role: str | None = None) -> Words:
    lines = _about(place, "lines", "show_history", newest=RECENT, cut=200)
    return {
        line["entry"]: f"{line['role']}: {line['label']} {line['text']}"
        for line in reversed(lines)
        if role in (None, line["role"])
    }


def _messages(place: Place) -> Words:
    queued = _about(place, "queued", "show")
    return {one["id"]: one["text"] for one in queued if one["origin"] == "operator"}


def _grants(place: Place) -> Words:
    return {one["id"]: one["tool"] for one in _about(place, "grants", "list_grants")}


_SOURCES: dict[str, Callable[[Place], Words]] = {
    "CONV": _conversations,
    "ITEM": _items,
    "ACTION": _actions,
    "AGENT": _agents,
    "CALL": lambda place: _entries(place, "tool"),
    "MESSAGE": _messages,
    "--agent": _agents,
    "--host": _hosts,
    "--entry": _entries,
    "--revoke": _grants,
}


def _tables(name: str, key: str) -> Words:
    """Unchecked, since a mistake elsewhere in the file is no reason to offer nothing."""
    with contextlib.suppress(AgconError, ValueError, AttributeError, RecursionError):
        tables = tomllib.loads(read_settings(Home.locate().settings)).get(name, {})
        return {one: str(table.get(key, "")) for one, table in tables.items()}
    return {}


def _about(place: Place, key: str, kind: str, **fields: object) -> list[Json]:
    conversation = place.given.get("conversation")
    return _ask(place, key, kind, conversation=conversation, **fields) if conversation else []


def _ask(place: Place, key: str, kind: str, **fields: object) -> list[Json]:
    """No host is started, and no address is dialled that the settings do not name."""
    query, host, answer = {"type": kind, **fields}, place.given.get("host", "local"), None
    if host == "local":
        answer = plain.ask(Home.locate(), query, PATIENCE_SECONDS)
    elif host in _tables("hosts", "url"):
        from agcon.cli.completion import remote

        answer = remote.ask(host, query, PATIENCE_SECONDS)
    return list(answer.result[key]) if answer else []
