"""Reading a client's command, which may come from a later agcon than this one."""

import contextlib
from collections.abc import Iterator
from typing import cast, get_args

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from agcon import __version__
from agcon.model.errors import UsageError
from agcon.model.text import one_line
from agcon.protocol.commands import Command

_BY_TYPE = {kind.model_fields["type"].default: kind for kind in get_args(get_args(Command)[0])}
_ANY: TypeAdapter[Command] = TypeAdapter(Command, config=ConfigDict(defer_build=True))
_OF_A_LATER_VERSION = ("union_tag_invalid", "literal_error")


def command_from(given: object) -> Command:
    """A key that this host does not know is refused if it is set: it may have meant "dry run"."""
    try:
        command = _validated(given)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "command"
        if first["type"] in _OF_A_LATER_VERSION:
            value = first.get("ctx", {}).get("tag", first["input"])
            raise _unknown(f"{where} '{value}'") from None
        raise UsageError(f"The host cannot read this command. {where}: {first['msg']}") from None
    for key in _keys_ignored(given, command):
        raise _unknown(f"{command.type}.{key}")
    return command


def _validated(given: object) -> Command:
    """The schema of all commands is slow to build, so it is kept for saying what is wrong."""
    with contextlib.suppress(ValidationError, LookupError, TypeError):
        if isinstance(given, dict):
            return cast("Command", _BY_TYPE[given["type"]].model_validate(given))
    return _ANY.validate_python(given)


def _keys_ignored(given: object, read: object) -> Iterator[str]:
    if isinstance(given, list) and isinstance(read, tuple):
        for pair in zip(given, read, strict=False):
            yield from _keys_ignored(*pair)
    elif isinstance(given, dict) and isinstance(read, BaseModel):
        for key, value in given.items():
            if key in type(read).model_fields:
                yield from (f"{key}.{inner}" for inner in _keys_ignored(value, getattr(read, key)))
            elif value is not False and value not in (None, "", [], {}):
                yield key


def _unknown(what: str) -> UsageError:
    return UsageError(
        f"The host cannot read this command, and has done nothing. It runs agcon {__version__}, "
        f"which knows no {one_line(what)}. If the client is newer, upgrade the host's agcon and "
        "restart it with `agcon host stop --drain`."
    )
