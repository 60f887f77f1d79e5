"""Another program's arguments, in the form that an operator reads and that the log can hold."""

import math
import re
import shlex
from pathlib import PurePosixPath

from pydantic import JsonValue

from agcon.model.base import JsonObject

DEPTH = 32
"""The log cannot hold JSON of any depth."""

_SYSTEM_SHELL = re.compile(r"(/usr)?/bin/(ba|z|da)?sh")


def relative(path: str, workspace: str) -> str:
    """A path inside the workspace as the workspace pane names it, and any other as it is."""
    pure = PurePosixPath(path)
    inside = pure.is_relative_to(workspace) and ".." not in pure.parts
    return str(pure.relative_to(workspace)) if inside else path


def command_line(words: list[JsonValue]) -> JsonValue:
    match words:
        case [str(shell), "-c" | "-lc", str(script)] if _SYSTEM_SHELL.fullmatch(shell):
            return script
    texts = [word for word in words if isinstance(word, str)]
    return shlex.join(texts) if len(texts) == len(words) else words


def as_arguments(raw: object) -> JsonObject:
    """What is not an object becomes the argument `input`."""
    given = plain_json(raw)
    return given if isinstance(given, dict) else {} if given is None else {"input": given}


def plain_json(value: object, depth: int = DEPTH) -> JsonValue:
    match value:
        case dict() | list() if not depth:
            return repr(value)
        case dict():
            return {str(name): plain_json(item, depth - 1) for name, item in value.items()}
        case list():
            return [plain_json(item, depth - 1) for item in value]
        case float() if not math.isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
    return repr(value)
