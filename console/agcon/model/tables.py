"""Checking TOML that users write, so that a fault is one line with the key and the way out."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from agcon.model.errors import SettingsError, suggest
from agcon.model.text import one_line
from agcon.model.usage import NOT_A_SWITCH

M = TypeVar("M", bound=BaseModel)
Key = Sequence[str | int]
Seconds = Annotated[float, NOT_A_SWITCH, Field(gt=0, allow_inf_nan=False)]

_IN_TOML_WORDS = {
    "tuple_type": "expected a list",
    "list_type": "expected a list",
    "dict_type": "expected a table",
    "model_type": "expected a table",
    "string_type": "expected text in quotes",
    "decimal_parsing": 'expected an amount such as 5, 0.5 or "$5"',
    "float_parsing": "expected a number",
    "int_parsing": "expected a whole number",
    "too_short": "must not be empty",
}


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _not_toml(text, str(error)) from None


def problem(key: Key, message: str) -> SettingsError:
    parts = (p if re.fullmatch(r"[\w-]+", p) else json.dumps(p) for p in map(str, key))
    return SettingsError(f"{'.'.join(parts)}: {message}")


def _not_toml(text: str, complaint: str) -> SettingsError:
    """Names a curly quote or a no-break space, which looks right and so is hard to find."""
    last = text.rstrip().count("\n") + 1
    end = f"the end, line {last}: a value or a bracket may be unfinished"
    message = f"not valid TOML: {complaint.replace('end of document', end)}."
    if place := re.search(r"line (\d+), column (\d+)", complaint):
        line = text.split("\n")[int(place[1]) - 1]
        found = line[int(place[2]) - 1 :][:1]
        if found.isalpha() and not found.isascii():
            message += f" A name or a text with {found} needs quotes."
        elif not found.isascii():
            message += f" Retype the {unicodedata.name(found, 'odd character').lower()} there."
    return SettingsError(message)


def checked(model: type[M], data: object, key: Key = (), also: Iterable[str] = ()) -> M:
    """Validate a table. `also` lists the keys that another model takes from the same table."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the news.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    where = tuple(step for step in first["loc"] if step != "[key]")
    match first["type"]:
        case "extra_forbidden":
            choices = [*_keys_at(model, where[:-1]), *(also if len(where) == 1 else ())]
            message = f"unknown key. {suggest(str(where[-1]), choices)}"
            if isinstance(first["input"], dict) and len(path := [*key, *where]) == 3:
                name = json.dumps(f"{path[1]}.{path[2]}", ensure_ascii=False)
                message += f" A name with a dot needs quotes: [{path[0]}.{name}]."
        case "missing":
            message = "this key is required."
        case "literal_error":
            choices = re.findall(r"'([^']*)'", first["ctx"]["expected"])
            message = f"{first['input']!r} is not valid. {suggest(str(first['input']), choices)}"
        case _:
            # A secret may have been written where its source belongs.
            secret = any(str(step).endswith("secrets") for step in (*key, *where))
            message = in_words(first, quoting=not secret)
    raise problem([*key, *where], message)


def in_words(fault: ErrorDetails, *, quoting: bool = True) -> str:
    """What is wrong with a value, to follow the name of its key or flag."""
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"]).removesuffix(".")
        return message if message.endswith("?") else f"{message}."
    words = _IN_TOML_WORDS.get(fault["type"], fault["msg"].replace("Input should", "should"))
    return f"{words}, but it is {one_line(repr(fault['input']), 120)}." if quoting else f"{words}."


def _keys_at(annotation: object, path: Key) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if not path:
            return list(annotation.model_fields)
        return _keys_at(annotation.model_fields[str(path[0])].annotation, path[1:])
    # A table of tables spends one step of the path on the name; an optional table spends none.
    arguments = get_args(annotation)
    rest = path if type(None) in arguments else path[1:]
    return [name for argument in arguments for name in _keys_at(argument, rest)]
