"""JSON schemas and JSON values as lines, each of which states one fact.

A compatible change only adds lines. So each choice has a line, and the required keys share one.
"""

import json

from pydantic import TypeAdapter


def schema_of(annotation, mode="validation"):
    return TypeAdapter(annotation).json_schema(mode=mode)


def by_name(schema, prefix=""):
    """Each model once. One with a `type` goes by that."""
    models = schema.get("$defs", {})
    for name, model in models.items():
        if "properties" not in model:
            continue
        name, keys = prefix + _name(name, model), model["properties"]
        required = sorted(set(model.get("required", ())))
        yield f"{name} requires {', '.join(required) or 'nothing'}"
        for key, shape in keys.items():
            if "const" not in shape:
                yield from _facts(f"{name}.{key}", shape, models, None)


def by_path(schema, prefix=""):
    """Each key under its full path, as in a settings file."""
    return _keys(prefix, schema, schema.get("$defs", {}))


def keys_of_models(schema):
    """A model's name by its set of keys."""
    models = sorted(schema["$defs"].items(), reverse=True)
    return {frozenset(m["properties"]): _name(n, m) for n, m in models if m.get("properties")}


def of_value(path, value, models):
    match value:
        case dict() if name := models.get(frozenset(value)):
            yield f"{path}: {name}"
        case {"host": str(), **rest} if name := models.get(frozenset(rest)):
            yield f"{path}: {name} and host"
        case dict():
            for key, inner in value.items():
                yield from of_value(f"{path}.{key}", inner, models)
        case [_, *_]:
            for inner in value:
                yield from of_value(f"{path}[]", inner, models)
        case _:
            kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
            yield f"{path}: {kinds.get(type(value), 'null')}"


def _name(name, model):
    tags = (shape["const"] for shape in model.get("properties", {}).values() if "const" in shape)
    tag = next(tags, None)
    return f"{model.get('title', name)}({tag})" if tag else model.get("title", name)


def _keys(path, model, models):
    for key, shape in model.get("properties", {}).items():
        where = f"{path}.{key}".lstrip(".")
        yield from _facts(where, shape, models, _keys)
    if required := sorted(model.get("required", ())):
        yield f"{path} requires {', '.join(required)}"


def _facts(path, shape, models, descend):
    words = []
    for place, one in _alternatives("", shape, models):
        if "enum" in one or "const" in one:
            choices = one.get("enum") or [one["const"]]
            yield from (f"{path}{place} may be {json.dumps(choice)}" for choice in choices)
        if "properties" in one and descend:
            yield from descend(path + place, one, models)
        is_named = "properties" in one and not descend
        words.append((_name("", one) if is_named else one.get("type", "any")) + place)
    default = shape.get("default")
    said = "" if default in (None, [], {}) else f" = {json.dumps(default, sort_keys=True)}"
    if "discriminator" in json.dumps(shape):
        yield from (f"{path} may be {word}" for word in words)
    else:
        yield f"{path}: {' | '.join(sorted(set(words)))}{said}"


def _alternatives(place, shape, models):
    if "$ref" in shape:
        yield from _alternatives(place, models[shape["$ref"].rpartition("/")[2]], models)
    elif options := shape.get("anyOf") or shape.get("oneOf"):
        for option in options:
            yield from _alternatives(place, option, models)
    elif isinstance(shape.get("items"), dict):
        yield from _alternatives(f"{place}[]", shape["items"], models)
    elif isinstance(shape.get("additionalProperties"), dict):
        yield from _alternatives(f"{place}.*", shape["additionalProperties"], models)
    else:
        yield place, shape
