"""A table of the settings as a form: its keys from a model, and its values as people type them."""

import ast
import contextlib
import hashlib
import inspect
import itertools
import json
import re
import shlex
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from agcon.model.base import Environment
from agcon.model.errors import suggest
from agcon.model.masking import Mask, marker
from agcon.model.tables import Key, problem
from agcon.protocol.setup import Entry, Filled, Kind

EXAMPLES: dict[Kind, str] = {
    "text": "text",
    "number": "a number",
    "switch": "true or false",
    "list": 'words with spaces between, or ["a", "b"]',
    "table": 'name = "value", other = 2',
}
SHORTEST_KEY = 12

_NAMES_A_KEY = re.compile(r"(key|token|secret|password|authorization|cookie)$", re.IGNORECASE)
_LOOKS_LIKE_A_KEY = re.compile(
    r"(?<![\w/-])(sk-[\w-]{20,}|AIza[\w-]{30,}|(gh[pousr]|hf|gsk)_\w{30,}|xox[a-z]-[\w-]{20,})"
)


def entries_of(model: type[BaseModel], glossary: Mapping[str, str]) -> list[Entry]:
    """`glossary` describes the keys for which the model has no description and no docstring."""
    notes = dict(glossary) | dict(_docstrings(model))
    return [
        _entry(field.alias or name, field, field.description or notes.get(name, ""))
        for name, field in model.model_fields.items()
    ]


def filled(name: str, table: Mapping[str, object]) -> Filled:
    values = {key: as_typed(value) for key, value in table.items()}
    return Filled(name=name, values=values, revision=revision(table))


def revision(table: Mapping[str, object]) -> str:
    return hashlib.sha256(as_toml(table).encode()).hexdigest()[:16]


def as_typed(value: object) -> str:
    """What `values_of` reads back as the same value."""
    match value:
        case str() if value and value.isprintable() and value == value.strip().lstrip('"'):
            return value
        case list() | tuple() if all(isinstance(v, str) and v.isprintable() for v in value):
            return shlex.join(value) if value else "[]"
        case dict() if value:
            return as_toml(value)[2:-2]
    return as_toml(value)


def as_toml(value: object) -> str:
    """On one line."""
    match value:
        case dict():
            bare = re.compile(r"[\w-]+", re.ASCII).fullmatch
            pairs = (f"{k if bare(k) else as_toml(k)} = {as_toml(v)}" for k, v in value.items())
            return f"{{ {', '.join(pairs)} }}" if value else "{}"
        case list() | tuple():
            return f"[{', '.join(map(as_toml, value))}]"
        case str() | bool():
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value)


def values_of(
    typed: Mapping[str, str],
    entries: Sequence[Entry],
    table: Key,
    environment: Environment,
    mask: Mask,
) -> dict[str, Any]:
    """None for a key that was left blank. Refuses whatever seems to be a key's own value."""
    by_key, values = {entry.key: entry for entry in entries}, dict[str, Any].fromkeys(typed)
    for key, text in typed.items():
        if not text.strip():
            continue
        if key not in by_key:
            raise problem([*table, key], f"unknown key. {suggest(key, by_key)}")
        try:
            values[key] = _value(by_key[key].kind, text.strip())
        except ValueError:
            raise problem([*table, key], f"expected {EXAMPLES[by_key[key].kind]}.") from None
        is_masked = marker("")[:-1] in mask.text(text)
        if is_masked or _holds_a_key(key, text, values[key], environment):
            advice = "Keep it in a variable or in [secrets], and give the name of that."
            raise problem([*table, key], f"this looks like a key, and none is stored. {advice}")
    return values


def _value(kind: Kind, text: str) -> object:
    match kind:
        case "text":
            with contextlib.suppress(ValueError):
                return _parsed(text) if text.startswith('"') else text
            return text
        case "switch":
            return _parsed(text.lower())
        case "list" if not text.startswith("["):
            return shlex.split(text)
        case "table" if not text.startswith("{"):
            return _parsed(f"{{{text}}}")
    return _parsed(text)


def _parsed(text: str) -> object:
    (value,) = tomllib.loads(f"value = {text}").values()
    return value


def _holds_a_key(key: str, text: str, value: object, environment: Environment) -> bool:
    keys = (held.strip() for name, held in environment.items() if _NAMES_A_KEY.search(name))
    if _LOOKS_LIKE_A_KEY.search(text) or any(len(k) >= SHORTEST_KEY and k in text for k in keys):
        return True
    if isinstance(value, dict):  # Of variables or headers, where `{NAME}` stands for a secret.
        named = (held for name, held in value.items() if _NAMES_A_KEY.search(name))
        return any(isinstance(v, str) and len(v) >= SHORTEST_KEY and "{" not in v for v in named)
    is_random = re.search(r"(?=[A-Za-z]*\d)[A-Za-z\d]{20}", text)
    return key.endswith("_env") and bool(is_random) and text.strip() not in environment


def _entry(key: str, field: FieldInfo, about: str) -> Entry:
    kinds = list(_alternatives(field.annotation))
    choices = [str(v) for kind in kinds if get_origin(kind) is Literal for v in get_args(kind)]
    first = type(get_args(kinds[0])[0]) if choices else get_origin(kinds[0]) or kinds[0]
    kind = _kind(first) if isinstance(first, type) else "text"
    has_default = isinstance(field.default, str | int | float | tuple | list)
    return Entry(
        key=key,
        kind=kind,
        required=field.is_required(),
        default=as_typed(field.default) if has_default and field.default not in ("", ()) else "",
        choices=("true", "false") if kind == "switch" else tuple(choices),
        about=" ".join(about.split()),
    )


def _alternatives(annotation: object) -> Iterator[object]:
    if get_origin(annotation) is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for one in get_args(annotation):
            yield from () if one is NoneType else _alternatives(one)
    else:
        yield annotation


def _kind(kind: type) -> Kind:
    kinds: dict[Kind, tuple[type, ...]] = {
        "switch": (bool,),
        "text": (str,),
        "number": (int, float, Decimal),
        "table": (Mapping, BaseModel),
        "list": (Sequence, set, frozenset),
    }
    return next((name for name, bases in kinds.items() if issubclass(kind, bases)), "text")


def _docstrings(model: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """pydantic can read these too, but only on import, when every start would pay for it."""
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        with contextlib.suppress(OSError, TypeError, SyntaxError):
            definition = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
            for pair in itertools.pairwise(getattr(definition, "body", ())):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        yield name, text
