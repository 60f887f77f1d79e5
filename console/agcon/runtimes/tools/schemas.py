"""Checking JSON schemas, and arguments against them. These block, and load a slow library."""

import itertools
import re
from typing import TYPE_CHECKING

from agcon.model.base import JsonObject
from agcon.model.text import one_line
from agcon.model.tools import ToolSpec

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

FAULTS_TOLD = 5


def flaw_in(schema: JsonObject) -> str | None:
    """Why this cannot describe a tool's arguments, if it cannot."""
    from jsonschema import SchemaError

    if schema.get("type", "object") != "object":
        return 'its type has to be "object"'
    try:
        # A server's patterns may be of a dialect that Python cannot compile.
        _dialect(schema).check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        return f"{'.'.join(map(str, error.path))}: {one_line(error.message)}"
    return None


def objection(spec: ToolSpec, arguments: JsonObject) -> str | None:
    """The result for a call whose arguments do not fit, or None if they do."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of its own, it never fetches a `$ref` from the network.
    validator = _dialect(spec.input_schema)(spec.input_schema, registry=Registry())
    try:
        errors = list(itertools.islice(validator.iter_errors(arguments), FAULTS_TOLD))
    except (Unresolvable, re.error, RecursionError) as error:
        if spec.origin != "command":  # Its server checks them, in the dialect that it meant.
            return None
        return f"Not run, because its input_schema cannot be applied: {one_line(str(error))}"
    faults = [
        f"{'.'.join(map(str, error.path))}: {one_line(error.message)}".removeprefix(": ")
        for error in errors
    ]
    return f"Not run, because of its arguments. {'; '.join(faults)}" if faults else None


def without_idle_nulls(spec: ToolSpec, arguments: JsonObject) -> JsonObject:
    """Many models write null for an argument that they mean to leave out."""
    properties = spec.input_schema.get("properties")
    typed = properties if isinstance(properties, dict) else {}

    def is_idle(name: str) -> bool:
        match typed.get(name):
            case {"type": str(kind)}:
                return kind != "null"
        return False

    return {k: v for k, v in arguments.items() if v is not None or not is_idle(k)}


def with_defaults(spec: ToolSpec, arguments: JsonObject) -> JsonObject:
    """What a call amounts to. This one neither blocks nor loads anything."""
    properties = spec.input_schema.get("properties")
    defaults = {
        name: one["default"]
        for name, one in (properties.items() if isinstance(properties, dict) else ())
        if isinstance(one, dict) and one.get("default") is not None
    }
    return defaults | without_idle_nulls(spec, arguments)


def _dialect(schema: JsonObject) -> "type[Validator]":
    from jsonschema import Draft202012Validator, validators

    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    return validators.validator_for(schema, default=Draft202012Validator)
